"""The samples of a plan, by variant of the input and scheme."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from learners.data.ragged import Array
from learners.errors import InputError
from storage.corpora.corpus import Corpus
from storage.corpora.population import Population
from storage.corpora.sampling import CHRONOLOGICAL, Size, replicate_count, sizes_of
from storage.keys import key_of
from sweeps.spec.inputs.variants import Variant
from sweeps.validation import located


@dataclass(frozen=True, eq=False)
class Panel:
    """The samples of one variant under one scheme: a row for each seed, a column for each replicate of each size."""

    variant: Variant
    scheme: str
    population: Population
    sizes: list[Size]
    first: int  # among all samples of the plan
    shape: tuple[int, int]

    @property
    def corpus(self) -> Corpus:
        return self.variant.corpus

    def part_of(self, by_sample: Array) -> Array:
        """This panel's part of an array that has something for every sample of the plan."""
        return by_sample[self.first : self.first + self.shape[0] * self.shape[1]].reshape(self.shape)


def panels_of(variants: Sequence[Variant], seed_count: int) -> list[Panel]:
    """Each once, since several [[data]] may overlap."""
    panels: dict[int, Panel] = {}
    populations: dict[tuple[Corpus, float, bool], Population] = {}
    first = 0
    for variant in variants:
        corpus, data = variant.corpus, variant.table.data
        for scheme in data.scheme:
            with located(variant.table.place):
                if (source := (corpus, variant.values["held_out"], scheme == CHRONOLOGICAL)) not in populations:
                    populations[source] = Population.of(*source)
                population = populations[source]
                sizes = sizes_of(corpus, population.count, data.fractions, data.sizes)
            width = sum(replicate_count(population, scheme, size.size, data.replicates) for size in sizes)
            panel = Panel(variant, scheme, population, sizes, first, (seed_count, width))
            earlier = panels.setdefault(key_of(corpus.name, corpus.talkers, scheme, variant.keyed_values), panel)
            if earlier is panel:
                first += seed_count * width
            elif _contents(earlier) != _contents(panel):
                raise InputError(
                    f'{earlier.variant.table.place} and {variant.table.place} have one setting of "{corpus.name}" with '
                    "different sizes, replicates, rules or onsets. Make them agree, or give each a name of its own."
                )
    return list(panels.values())


def _contents(panel: Panel) -> tuple:
    return panel.population.key, panel.sizes, panel.shape, [stage.key for stage in panel.variant.transforms_for()]


def ageless_count(panel: Panel) -> int:
    """The utterances that a chronological panel leaves out."""
    return int(np.isnan(panel.corpus.months()).sum()) if panel.scheme == CHRONOLOGICAL else 0
