import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.convergence import split_r_hat
from learners.errors import UtteranceError
from learners.segmenters.adaptor import pitman_yor
from learners.segmenters.adaptor.chart import LONGEST_UNIT, Text
from learners.segmenters.adaptor.decoding import most_frequent
from learners.segmenters.adaptor.grammars import GRAMMARS, WORD, numbered
from learners.segmenters.adaptor.learner import AdaptorGrammar
from learners.segmenters.adaptor.sampler import new_parser
from learners.segmenters.adaptor.seating import RESTAURANT
from learners.segmenters.substrings import substrings
from tests.examples import utterances
from tests.learners.posteriors import assert_samples_from

DISCOUNT, CONCENTRATION = 0.3, 1.5


def derivations(grammar, classes, symbol, text, rules, tables):
    """The generative story, told slowly: every way for the symbol to yield the text, with its probability."""

    def chosen(rule, choices, counts):
        return (counts.count((symbol, rule)) + 1) / (sum(parent == symbol for parent, _ in counts) + choices)

    expansion = grammar[symbol]
    if expansion is None:
        if len(text) == 1 and text in classes[symbol]:
            yield chosen(text, len(classes[symbol]), rules), (), (*rules, (symbol, text)), tables
    elif isinstance(expansion, str):
        sizes = [size for name, _, size, _ in tables if name == symbol]
        total = sum(sizes) + CONCENTRATION
        for place, (name, served, size, words) in enumerate(tables):
            if (name, served) == (symbol, text):
                joined = (*tables[:place], (name, text, size + 1, words), *tables[place + 1 :])
                yield (size - DISCOUNT) / total, words, rules, joined
        for p, words, more_rules, more_tables in derivations(grammar, classes, expansion, text, rules, tables):
            words = (text,) if symbol == WORD else words
            opened = (*more_tables, (symbol, text, 1, words))
            yield p * (CONCENTRATION + DISCOUNT * len(sizes)) / total, words, more_rules, opened
    else:
        for child, state in expansion:
            p, counted = chosen((child, state), len(expansion), rules), (*rules, (symbol, (child, state)))
            for cut in range(1, len(text)) if state else [len(text)]:
                for q, words, *after in derivations(grammar, classes, child, text[:cut], counted, tables):
                    rests = derivations(grammar, classes, state, text[cut:], *after) if state else [(1, (), *after)]
                    yield from ((p * q * r, words + more, *last) for r, more, *last in rests)


def exact_posterior(grammar, lines):
    """Of the words and the number of tables of each category; and the log probability of every seating."""
    phones = sorted(set("".join(lines)))
    classes = {"Phone": phones, "Vowel": ["a"], "Consonant": [phone for phone in phones if phone != "a"]}
    states = [(1.0, (), (), ())]
    for line in lines:
        states = [
            (p * q, words + more, *after)
            for p, words, *before in states
            for q, more, *after in derivations(grammar, classes, list(grammar)[-1], line, *before)
        ]
    categories, weights = [name for name, each in grammar.items() if isinstance(each, str)], defaultdict(float)
    for p, words, _, tables in states:
        counts = Counter(table[0] for table in tables)
        weights[tuple(map(len, words)), tuple(counts[name] for name in categories)] += p
    return weights, np.log([p for p, *_ in states])


@pytest.mark.parametrize(
    ("grammar", "lines"),
    [
        ("U-T-Phon", ["abab", "ab", "ba"]),
        ("U-X-T-X-Phon", ["aba", "ab"]),
        ("U-X-T-X-X-Phon", ["aa", "aa"]),
        ("phonotactic", ["abab", "ab"]),
    ],
)
def test_the_chain_samples_the_exact_posterior(grammar, lines):
    weights, log_probabilities = exact_posterior(GRAMMARS[grammar], lines)
    speech = utterances(*lines).speech()
    strings, count = substrings(speech, LONGEST_UNIT)
    text = Text(speech.phones, speech.offsets, strings)
    sampler = new_parser(
        numbered(GRAMMARS[grammar], speech.is_vowel), text, count, len(lines), np.random.default_rng(0)
    )
    restaurants = sampler.chain.seating.restaurants
    restaurants["discount"], restaurants["concentration"] = DISCOUNT, CONCENTRATION
    draws, traced = [], set()
    for _ in range(24_000):
        traced.add(round(sampler.run_pass(resamples_parameters=False)[0], 9))
        lengths = np.diff(np.flatnonzero(sampler.word_ends()), prepend=-1)
        draws.append((tuple(lengths.tolist()), tuple(restaurants["tables"].tolist())))
    assert_samples_from(draws, weights)
    assert max(np.abs(log_probabilities - value).min() for value in traced) < 1e-7


def test_the_parameters_follow_their_posterior():
    seated = [60, 30, 22, 9, 9, 5, 5, 4, 3, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1]
    a, log_b = np.meshgrid(np.linspace(0.0025, 0.9975, 200), np.linspace(-600, 6, 12_000), sparse=True)
    b = np.exp(log_b)
    density = 0.01 * log_b - b / 100 + sum(np.log(b + k * a) for k in range(1, len(seated)))
    density += sum(np.log(k - a) for size in seated for k in range(1, size))
    density = np.exp(density - sum(np.log(b + k) for k in range(1, sum(seated))))
    density /= density.sum()

    sizes, restaurants = pitman_yor.empty_sizes(1, 100), np.zeros(1, RESTAURANT)
    for place, (size, tables) in enumerate(Counter(seated).items()):
        sizes.tables[0, size], sizes.present[0, place], sizes.present_count[0] = tables, size, place + 1
    restaurants[0], stream, draws = (sum(seated), len(seated), 0.5, 1), np.ones(1, np.uint64), []
    for _ in range(100_000):
        pitman_yor.resample_parameters(restaurants[0], sizes, 0, stream)
        draws.append((restaurants["discount"][0], restaurants["concentration"][0] > 0.5))
    batches = np.array(draws).reshape(20, -1, 2).mean(axis=1)
    exact = [(density * a).sum(), (density * (b > 0.5)).sum()]
    assert (np.abs(batches.mean(axis=0) - exact) < 4 * batches.std(axis=0, ddof=1) / math.sqrt(20)).all()


@given(st.lists(st.lists(st.booleans(), min_size=11, max_size=11), min_size=1, max_size=9))
def test_decoding_takes_each_utterances_commonest_segmentation(samples):
    parts = [slice(0, 3), slice(3, 11)]
    slow = [end for part in parts for end in Counter(tuple(each[part]) for each in samples).most_common(1)[0][0]]
    assert most_frequent(np.packbits(samples, axis=1), np.array([0, 3, 11])).tolist() == slow


def test_r_hat_tells_chains_that_agree_from_chains_that_do_not():
    noise = np.random.default_rng(0).normal(size=(2, 1_000))
    assert split_r_hat(noise) == pytest.approx(1, abs=0.01)
    assert split_r_hat(noise + np.array([[0], [3]])) > 1.5
    assert split_r_hat(noise + np.linspace(0, 6, 1_000)) > 1.5


def test_an_impossible_cluster_is_refused_with_its_utterance():
    with pytest.raises(UtteranceError, match="consonants in a row") as refused:
        AdaptorGrammar(grammar="phonotactic").check(utterances("ba", "b" * 30 + "a"))
    assert refused.value.utterance == 1
