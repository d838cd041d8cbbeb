"""DiBS, the random baseline, Morfessor, and wordseg's scores and statistics."""

import math
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate, combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.data.items import Allomorphs
from learners.data.statistics import moving_type_token_ratio, segmentation_entropy, type_ids, types_and_hapaxes
from learners.errors import InputError
from learners.registry import LEARNERS
from learners.segmenters import morphs
from learners.segmenters.chance import RandomCuts
from learners.segmenters.diphones.dibs import Dibs
from learners.segmenters.morphs import Morfessor
from learners.segmenters.puddle import Puddle
from learners.segmenters.scores import word_scores
from learners.segmenters.word_errors import word_errors
from learners.transforms.syllables import Syllables
from tests.examples import command, run, spelt, utterances, value

WORDED = st.lists(st.lists(st.text("abc", min_size=1, max_size=3), min_size=1, max_size=4), min_size=1, max_size=9)
STEMS = ["walk", "jump", "play", "kick", "look", "pull", "push", "turn"]
INFLECTED = [f"{stem} {stem}|ing {stem}|ed" for stem in STEMS]


def fitted(learner, sample, seed=0):
    return learner.fit(sample, np.random.default_rng(seed))


def scored(learner, sample):
    return learner.measure(sample, fitted(learner, sample))


def slow_dibs(lines, mode):
    texts = ["".join(words) for words in lines]
    pairs = Counter(pair for text in texts for pair in pairwise(text))
    spanning = Counter((one[-1], two[0]) for words in lines for one, two in pairwise(words))
    if mode == "gold":
        return {pair: spanning[pair] / count for pair, count in pairs.items()}
    strings = texts if mode == "phrasal" else {word for words in lines for word in words}
    last, first = (Counter(string[side] for string in strings) for side in (-1, 0))
    return {(x, y): spanning.total() * last[x] * first[y] / len(strings) ** 2 / n for (x, y), n in pairs.items()}


@given(WORDED, st.sampled_from(["gold", "phrasal", "lexical"]))
def test_dibs_equals_its_slow_twin(lines, mode):
    chances, threshold = slow_dibs(lines, mode), 1 / math.e  # which no score ties with
    slow = [
        "".join(x + " " * (chances[x, y] > threshold) for x, y in pairwise(text)) + text[-1]
        for text in map("".join, lines)
    ]
    learner, sample = Dibs(mode=mode, cut_above=threshold), utterances(*map(" ".join, lines))
    assert spelt(learner.apply(sample, fitted(learner, sample))) == slow


@given(WORDED, st.randoms())
def test_the_added_scores_equal_their_slow_twins(lines, chance):
    gold = utterances(*map(" ".join, lines))
    found = gold.cut(np.array([chance.random() < 0.4 for _ in range(gold.volume)]))
    outcomes, hits, total = Counter(), 0, 0
    for words, line in zip(lines, spelt(found), strict=True):
        wanted, guessed = (list(accumulate(map(len, each), initial=0)) for each in (words, line.split()))
        shared = sorted({*wanted} & {*guessed})
        hits, total = hits + len(shared), total + len(wanted) + len(guessed)
        for start, end in pairwise(shared):
            part = words[wanted.index(start) : wanted.index(end)]
            is_split = guessed.index(end) - guessed.index(start) > 1
            kinds = ("under_segmented", "mis_segmented") if len(part) > 1 else ("correct", "over_segmented")
            outcomes.update((word, kinds[is_split]) for word in part)
    table = word_errors(gold, found)
    words = [gold.alphabet.spell(table["word"].row(row)) for row in range(len(table["correct"]))]
    assert (
        Counter({(w, kind): n for kind in list(table)[1:] for w, n in zip(words, table[kind], strict=True)}) == outcomes
    )

    labels = [np.repeat(np.arange(each.offsets[-1]), each.words.lengths) for each in (gold, found)]
    pairs = Counter(tuple(each[i] == each[j] for each in labels) for i, j in combinations(range(gold.volume), 2))
    both, only_gold, only_found, neither = pairs[1, 1], pairs[1, 0], pairs[0, 1], pairs[0, 0]
    scale = (both + only_gold) * (only_gold + neither) + (both + only_found) * (only_found + neither)
    scores = word_scores(gold, found)
    assert scores["boundary_all_f"] == pytest.approx(2 * hits / total)
    assert scores["adjusted_rand"] == pytest.approx(
        2 * (both * neither - only_gold * only_found) / scale if scale else 1
    )


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30))
def test_the_type_token_ratio_equals_its_slow_twin(tokens):
    ratios = [len(set(tokens[start : start + 10])) / 10 for start in range(len(tokens) - 10)]
    assert moving_type_token_ratio(np.array(tokens)) == (pytest.approx(np.mean(ratios)) if ratios else None)


