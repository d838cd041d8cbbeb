"""Grammars as users write them: what is read, what is refused, and what comes of it."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from learners.contract import TextFile
from learners.errors import InputError, UtteranceError
from learners.segmenters.adaptor.grammars.compiling import adapted_categories
from learners.segmenters.adaptor.grammars.reading import GRAMMARS, built_in_text, read_rules
from learners.segmenters.adaptor.learner import AdaptorGrammar
from learners.segmenters.adaptor.presets import PRESETS
from storage.corpora.catalogue import load_corpus
from storage.corpora.reading import Reading
from sweeps.validation import validated
from tests.examples import spelt, utterances

UNIGRAM = built_in_text("U-T-Phon")  # of seven lines
SAMPLE = utterances("ba di", "di ba ba", "ba", "di di ba")


def learner_of(text, **parameters):
    return validated(AdaptorGrammar, {"grammar": TextFile("mine.lt", text), "iterations": 6} | parameters)


def fit_of(learner, sample=SAMPLE):
    learner.check(sample)
    return learner.fit(sample, np.random.default_rng(0))


def units_of(fit, sample, category):
    table = fit["grammar_units"]
    rows = np.flatnonzero((table["category"] == category) & (table["chain"] == 0))
    return {sample.alphabet.spell(table["string"].row(row)): table["tokens"][row] for row in rows}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + UNIGRAM.replace("\n", "\r\n\r\n").replace(" ", "\t"),
        UNIGRAM.replace("--> ", "-->").replace("1 1 ", "0 1.0 "),
        UNIGRAM.replace("Word Words", "Words Word").replace("Phone Phones", "Phones Phone"),
        UNIGRAM.replace("1 1 Phone --> <phone>", "".join(f".5 1 Phone --> {phone}\n" for phone in "abdi" * 2)),
        UNIGRAM + "Unused --> Word Word",
    ],
)
def test_other_spellings_of_a_grammar_give_the_same_chain(text):
    mine, built_in = fit_of(learner_of(text)), fit_of(AdaptorGrammar(iterations=6))
    assert mine["traces"]["value"] == pytest.approx(built_in["traces"]["value"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n \n", "has no rules"),
        (UNIGRAM + "# a comment", "line 8.*no comments"),
        (UNIGRAM + "Word--> Phone", "line 8.*is no rule"),
        (UNIGRAM + "1 1 1 1 Word --> Phone", "line 8.*is no rule"),
        (UNIGRAM + "nan Word --> Phone", "line 8.*is no rule"),
        (UNIGRAM + "1 1 --> Phone", "line 8.*the number 1"),
        (UNIGRAM + "Word -->", "line 8.*no children"),
        (UNIGRAM + "1 1.5 Word --> Phone", "line 8: a is 1.5"),
        (UNIGRAM + "1 0.5 0 Word --> Phone", "line 8: b is 0"),
        (UNIGRAM + "1e999 Word --> Phone", "line 8: theta is inf"),
        (UNIGRAM + "Word --> <vowel> Phone", "line 8.*only child"),
        (UNIGRAM + "Phone --> Word", "line 8.*cycle"),
        (UNIGRAM + "Word --> Loop\nLoop --> a Loop", "line 9: Loop never"),
        (UNIGRAM + "Word --> Phonez", 'line 8: "Phonez".*Did you mean "Phone'),
        (UNIGRAM + "a --> b", "line 8: the category a is also a phone"),
        ("Phone --> <phone>\n" + UNIGRAM, "line 5: Word is scored"),
        (UNIGRAM.replace("Word", "Wort"), 'no category "Word".*Did you mean "Wort"'),
        (UNIGRAM.replace("<phone>", "<vowel>"), "emits these phones: b d"),
        (UNIGRAM + "Word -->" + " a" * 100_000, "limit is 2,000"),
        (UNIGRAM + "".join(f"Word --> C{n}\nC{n} --> a\n" for n in range(70)), "limit is 64"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_faulty_grammar_is_refused(text, message):
    with pytest.raises(InputError, match=f"(?s)mine.lt.*{message}"):
        learner_of(text).check(SAMPLE)


def test_the_last_value_that_is_not_the_default_holds():
    rules = read_rules("mine", "1 1 S --> A\nS --> B\n1 .2 5 A --> a\n1 .3 A --> b\n1 .1 1000 A --> d\nB --> a")
    assert list(adapted_categories(rules, PRESETS["wordseg"]).values()) == [("A", 0.3, 5), ("B", 0.1, 1000)]


def test_a_corpus_in_capitals_takes_phones_in_lower_case():
    learner, sample = learner_of("1 1 S --> Word\n1 1 S --> S Word\nWord --> b a"), utterances("BABA", vowels="A")
    assert spelt(learner.apply(sample, fit_of(learner, sample))) == ["BA BA"]


def test_a_grammar_with_vowels_needs_them_declared():
    sample = replace(SAMPLE, alphabet=replace(SAMPLE.alphabet, vowels=None))
    learner_of(UNIGRAM).check(sample)
    with pytest.raises(InputError, match="which phones are vowels"):
        learner_of(built_in_text("phonotactic")).check(sample)


@pytest.mark.parametrize(
    ("learner", "line", "message"),
    [
        (AdaptorGrammar(grammar="phonotactic"), "b" * 30 + "a", "consonants in a row"),
        (learner_of("Word --> Word Word\nWord --> <phone>"), "ba" * 100, "at most 186"),
    ],
)
def test_an_utterance_past_a_limit_is_refused(learner, line, message):
    with pytest.raises(UtteranceError, match=message) as refused:
        learner.check(utterances("ba", line))
    assert refused.value.utterance == 1


def test_an_utterance_with_no_parse_stays_one_word_and_is_counted():
    learner = learner_of("1 1 S --> Word\n1 1 S --> Word S\nWord --> b a\nWord --> d i")
    sample = utterances("badi", "bad", "dibaba", "ab")
    fit = fit_of(learner, sample)
    assert spelt(learner.apply(sample, fit)) == ["ba di", "bad", "di ba ba", "ab"]
    assert learner.measure(sample, fit)["unparsed"] == 0.5


def test_any_category_can_be_scored_and_a_grammar_need_adapt_none():
    text = "1 1 S --> Word\n1 1 S --> Word S\n1 1 Word --> C V\n1 1 C --> <consonant>\n1 1 V --> <vowel>"
    for category, words in [("Word", "ba di"), ("V", "b ad i")]:
        learner = learner_of(text, category=category)
        assert spelt(learner.apply(SAMPLE, fit_of(learner)))[0] == words


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_the_units_of_the_scored_category_are_the_words_that_were_found(grammar):
    sample = load_corpus("nursery", Path(), Reading()).data.take(np.arange(60))
    learner = AdaptorGrammar(grammar=grammar, iterations=2, chains=1)  # only its last pass is decoded
    fit = fit_of(learner, sample)
    assert units_of(fit, sample, "Word") == Counter(" ".join(spelt(learner.apply(sample, fit))).split())


def test_units_of_syllables_are_spelt_in_phones():
    sample = replace(SAMPLE, syllable_ends=np.arange(SAMPLE.volume) % 2 == 1)
    fit = fit_of(AdaptorGrammar(grammar="phonotactic", iterations=2), sample)
    nuclei = units_of(fit, sample, "Nucleus")
    assert sum(len(string) * tokens for string, tokens in nuclei.items()) == sample.volume
    assert {string[:2] for string in nuclei} <= {"ba", "di"}


def test_the_wordseg_preset_votes_in_every_pass_and_learns_only_the_seating():
    learner, rng = AdaptorGrammar(grammar="colloc", preset="wordseg", iterations=5), np.random.default_rng(0)
    data = learner.prepare(SAMPLE.speech())
    state = learner.init(data, rng)
    for iteration in range(5):
        state = learner.step(data, state, iteration, rng)
    assert len(state.samples) == 5
    assert state.seating.restaurants[["discount", "concentration"]].tolist() == [(0.1, 1000)] * 2
    units = learner.keep(data, state).units
    assert (units["tokens"] * units["length"]).sum() == 2 * SAMPLE.volume  # the votes left no customer behind


def test_a_discount_of_0_stays_0():
    learner, rng = learner_of(UNIGRAM.replace("Word --> Phones", "1 0 3 Word --> Phones")), np.random.default_rng(0)
    data = learner.prepare(SAMPLE.speech())
    (restaurant,) = learner.step(data, learner.init(data, rng), 0, rng).seating.restaurants
    assert restaurant["discount"] == 0
    assert restaurant["concentration"] != 3
