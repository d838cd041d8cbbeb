"""The trials of a plan, as arrays: every step of every model, on every sample."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from storage.keys import BLANK, combine, concatenated, key_of, keys_of, run_starts
from sweeps.models.model import Model, Stage
from sweeps.plan.checks import costs_of
from sweeps.plan.panels import Panel

NO_STEP = -1
AS_READ = 0  # in place of the key of a list of transforms: it is empty

KeyChooser = Callable[[Collection[str], Array], Array]
"""From the names of the user's own learners and transforms in some trials, and their origins, their keys."""


class Steps:
    """The distinct models that are fitted, those of front ends included. A front end comes before what it serves."""

    def __init__(self, measured: Iterable[Model]) -> None:
        self.models: list[Model] = []
        self.front_ends: list[int] = []  # the step before each, or NO_STEP
        self._numbers: dict[tuple[int, ...], int] = {}
        last_steps = [self.of(model)[-1] for model in measured]
        self.is_measured = np.isin(np.arange(len(self.models)), last_steps)
        self.depths = np.array([len(model.stages) - 1 for model in self.models])

    def of(self, model: Model) -> list[int]:
        """The numbers of a model's steps, in order."""
        numbers: list[int] = []
        for step in model.steps:
            number = self._numbers.setdefault(tuple(stage.key for stage in step.stages), len(self.models))
            if number == len(self.models):
                self.models.append(step)
                self.front_ends.append(numbers[-1] if numbers else NO_STEP)
            numbers.append(number)
        return numbers


class Distinct(NamedTuple):
    """Seeds and schemes may share a trial. Each distinct one has a row, in the order of the keys."""

    keys: Array  # (rows,)
    places: Array  # (rows,) the first place that has it, in the flattened matrices
    rows: Array  # (steps, samples)
    is_measured: Array  # (rows,)


