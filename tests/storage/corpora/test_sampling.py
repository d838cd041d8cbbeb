from pathlib import Path

import numpy as np
import pytest

from storage.corpora.catalogue import load_corpus
from storage.corpora.population import Population
from storage.corpora.reading import Reading
from storage.corpora.sampling import Sample, as_samples, samples_of, sizes_of
from storage.keys import key_of

SCHEMES = ("shuffled", "contiguous", "nested")


@pytest.fixture(scope="module")
def corpus():
    return load_corpus("nursery", Path(), Reading())


def draws(corpus, scheme, sizes, replicates=4, seed=1):
    (records,) = samples_of(
        Population.of(corpus), scheme, np.array([seed]), sizes_of(corpus, len(corpus.data), None, sizes), replicates
    )
    assert records["key"].tolist() == list(map(key_of, as_samples(records)))
    drawn = [sample.draw(corpus.data).positions.tolist() for sample in as_samples(records)]
    return dict(zip(records[["size", "replicate"]].tolist(), drawn, strict=True))


@pytest.mark.parametrize("scheme", ["shuffled", "contiguous"])
def test_replicates_are_disjoint_and_as_many_as_fit(corpus, scheme):
    drawn = list(draws(corpus, scheme, [5_000]).values())
    assert len(drawn) == 3
    assert len(set().union(*drawn)) == 15_000
    assert all((np.diff(positions) == 1).all() == (scheme == "contiguous") for positions in drawn)


def test_nested_samples_grow(corpus):
    drawn = draws(corpus, "nested", [10, 10_000])
    assert all(set(drawn[10, k]) < set(drawn[10_000, k]) for k in range(4))
    assert drawn[10, 0] != drawn[10, 1]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_replicate_keeps_order_and_depends_on_nothing_but_the_seed(corpus, scheme):
    few, many = draws(corpus, scheme, [50], 2), draws(corpus, scheme, [20, 50, 300], 9)
    assert all(many[place] == positions == sorted(positions) for place, positions in few.items())
    assert few != draws(corpus, scheme, [50], 2, seed=2)


def test_the_whole_corpus_is_one_sample(corpus):
    whole = sizes_of(corpus, len(corpus.data), None, [len(corpus.data)])
    samples = [samples_of(Population.of(corpus), scheme, np.array([1, 2]), whole, 9).ravel() for scheme in SCHEMES]
    assert len(set(as_samples(np.concatenate(samples)))) == len(set(np.concatenate(samples)["key"])) == 1


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_part_of_the_corpus_is_equally_likely(corpus, scheme):
    firsts = [draws(corpus, scheme, [1], 1, seed)[1, 0][0] for seed in range(400)]
    counts = np.bincount(np.array(firsts) * 4 // len(corpus.data))
    assert np.abs(counts - 100).max() < 4 * np.sqrt(400 * 0.25 * 0.75)


@pytest.mark.parametrize("sample", [Sample(0, 1, 7, 300), Sample(0, None, 16_383, 1), Sample(0, None, 0, 16_384)])
def test_a_draw_equals_the_slow_twin(corpus, sample):
    drawn = sample.draw(corpus.data)
    assert key_of(drawn) == key_of(corpus.data.take(drawn.positions))
