import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.affixes.maxent import AffixLearner
from learners.affixes.probes import candidate_affixes
from learners.data.items import Affix, Allomorphs
from learners.data.ragged import Ragged
from learners.kernels.spelling import spelt
from learners.kernels.trie import string_ids
from learners.lexicon import lexicon_of
from tests.examples import utterances

WORDS = st.lists(st.text("abc", min_size=1, max_size=8), min_size=1, max_size=30)
PUBLISHED = (-28, -5, -13)


def slow_counts(tokens, count):
    weights = Counter(tokens if count == "tokens" else set(tokens))
    n, m = Counter(), Counter()
    for word, weight in weights.items():
        for k in range(1, min(len(word), 5) + 1):
            for affix, stem in [((False, word[:k]), word[k:]), ((True, word[-k:]), word[:-k])]:
                n[affix] += weight
                m[affix] += weight * (stem in weights)
    return {affix: (n[affix], m[affix], weights.total()) for affix in n}


def probability(tableaux, weights=PUBLISHED):
    shares = [0 if t is None else 1 / (1 + sum(math.exp(-np.dot(weights, r)) for r in t)) for t in tableaux]
    return sum(shares) / len(shares)


def violations_of(counts):
    return {
        Affix(bool(is_suffix), tuple(counts["affix"].row(row).tolist())): (1, math.log(n / total) - 1, m / n - 1)
        for row, (is_suffix, n, m, total) in enumerate(
            zip(counts["is_suffix"], counts["n"], counts["m"], counts["total"], strict=True)
        )
    }


def measure(sample, item):
    learner = AffixLearner()
    return learner.measure_items(sample, learner.fit(sample, None), [item])[0]


@given(WORDS)
def test_strings_get_equal_ids_exactly_when_they_are_equal(words):
    ids = string_ids(Ragged.from_rows([word.encode() for word in words], np.int16))
    assert len(set(zip(ids, words, strict=True))) == len(set(words)) == len(set(ids))


@given(WORDS, st.sampled_from(["types", "tokens"]))
def test_counts_equal_the_slow_twin(tokens, count):
    sample = utterances(" ".join(tokens))
    table = AffixLearner(count=count).fit(sample, None)["affix_counts"]
    found = {
        (bool(table["is_suffix"][i]), sample.alphabet.spell(table["affix"].row(i))): (n, m, total)
        for i, (n, m, total) in enumerate(zip(table["n"], table["m"], table["total"], strict=True))
    }
    assert len(found) == len(table["n"])
    assert found == slow_counts(tokens, count)


@given(WORDS)
def test_bound_stems_equal_the_slow_twin(tokens):
    def is_supported(word, k, words):
        stem = word[:-k]
        next_phones = {
            other[len(stem)] for other in words if other.startswith(stem) and 0 < len(other) - len(stem) <= 5
        }
        return stem in words or (len(stem) >= 3 and len(next_phones) > 1)

    slow = Counter()
    for is_suffix, step in [(True, 1), (False, -1)]:
        words = {word[::step] for word in tokens}
        for word in words:
            for k in range(1, min(len(word), 5) + 1):
                slow[is_suffix, word[-k:][::step]] += is_supported(word, k, words)
    sample = utterances(" ".join(tokens))
    table = AffixLearner(reliability="bound").fit(sample, None)["affix_counts"]
    affixes = (sample.alphabet.spell(table["affix"].row(row)) for row in range(len(table["m"])))
    assert dict(zip(zip(table["is_suffix"], affixes, strict=True), table["m"], strict=True)) == dict(slow)


def test_score_follows_the_formula():
    metrics = measure(utterances("dog dogs cats is a"), Allomorphs(("-s",)))
    odds = math.exp(28 + 5 * (math.log(3 / 5) - 1) + 13 * (1 / 3 - 1))
    assert probability(metrics["score"].tableaux) == pytest.approx(odds / (1 + odds))
    assert (metrics["terminus_frequency"], metrics["parse_reliability"]) == (3 / 5, 1 / 3)


