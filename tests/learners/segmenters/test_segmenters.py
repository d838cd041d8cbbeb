"""PUDDLE, transitional probabilities, the scores, and what every segmenter must survive."""

from collections import Counter
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.data.items import Affix
from learners.errors import InputError, UtteranceError
from learners.registry import LEARNERS
from learners.segmenters.adaptor.grammars.reading import GRAMMARS
from learners.segmenters.diphones.tp import TransitionalProbabilities
from learners.segmenters.puddle import Puddle
from learners.segmenters.scores import affix_scores, word_scores
from learners.segmenters.substrings import substrings
from tests.examples import spelt, utterances

LINES = st.lists(st.text("abc", min_size=1, max_size=9), min_size=1, max_size=25)
SEGMENTERS = [
    *(LEARNERS[name]() for name in ("jpsd", "puddle", "tp")),
    Puddle(folds=5, by_frequency=True),
    *(LEARNERS["adaptor"](grammar=grammar, iterations=4) for grammar in GRAMMARS),
    *(LEARNERS["dpseg"](ngram=ngram, iterations=20) for ngram in (1, 2)),
    *(LEARNERS["dpseg"](ngram=2, inference=inference) for inference in ("viterbi", "sample", "decayed")),
    LEARNERS["joint"](iterations=4, type_moves=1),
]
LEARNERS_FROM_WORDS = [LEARNERS["dibs"](), LEARNERS["random"](oracle=True), LEARNERS["morfessor"]()]


def segmented(learner, sample):
    return spelt(learner.apply(sample, learner.fit(sample, np.random.default_rng(0))))


def slow_puddle(lines, edge, by_frequency):
    counts, beginnings, endings = Counter(), set(), set()

    def emit(word):
        counts[word] += 1
        if len(word) >= max(edge, 2):
            beginnings.add(word[:edge])
            endings.add(word[-edge:])
        return word

    def split(rest):
        for start in range(len(rest)):
            if start and (start < edge or rest[start - edge : start] not in endings):
                continue
            ends = [end for end in range(start + 1, len(rest) + 1) if counts[rest[start:end]]]
            while ends:
                end = max(ends, key=lambda end: (counts[rest[start:end]], end)) if by_frequency else ends[0]
                if rest[end : end + edge] in beginnings:
                    return [emit(word) for word in (rest[:start], rest[start:end]) if word] + split(rest[end:])
                ends = [later for later in ends if later > end]
        return [emit(rest)]

    return [" ".join(split(line)) for line in lines]


@given(LINES, st.integers(1, 3), st.booleans())
def test_puddle_equals_its_slow_twin(lines, edge, by_frequency):
    learner = Puddle(edge_phones=edge, by_frequency=by_frequency)
    assert segmented(learner, utterances(*lines)) == slow_puddle(lines, edge, by_frequency)


@given(LINES)
def test_transitional_probabilities_equal_their_slow_twin(lines):
    stream = "#".join(lines)
    alone, together = Counter(stream), Counter(pairwise(stream))
    scores = [together[pair] / alone[pair[0]] for pair in pairwise(stream)]
    cuts = {place for place in range(1, len(scores) - 1) if scores[place - 1] > scores[place] < scores[place + 1]}
    slow = "".join(phone + " " * (place in cuts) for place, phone in enumerate(stream))
    assert segmented(TransitionalProbabilities(), utterances(*lines)) == [line.strip() for line in slow.split("#")]


@given(LINES)
def test_substrings_share_an_id_exactly_when_they_are_equal(lines):
    ids, _ = substrings(utterances(*lines).speech(), 4)
    texts = [line[i:j] for line in lines for i in range(len(line)) for j in range(i + 1, min(i + 4, len(line)) + 1)]
    assert len(set(texts)) == len(set(ids.values)) == len(set(zip(texts, ids.values, strict=True)))