def test_pearl_brent_gives_wordsegs_scores_and_statistics(pearl_brent):
    fit = fitted(Dibs(mode="gold"), pearl_brent)
    scores = Dibs(mode="gold").measure(pearl_brent, fit)
    assert [round(scores[name], 4) for name in ("boundary_f", "boundary_all_f", "adjusted_rand")] == [
        0.8199,
        0.9040,
        0.7880,
    ]
    assert [column.sum() for column in list(fit["word_errors"].values())[1:]] == [64_076, 4_776, 22_501, 5_379]
    words = type_ids(pearl_brent.words)
    assert types_and_hapaxes(words)[1] == 1_125
    assert round(moving_type_token_ratio(words), 4) == 0.8458
    assert round(segmentation_entropy(words, pearl_brent.volume), 5) == 0.01737


@pytest.mark.parametrize(
    ("learner", "unit", "token_f"),
    [
        (Dibs(mode="gold"), "phone", 0.6879),
        (Dibs(), "phone", 0.3848),
        (Dibs(mode="lexical"), "phone", 0.3097),
        (RandomCuts(probability=0), "phone", 0.1159),
        (RandomCuts(probability=1), "phone", 0.0219),
        (RandomCuts(probability=1), "syllable", 0.7237),
        (Puddle(edge_phones=1), "syllable", 0.6958),
        (Puddle(edge_phones=1, folds=5), "syllable", 0.7808),
    ],
)
def test_pearl_brent_gives_wordsegs_word_f(pearl_brent, learner, unit, token_f):
    sample = Syllables().transform(pearl_brent, None) if unit == "syllable" else pearl_brent
    assert round(scored(learner, sample)["token_f"], 4) == token_f


@pytest.mark.parametrize(("mode", "token_f"), [("gold", 0.6625), ("phrasal", 0.3732), ("lexical", 0.3128)])
def test_dibs_gives_wordsegs_scores_on_held_out_text(pearl_brent, mode, token_f):
    heard, unseen = map(pearl_brent.take, np.split(np.arange(len(pearl_brent)), [14_195]))
    assert round(scored(Dibs(mode=mode), replace(heard, held_out=unseen))["held_out_token_f"], 4) == token_f


def test_the_oracle_cuts_at_the_rate_of_the_gold_words():
    sample = utterances(*["abcde " * 100] * 40)
    assert fitted(RandomCuts(oracle=True), sample)["lexicons"]["tokens"].sum() == pytest.approx(4_000, rel=0.06)


def test_only_what_needs_word_boundaries_is_refused_without_them():
    plain = replace(utterances("thedog", "adog"), has_words=False)
    for learner in (Dibs(), Dibs(mode="lexical", boundary_rate=0.3), RandomCuts(oracle=True), Morfessor()):
        with pytest.raises(InputError, match="no word boundaries"):
            learner.check(plain)
    for learner in (Dibs(boundary_rate=0.3), RandomCuts()):
        learner.check(plain)
        fit = fitted(learner, plain)
        assert learner.measure(plain, fit)["token_f"] is None
        assert not len(fit["word_errors"]["correct"])