@dataclass(frozen=True, eq=False)
class Trials:
    """Each matrix has the shape (steps, samples). They are one and the same unless something sets them apart."""

    steps: Steps
    panels: list[Panel]
    seeds: Array
    samples: Array  # SAMPLE records
    costs: Array  # (steps, sizes of all panels, 2): seconds and bytes
    hearings: dict[tuple[str, ...], Array]  # by what a first learner ignores: the key of each draw's transforms
    origins: Array  # the keys that they have unless a file that their learner reads has changed
    keys: Array  # under which they are stored

    @classmethod
    def of(cls, steps: Steps, panels: list[Panel], seeds: Array, samples: Array) -> "Trials":
        ladders = [
            (panel.corpus, tuple(size.size for size in panel.sizes), panel.population.held_out_count)
            for panel in panels
        ]
        costs = []
        for model in steps.models:
            by_ladder = {ladder: costs_of(model.stages[-1], *ladder) for ladder in dict.fromkeys(ladders)}
            costs.append(np.array([cost for ladder in ladders for cost in by_ladder[ladder]]))
        firsts = {model.learners[0]._ignored_keys: model.learners[0] for model in steps.models}
        hearings = {
            ignored: np.array([_hearing_keys(panel.variant.transforms_for(learner), seeds) for panel in panels]).ravel()
            for ignored, learner in firsts.items()
        }
        return cls(steps, panels, seeds, samples, np.array(costs), hearings, np.empty(0), np.empty(0)).with_keys(None)

    def with_keys(self, choose_keys: KeyChooser | None) -> "Trials":
        origins = np.empty((len(self.steps.models), len(self.samples)), np.uint64)
        keys = np.empty_like(origins) if choose_keys else origins
        heard_keys = cache(self._heard_keys)
        for step, (model, front_end) in enumerate(zip(self.steps.models, self.steps.front_ends, strict=True)):
            heard = heard_keys(model.learners[0]._ignored_keys) if front_end == NO_STEP else keys[front_end]
            by_seed = _seeded(model.stages[-1], model.stages[-1].key, self.seeds)
            for panel in self.panels:
                panel.part_of(origins[step])[:] = combine(panel.part_of(heard), by_seed[:, None])
                if choose_keys:
                    own = [*model.codes, *panel.variant.codes]
                    chosen = choose_keys(own, panel.part_of(origins[step]).ravel())
                    panel.part_of(keys[step])[:] = chosen.reshape(panel.shape)
        return replace(self, origins=origins, keys=keys)

    def _heard_keys(self, ignored: tuple[str, ...], samples: Array | None = None) -> Array:
        """The keys of these samples, or of all, after the transforms that a first learner does not ignore."""
        keys = self.samples["key"] if samples is None else self.samples["key"][samples]
        if not self.hearings[ignored].any():
            return keys
        hearings = self.hearings[ignored][self.draws_at(np.arange(len(keys)) if samples is None else samples)]
        return np.where(hearings == AS_READ, keys, combine(keys, hearings))

    def heard_sample_count(self) -> int:
        return int(run_starts(np.sort(concatenated(map(self._heard_keys, self.hearings)))).sum())

    @cached_property
    def distinct(self) -> Distinct:
        order = np.argsort(self.keys.ravel()).astype(np.int32)
        ordered = self.keys.ravel()[order]
        is_first = run_starts(ordered)
        rows = np.empty(self.keys.shape, np.int32)
        rows.ravel()[order] = np.cumsum(is_first, dtype=np.int32) - 1
        places = np.minimum.reduceat(order, np.flatnonzero(is_first))
        return Distinct(ordered[is_first], places, rows, self.steps.is_measured[places // len(self.samples)])

    def __len__(self) -> int:
        return len(self.distinct.keys)

    def locate(self, rows: Array) -> tuple[Array, Array]:
        """The step and the sample of each of these trials."""
        return np.divmod(self.distinct.places[rows], len(self.samples))

    def costs_at(self, steps: Array, samples: Array) -> Array:
        """Returns the shape (trials, 2)."""
        return self.costs[steps, self._sizes_by_sample[samples]]

    def streams(self, step: int, samples: Array) -> Array:
        """The seeds of these trials' random numbers, which no transform and no change to a user's file redraws."""
        front_end = self.steps.front_ends[step]
        heard = self.samples["key"][samples] if front_end == NO_STEP else self.streams(front_end, samples)
        return self._with_stream_key(heard, step, samples)

    def chain_keys(self, step: int, samples: Array) -> Array:
        """Returns the shape (trials, chains). Trials that differ only in their number of chains share the first."""
        front_end, stage = self.steps.front_ends[step], self.steps.models[step].stages[-1]
        ignored = stage.learner._ignored_keys
        heard = self._heard_keys(ignored, samples) if front_end == NO_STEP else self.keys[front_end, samples]
        return combine(self._with_stream_key(heard, step, samples)[:, None], np.arange(stage.chain_count or 1))

    def _with_stream_key(self, heard: Array, step: int, samples: Array) -> Array:
        stage = self.steps.models[step].stages[-1]
        seeds, which = np.unique(self.draws_at(samples) % len(self.seeds), return_inverse=True)
        return combine(heard, _seeded(stage, stage.stream_key, self.seeds[seeds])[which])

    def draws_at(self, samples: Array) -> Array:
        """Numbers the rows of all panels straight through, and gives that of each sample."""
        firsts, widths = np.array([(panel.first, panel.shape[1]) for panel in self.panels], np.int32).T
        panels = np.searchsorted(firsts, samples, side="right").astype(np.int32) - 1
        return panels * len(self.seeds) + (samples - firsts[panels]) // widths[panels]

    @cached_property
    def _sizes_by_sample(self) -> Array:
        positions, first = np.empty(len(self.samples), np.int32), 0
        for panel in self.panels:
            sizes = [size.size for size in panel.sizes]
            panel.part_of(positions)[:] = first + np.searchsorted(sizes, panel.part_of(self.samples)[0]["size"])
            first += len(sizes)
        return positions


def _hearing_keys(transforms: Sequence[Stage], seeds: Array) -> Array:
    """A key for each seed, which counts only if a transform is stochastic."""
    keys = [stage.key for stage in transforms]
    if any(stage.learner.stochastic for stage in transforms):
        return keys_of([keys, BLANK], seeds)
    return np.full(len(seeds), key_of(keys) if keys else AS_READ, np.uint64)


def _seeded(stage: Stage, key: int, seeds: Array) -> Array:
    """The key with each seed, which counts only for a stochastic learner."""
    return (
        keys_of([key, BLANK], seeds) if stage.learner.stochastic else np.full(len(seeds), key_of(key, None), np.uint64)
    )