def test_an_unseen_affix_scores_zero_whatever_the_weights():
    assert probability(measure(utterances("dog dogs"), Allomorphs(("-d",)))["score"].tableaux, (0, 0, 0)) == 0


def test_nonce_is_null_without_a_stem_that_the_corpus_can_spell():
    sample = utterances("dog dogs")
    assert measure(sample, Allomorphs(("-s",)))["nonce"] is None
    assert probability(measure(sample, Allomorphs(("-s",), ("go",)))["nonce"].tableaux) > 0.99


def test_allomorphs_count_equally_when_their_stems_differ_in_number(pearl_brent):
    both, z, ing = (
        probability(measure(pearl_brent.take(np.arange(200)), Allomorphs(affixes))["nonce"].tableaux)
        for affixes in [("-z", "-ɪŋ"), ("-z",), ("-ɪŋ",)]
    )
    assert both == pytest.approx((z + ing) / 2)


def test_affixes_match_phones_not_characters():
    sample = utterances("wɑt͡ʃ wɑʃ")
    assert measure(sample, Allomorphs(("-ʃ",)))["terminus_frequency"] == 1 / 2


@pytest.mark.parametrize(("count", "expected"), [("types", 0.637), ("tokens", 0.362)])
def test_mean_probability_of_the_gold_parse(pearl_brent, count, expected):
    violations = violations_of(AffixLearner(count=count).fit(pearl_brent, None)["affix_counts"])
    parses = Counter(
        (tuple(pearl_brent.words.row(token).tolist()), int(length))
        for token, length in enumerate(pearl_brent.suffix_lengths)
    )
    total = 0
    for (word, length), tokens in parses.items():
        odds = {affix: math.exp(-np.dot(PUBLISHED, violations[affix])) for affix in candidate_affixes(word)}
        share = (odds[Affix(True, word[-length:])] if length else 1) / (1 + sum(odds.values()))
        total += share * (tokens if count == "tokens" else 1)
    assert total / (parses.total() if count == "tokens" else len(parses)) == pytest.approx(expected, abs=0.001)


@given(WORDS, st.text("abc", min_size=1, max_size=3), st.text("abc", min_size=1, max_size=4), st.booleans())
def test_tableaux_equal_the_slow_twin(tokens, text, stem, is_suffix):
    sample = utterances(" ".join([*tokens, "abc"]))
    violations = violations_of(AffixLearner().fit(sample, None)["affix_counts"])
    answer = Affix(is_suffix, sample.alphabet.read(text))
    parses = candidate_affixes(sample.alphabet.read(stem + text if is_suffix else text + stem))
    rivals = [(0, 0, 0), *(violations[parse] for parse in parses if parse in violations and parse != answer)]
    metrics = measure(sample, Allomorphs((f"-{text}" if is_suffix else f"{text}-",), (stem,)))
    if answer in violations:
        np.testing.assert_allclose(metrics["nonce"].tableaux, [np.subtract(rivals, violations[answer])], atol=1e-12)
        np.testing.assert_array_equal(metrics["score"].tableaux, [metrics["nonce"].tableaux[0][:1]])
    else:
        assert metrics["nonce"].tableaux == metrics["score"].tableaux == [None]


@given(st.lists(WORDS, min_size=1, max_size=5))
def test_the_lexicon_and_its_spelling_equal_the_slow_twin(lines):
    lines = [[word.replace("c", "ʃ") for word in words] for words in lines]
    sample = utterances(*map(" ".join, lines))
    table = lexicon_of(sample)
    text = spelt(table["word"], sample.alphabet.symbols)
    counts = zip(table["tokens"], table["utterance_initial"], table["utterance_final"], strict=True)
    tallies = [Counter(word for words in lines for word in words[part]) for part in np.s_[:, :1, -1:]]
    assert {text.row(row).tobytes().decode(): each for row, each in enumerate(counts)} == {
        " ".join(word): tuple(tally[word] for tally in tallies) for word in tallies[0]
    }