def test_morfessor_finds_suffixes_also_on_new_stems():
    both = utterances(*INFLECTED, "play|ed kickpull|ing")
    sample = replace(both.take(np.arange(len(STEMS))), held_out=both.take(np.array([len(STEMS)])))
    fit = fitted(Morfessor(), sample)
    assert spelt(Morfessor().apply(sample, fit))[0] == "walk walk ing walk ed"
    assert Morfessor().measure(sample, fit)["held_out_affix_f"] == 1
    items = Morfessor().measure_items(sample, fit, [Allomorphs((each,)) for each in ("-ing", "-k", "-walk", "walk-")])
    assert [(each["score"], each["affix_f"]) for each in items] == [(1, 1), (0, 0), (0, 0), (1, None)]


def test_morfessor_is_reproducible_on_threads_and_leaves_no_trace(pearl_brent, capfd):
    sample, before = pearl_brent.take(np.arange(300)), random.getstate()

    def found(seed):
        return tuple(spelt(Morfessor().apply(sample, fitted(Morfessor(), sample, seed))))

    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(found, [0, 1, 2, 3]))
    assert together == list(map(found, [0, 1, 2, 3]))
    assert len(set(together)) > 1
    assert (random.getstate(), *capfd.readouterr()) == (before, "", "")


def test_the_package_version_is_part_of_morfessors(monkeypatch):
    version = Morfessor.version
    monkeypatch.setattr(morphs, "_package_version", lambda: "3")
    assert Morfessor.version != version


def test_after_a_front_end_morfessor_is_scored_against_the_corpus():
    sample, front_end = utterances(*INFLECTED), RandomCuts(probability=1)
    in_phones = front_end.apply(sample, fitted(front_end, sample))
    assert scored(Morfessor(), in_phones) == scored(front_end, sample)


def test_each_serves_on_syllables_on_held_out_text_and_as_a_front_end(tmp_path):
    learners = [{"name": name} for name in ("dibs", "random", "morfessor")] + [{"name": "dpseg", "iterations": 3}]
    spec = {
        "name": "all",
        "data": {"corpus": "nursery", "sizes": [30], "replicates": 1, "unit": ["phone", "syllable"], "held_out": 0.01},
        "learners": [*learners, {"name": "affix", "words": learners}],
        "items": {"-z": "-z"},
    }
    results = run(spec, tmp_path)
    assert value(results, "SELECT count(value) FROM scores WHERE metric = 'held_out_adjusted_rand'") == 8
    assert value(results, "SELECT count(value) FROM scores WHERE metric = 'types'") == 8
    assert value(results, "SELECT count(DISTINCT setting) FROM word_errors") == 16


def test_the_commands_train_dibs_on_gold_words_and_show_the_statistics(tmp_path):
    (training := tmp_path / "training.txt").write_text("ba du\ndu ba ba\nki\n")
    (text := tmp_path / "text.txt").write_text("dubas\n")
    options = ["--learner", "dibs", "--set", "mode=gold"]
    assert command("segment", text, "--train", training, *options).out == "du ba s\n"
    assert "no word boundaries" in command("segment", text, *options).err
    assert "no word boundaries" in command("segment", training, "--train", text, *options).err
    facts = " ".join(command("corpus", training).out.split())
    assert "one-word utterances 1 word tokens 6 word types 3 words heard once 1" in facts


@pytest.mark.drill
@pytest.mark.parametrize(("count", "least", "most"), [("types", 0.61, 0.69), ("tokens", 0.11, 0.12)])
def test_morfessor_gives_the_packages_affix_f(pearl_brent, count, least, most):
    assert least <= round(scored(LEARNERS["morfessor"](count=count), pearl_brent)["affix_f"], 2) <= most
