"""Each transform of speech against a slow twin, or against what it promises."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import regex
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from learners.data.checks import checked
from learners.errors import InputError
from learners.kernels.gather import taken
from learners.segmenters.units import speech_of
from learners.transforms.chances import chances
from learners.transforms.noise import BoundaryNoise, PhoneNoise
from learners.transforms.rules import Rules, VariableRules
from learners.transforms.syllables import Syllables
from storage.corpora.builtin.nursery import nursery
from storage.keys import key_of
from tests.examples import spelt, utterances

lines = st.lists(st.lists(st.text("aitsr", min_size=1, max_size=6), min_size=1, max_size=4).map(" ".join), min_size=1)


@pytest.fixture(scope="module")
def corpus():
    return nursery().utterances


def heard(transform, corpus, seed=1):
    return checked(transform.transform(corpus, np.random.default_rng(seed)))


def all_chances(corpus):
    return chances(corpus, np.random.default_rng(1), np.arange(corpus.volume))


def dotted(corpus):
    marked = zip(corpus.words.values, corpus.syllable_ends.tolist(), strict=True)
    phones = [corpus.alphabet.symbols[phone] + "." * is_end for phone, is_end in marked]
    return ["".join(phones[start:end]) for start, end in pairwise(corpus.phone_offsets)]


def test_noise_changes_the_phones_whose_chance_is_below_the_rate(corpus):
    numbers, phones = all_chances(corpus), corpus.words.values
    low, high = (heard(PhoneNoise(rate=rate), corpus) for rate in (0.05, 0.3))
    assert ((low.words.values != phones) == (numbers < 0.05)).all()
    assert (low.words.values == high.words.values)[numbers < 0.05].all()
    assert np.mean(high.words.values != phones) == pytest.approx(0.3, abs=4 * np.sqrt(0.21 / len(phones)))
    assert (high.alphabet.is_vowel[high.words.values] == corpus.alphabet.is_vowel[phones]).all()
    assert (high.words.offsets == corpus.words.offsets).all()
    assert (heard(PhoneNoise(rate=0.05), corpus, seed=2).words.values != low.words.values).any()


def test_an_utterance_keeps_its_chances_among_others(corpus):
    rows = np.array([3, 700, 9_000])
    part = all_chances(corpus.take(rows))
    whole = np.split(all_chances(corpus), corpus.phone_offsets[1:-1])
    assert part.tolist() == [number for row in rows for number in whole[row]]


@pytest.mark.parametrize(
    ("vowels", "confusions", "expected"),
    [
        ("ai", (), {"s": 1 / 4, "r": 3 / 4}),
        (None, (), {"s": 1 / 8, "r": 3 / 8, "a": 3 / 8, "i": 1 / 8}),
        (
            "ai",
            (("t", "d", 1.0), ("t", "t", 2.0), ("t", "a", 5.0), ("s", "t", 9.0)),
            {"d": 1 / 8, "t": 2 / 8, "a": 5 / 8},
        ),
    ],
)
def test_a_phone_is_heard_by_frequency_or_by_the_table(vowels, confusions, expected):
    said = utterances(*["tarara ris"] * 4_000, vowels=vowels)
    firsts = Counter(line[0] for line in spelt(heard(PhoneNoise(rate=1, confusions=confusions), said)))
    assert {phone: count / 4_000 for phone, count in firsts.items()} == pytest.approx(expected, abs=0.03)


def test_a_phone_with_no_other_to_become_stays():
    assert spelt(heard(PhoneNoise(rate=1), utterances("tata sa"))) == ["sasa ta"]
    assert spelt(heard(PhoneNoise(rate=1, confusions=(("t", "s", 1.0),)), utterances("tata sa"))) == ["sasa sa"]


def test_boundary_noise_is_its_slow_twin_and_keeps_the_number_of_words(corpus):
    numbers, is_end = (
        all_chances(corpus),
        np.isin(np.arange(corpus.volume) + 1, corpus.words.offsets),
    )
    words = corpus.offsets[-1]
    false_rate = 0.2 * (words - len(corpus)) / (corpus.volume - words)
    noisy = heard(BoundaryNoise(rate=0.2), corpus)
    assert key_of(noisy) == key_of(corpus.cut(np.where(is_end, numbers >= 0.2, numbers < false_rate)))
    assert noisy.offsets[-1] == pytest.approx(words, rel=0.01)
    fewer = heard(BoundaryNoise(rate=0.05), corpus)
    changes = [set(each.words.offsets) ^ set(corpus.words.offsets) for each in (fewer, noisy)]
    assert changes[0] < changes[1]


@pytest.mark.parametrize(("line", "message"), [("dog", "no word boundaries"), ("a b c de", "below 0.333")])
def test_boundary_noise_that_cannot_keep_its_promise_is_refused(line, message):
    with pytest.raises(InputError, match=message):
        heard(BoundaryNoise(rate=0.5), utterances(line))


def slow_syllables(text, onsets):
    vowels = [place for place, phone in enumerate(text) if phone in "ai"]
    starts = []
    for before, vowel in pairwise(vowels):
        start = vowel
        while start - 1 > before and text[start - 1 : vowel] in onsets:
            start -= 1
        starts.append(start)
    return "".join(f"{text[start:end]}." for start, end in pairwise([0, *starts, len(text)]))


@given(lines, st.booleans())
def test_syllables_are_their_slow_twin(lines, crosses_words):
    words = [word for line in lines for word in line.split()]
    onsets = {word[: len(word) - len(word.lstrip("tsr"))] for word in words if word.strip("tsr")}
    spans = [[line.replace(" ", "")] if crosses_words else line.split() for line in lines]
    found = heard(Syllables(crosses_words=crosses_words), utterances(*lines))
    assert dotted(found) == ["".join(slow_syllables(span, onsets) for span in line) for line in spans]
    (speech,) = speech_of([found])
    assert "".join(f"{speech.symbols[unit]}." for unit in speech.phones) == "".join(dotted(found))
    assert len(set(speech.symbols)) == len(speech.symbols)
    assert key_of(taken(found, rows := np.arange(len(lines))[::2])) == key_of(found.take(rows))


def test_given_onsets_take_the_place_of_those_of_words():
    assert dotted(heard(Syllables(onsets=("r", "tr")), utterances("strastra sasa"))) == ["stras.tra.sas.a."]


def test_pearl_brent_has_the_published_syllables(pearl_brent):
    (speech,) = speech_of([heard(Syllables(), pearl_brent)])
    assert (len(speech.phones), len(speech.symbols)) == (118_099, 2_291)
    assert len(set(speech.symbols)) == 2_291  # though two have the same letters


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["t -> ɾ / V _ V"], ["aɾaɾa at a", "tab sads"]),
        (["t→ɾ/V_V"], ["aɾaɾa at a", "tab sads"]),
        (["t -> ɾ / V _ (#) V"], ["aɾaɾa aɾ a", "tab sads"]),
        (["{b, d} -> {p, t} / _ (C) #"], ["atata at a", "tap sats"]),
        (["t -> tʰ / ## _", "a -> ∅ / _ ##"], ["atata at", "tʰab sads"]),
        (["∅ -> ə / C _ C #"], ["atata at a", "tab sadəs"]),
        (["0 -> ʔ / # _ V"], ["ʔatata ʔat ʔa", "tab sads"]),
        (["0 -> e / C _ #"], ["atata ate a", "tabe sadse"]),
        (["d s -> z"], ["atata at a", "tab saz"]),
        (["a -> e", "e -> i / _ t"], ["itite it e", "teb seds"]),
        (["{a t} -> ∅"], ["b sds"]),
        (["t -> d / [vowel] [edge] _"], ["atata at a", "tab sads"]),
    ],
)
def test_rules(rules, expected):
    assert spelt(heard(Rules(rules=rules), utterances("atata at a", "tab sads"))) == expected


PARTS = {"a": "a", "t": "t", "V": "[ai]", "C": "[tsr]", "#": "#", "(#)": "#?", "(C #)": "(?:[tsr]#)?", "(V)": "[ai]?"}
contexts = st.lists(st.sampled_from(list(PARTS)), max_size=3)


@settings(max_examples=300)
@given(lines, st.lists(st.sampled_from("atVC"), max_size=2), st.sampled_from(["∅", "s", "r i"]), contexts, contexts)
def test_a_rule_is_a_substitution_in_the_text(lines, target, output, before, after):
    assume(target or before or after)
    lines = ["aitsr", *lines]
    left, middle, right = ("".join(map(PARTS.get, parts)) for parts in (before, target, after))
    pattern, written = f"(?<=.)(?<={left}){middle}(?={right})(?=.)", output.replace("∅", "").replace(" ", "")
    expected = [regex.sub(pattern, written, f"#{line.replace(' ', '#')}#").replace("#", " ").split() for line in lines]
    rule = f"{' '.join(target) or '∅'} -> {output} / {' '.join(before)} _ {' '.join(after)}"
    assert spelt(heard(Rules(rules=[rule]), utterances(*lines))) == [" ".join(words) for words in expected if words]


def test_rules_keep_suffixes_syllables_and_vowels_right():
    said = heard(Syllables(), utterances("kat|s tata|t", "a"))
    found = heard(Rules(rules=["∅ -> ɪ / t _ s #", "t -> ɾ / V _ V", "a -> ∅ / # _ #"]), said)
    assert dotted(found) == ["kaɾɪs.ta.ɾat."]
    assert [found.alphabet.spell(suffix) for suffix in found.marked_suffixes] == ["t", "ɪs"]
    assert (found.suffix_lengths.tolist(), found.positions.tolist(), found.alphabet.vowels) == ([2, 1], [0], ("a", "ɪ"))


def test_what_a_rule_changes_at_a_low_rate_it_changes_at_a_higher(corpus):
    low, high, whole = (
        heard(VariableRules(rules=["t -> d"], rate=rate), corpus).words.values != corpus.words.values
        for rate in (0.2, 0.6, 1)
    )
    assert (low <= high).all()
    assert (low.sum() / whole.sum(), high.sum() / whole.sum()) == pytest.approx((0.2, 0.6), abs=0.02)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("t d", "needs an arrow"),
        ("t -> d / V V", "needs one _"),
        ("x -> d", 'the symbol "x", which the corpus lacks'),
        ("t -> ", "Write ∅"),
        ("t -> V", "cannot stand after the arrow"),
        ("t -> {d s}", "one as long before it"),
        ("∅ -> a", "needs a context"),
        ("t # -> d", "inside one word"),
        ("t -> d / (V _", "close each bracket"),
        ("t -> d / C _", r"C is a phone of this corpus. Write \{C\}"),
        ("{t a C} -> ∅", "leave no phone"),
    ],
)
def test_a_rule_that_does_not_fit_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        heard(Rules(rules=[rule]), utterances("taC"))


@given(
    st.text("ta V_#(){},/∅ɾ[]", max_size=8), st.text("ta V_#(){}∅ɾʰ", max_size=5), st.text("ta VC_#(){}", max_size=9)
)
def test_any_rule_applies_or_is_refused(target, output, context):
    try:
        found = heard(Rules(rules=[f"{target} -> {output} / {context}"]), utterances("tat|a a", "t"))
    except InputError:
        return
    assert set(found.positions) <= {0, 1}


def test_respelt_keeps_what_it_can():
    said = utterances("dog|s cat|s", "a", "the cat|s")
    changed = said.respelt([[list("dɔgs"), list("catz")], [], [["θ", "e"], list("cats")]])
    assert (spelt(changed), changed.positions.tolist()) == (["dɔgs catz", "θe cats"], [0, 2])
    assert (changed.suffix_lengths.tolist(), "ɔ" in changed.alphabet.vowels) == ([1, 0, 0, 1], True)
    assert said.respelt([[list("dogs")], [["a"]], [list("cats")]]).suffix_lengths is None
    with pytest.raises(ValueError, match="list or tuple of phones"):
        said.respelt([["dogs"], ["a"], ["cats"]])