@given(st.lists(st.lists(st.text("ab", min_size=1, max_size=3), min_size=1, max_size=4), min_size=1), st.randoms())
def test_scores_equal_their_slow_twin(lines, random):
    gold = utterances(*map(" ".join, lines))
    found = gold.cut(np.array([random.random() < 0.4 for _ in range(gold.volume)]))

    def units(sample):
        rows = [list(accumulate(map(len, line.split()), initial=0)) for line in spelt(sample)]
        return {
            "token": {(row, span) for row, edges in enumerate(rows) for span in pairwise(edges)},
            "boundary": {(row, edge) for row, edges in enumerate(rows) for edge in edges[1:-1]},
            "type": set(" ".join(spelt(sample)).split()),
        }

    scores = word_scores(gold, found)
    for (unit, wanted), guessed in zip(units(gold).items(), units(found).values(), strict=True):
        assert scores[f"{unit}_f"] == pytest.approx(2 * len(wanted & guessed) / max(len(wanted) + len(guessed), 1))
        assert scores[f"{unit}_recall"] == pytest.approx(len(wanted & guessed) / max(len(wanted), 1))


def test_a_suffix_is_a_hit_only_where_the_corpus_marks_it():
    gold, found = utterances("dog|s bus", "cat|s walk|ed"), utterances("dog s bu s", "cats walked")
    scores = affix_scores(gold, found, [Affix.read("-s", gold.alphabet)])
    assert scores == {"affix_f": 0.5, "affix_precision": 0.5, "affix_recall": 0.5}
    assert affix_scores(gold, found, [Affix.read("-ed", gold.alphabet)])["affix_f"] == 0
    assert affix_scores(found, found, None)["affix_f"] is None


@pytest.mark.parametrize(
    ("learner", "token_f"),
    [
        (Puddle(folds=5), 0.7242),
        (Puddle(), 0.7030),
        (Puddle(by_frequency=True), 0.7527),
        (Puddle(folds=5, by_frequency=True), 0.7954),
        (TransitionalProbabilities(), 0.4689),
        (TransitionalProbabilities(dependency="backward", cut="absolute"), 0.2539),
        (TransitionalProbabilities(dependency="mi"), 0.5286),
    ],
)
def test_pearl_brent_gives_wordsegs_scores(pearl_brent, learner, token_f):
    assert round(learner.measure(pearl_brent, learner.fit(pearl_brent, None))["token_f"], 4) == token_f


@pytest.mark.parametrize(
    "learner", SEGMENTERS + LEARNERS_FROM_WORDS, ids=lambda each: getattr(each, "grammar", each.name)
)
@pytest.mark.parametrize("lines", [["a"], ["b"], ["psst", "a", "hm", "the dog"], ["thedogbark" * 50, "the dog"]])
def test_odd_utterances_are_segmented(learner, lines):
    sample = utterances(*lines)
    learner.check(sample)
    assert [line.replace(" ", "") for line in segmented(learner, sample)] == [line.replace(" ", "") for line in lines]


@pytest.mark.parametrize("learner", [each for each in SEGMENTERS if each.name != "tp"])
def test_a_fitted_segmenter_splits_unseen_speech(learner):
    rng, words = np.random.default_rng(0), ["bada", "kimi", "tupo", "gelu"]
    both = utterances(*words, *(" ".join(rng.choice(words, rng.integers(1, 4))) for _ in range(300)), "tupo bada", "z")
    heard, unseen = both.take(np.arange(304)), both.take(np.arange(304, 306))
    ends, _ = learner.segment(heard.speech(), unseen.speech(), rng)
    first, second = spelt(unseen.cut(ends))
    assert (first.replace(" ", ""), second) == ("tupobada", "z")
    assert ends[3]


def test_too_long_an_utterance_and_undeclared_vowels_are_refused():
    with pytest.raises(UtteranceError, match="1,001 phones"):
        Puddle().check(utterances("a", "a" * 1_001))
    with pytest.raises(InputError, match="which phones are vowels"):
        LEARNERS["jpsd"]().check(utterances("a b", vowels=None))
