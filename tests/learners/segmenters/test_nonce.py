"""The metric `nonce` of segmenters."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import sweeps
from learners.data.items import Allomorphs
from learners.registry import LEARNERS
from learners.segmenters.adaptor.learnt import _seating_of, learnt_of
from learners.segmenters.adaptor.parser import Parser
from learners.segmenters.nonce import frames_of, nonce_test
from learners.segmenters.segmenter import TRAINED
from learners.transforms.syllables import Syllables
from storage.corpora.catalogue import load_corpus
from storage.corpora.reading import Reading
from sweeps import Segmentation, Segmenter, WordFinder
from sweeps.models.hearing import transformed

ITEMS = [Allomorphs(affixes) for affixes in [("s-",), ("-z", "-s"), ("-ɪŋ",), ("-ʃ",)]]
QUICK = {"adaptor": {"iterations": 6, "grammar": "U-X-T-X-Phon"}, "dpseg": {"iterations": 9, "ngram": 2}}


@pytest.fixture(scope="module")
def sample():
    return load_corpus("nursery", Path(), Reading()).data.take(np.arange(300))


def nonces(learner, sample, items=ITEMS, fit=None):
    fit = fit or learner.fit(sample, np.random.default_rng(0))
    return [metrics["nonce"] for metrics in learner.measure_items(sample, fit, items)]


def test_a_suffix_stands_inside_a_sentence_and_a_prefix_at_its_start(sample):
    frames, utterances = frames_of(sample), [sum(words, ()) for words in sample.spelt()]
    suffixed = nonce_test(Allomorphs(("-z", "-ɪŋ")), sample.alphabet, frames)
    assert {"".join(words[1]) for words in suffixed.sentences.spelt()} == {
        *("bæbz", "kɛlz", "bæbɪŋ", "kɛlɪŋ", "dɑpɪŋ", "tipɪŋ")
    }
    assert all(words[0] in utterances and words[2] in utterances for words in suffixed.sentences.spelt())
    before_z = np.roll(suffixed.sentences.words.values == sample.alphabet.read("z")[0], -1)
    assert suffixed.score(before_z) == pytest.approx(0.5)  # though -z has half as many stems
    prefixed = nonce_test(Allomorphs(("ɪŋ-",), ("sum",)), sample.alphabet, frames)
    assert {"".join(words[0]) for words in prefixed.sentences.spelt()} == {"ɪŋsum"}
    assert np.array_equal(prefixed.joints, prefixed.sentences.phone_offsets[:-1] + 1)


class BeforeZ(WordFinder):
    def find_words(self, utterances, rng):
        starts = [[0, *(at for at in range(1, len(each)) if each[at] == "z"), len(each)] for each in utterances]
        return [[each[a:b] for a, b in pairwise(own)] for each, own in zip(utterances, starts, strict=True)]


class UnseenBeforeZ(Segmenter):
    def segment(self, training, unseen, rng):
        return Segmentation(np.roll((unseen or training).phones == training.symbols.index("z"), -1), {})


class OwnFit(Segmenter):
    def fit(self, sample, rng):
        return UnseenBeforeZ().fit(sample, rng)


class ChangedJpsd(LEARNERS["jpsd"]):
    def segment(self, training, unseen, rng):
        _, diagnostics = super().segment(training, unseen, rng)
        return Segmentation(UnseenBeforeZ().segment(training, unseen, rng).word_ends, diagnostics)


@pytest.mark.parametrize("learner", [BeforeZ, UnseenBeforeZ, OwnFit, ChangedJpsd])
def test_a_users_segmenter_is_tested_on_its_own_cuts_without_gold_marks(learner, sample):
    unmarked = replace(sample.cut(np.zeros(sample.volume, bool)), has_words=False)
    assert nonces(learner(), sample) == nonces(learner(), unmarked) == pytest.approx([0, 0.5, 0, 0])


def test_cutting_everywhere_fails_the_control(sample):
    assert nonces(LEARNERS["random"](probability=1), sample) == pytest.approx([1] * 4)
    assert nonces(LEARNERS["random"](probability=0), sample) == [0] * 4


def test_it_has_no_value_on_syllables_or_without_a_stem(sample):
    assert nonces(LEARNERS["tp"](), transformed(sample, Syllables(), None, 1)) == [None] * 4
    assert nonces(LEARNERS["tp"](), sample, [Allomorphs(("-z",), ("ǃ",))]) == [None]


@pytest.mark.parametrize("name", [name for name, kind in LEARNERS.items() if issubclass(kind, Segmenter)])
def test_no_item_bears_on_another(name, sample):
    learner = LEARNERS[name](**QUICK.get(name, {}))
    fit = learner.fit(sample, np.random.default_rng(0))
    assert nonces(learner, sample, ITEMS, fit) == [nonces(learner, sample, [item], fit)[0] for item in ITEMS]


@pytest.mark.parametrize("name", ["jpsd", "dpseg", "joint", "morfessor"])
def test_what_a_fit_has_learnt_segments_as_it_would_held_out_text(name, sample):
    learner, text = (
        LEARNERS[name](**QUICK.get(name, {})),
        nonce_test(ITEMS[1], sample.alphabet, frames_of(sample)).sentences,
    )
    training, unseen = learner._speech_of([sample, text])
    (word_ends,) = learner.fit(sample, np.random.default_rng(0))[TRAINED]([unseen])
    assert np.array_equal(word_ends, learner.segment(training, unseen, np.random.default_rng(0)).word_ends)


@pytest.mark.parametrize("grammar", ["U-X-T-X-Phon", "phonotactic"])
def test_what_a_chain_has_learnt_parses_as_its_seating_does(grammar, sample):
    learner, rng = LEARNERS["adaptor"](grammar=grammar, iterations=5), np.random.default_rng(0)
    data = learner.prepare(sample.speech(), sample.take(np.arange(0, 300, 3)).speech())
    state = learner.init(data, rng)
    for iteration in range(5):
        state = learner.step(data, state, iteration, rng)
    rebuilt = _seating_of(learnt_of(state.seating, data.problem.compiled.grammar, state.stream), data.problem)
    assert np.array_equal(rebuilt.dishes, state.seating.dishes)
    assert np.allclose(rebuilt.dish_weights, state.seating.dish_weights)
    shares = []
    for seating in (state.seating, rebuilt):
        parser, ends = Parser(data.problem, seating, state.stream), np.zeros((200, len(data.speech.phones)), bool)
        for row in ends:
            parser.mark_fresh_parses(np.arange(300, 400), row)
        shares.append(ends.mean(axis=0))
    assert shares[0].sum() > 50
    assert np.abs(shares[0] - shares[1]).max() < 0.25  # five standard errors


def test_an_item_that_is_added_later_gets_the_same_value(tmp_path):
    learners = [{"name": name, **QUICK.get(name, {})} for name in ("adaptor", "dpseg", "jpsd", "random")]
    spec = {"name": "n", "data": {"corpus": "nursery", "sizes": [200], "replicates": 1}, "learners": learners}
    query = "SELECT learner, item, value FROM scores WHERE metric = 'nonce' ORDER BY ALL"
    sweeps.run(spec | {"items": {"z": "-z"}}, store=tmp_path / "later", inline=True)
    spec |= {"items": {"z": "-z", "ing": "-ɪŋ"}, "expect": {"metric": ["score", "nonce"]}}
    later, at_once = (sweeps.run(spec, store=tmp_path / name, inline=True) for name in ("later", "at once"))
    assert later.sql(query).fetchall() == at_once.sql(query).fetchall()
    assert later.sql("SELECT count(value) FROM scores WHERE metric = 'nonce'").fetchall() == [(8,)]
    assert later.sql("SELECT count(*) FROM segmentations").fetchall() == [(800,)]
