"""The trials of a plan, as arrays: every step of every model, on every sample."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.sampler import runs_in_steps
from storage.corpora.sampling import history_keys
from storage.keys import BLANK, combine, concatenated, key_of, keys_of, run_starts
from sweeps.models.model import Model, Stage
from sweeps.plan.checks import costs_of
from sweeps.plan.panels import Panel

NO_STEP = -1
NO_PASS = 0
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
        self.hear_in_order = np.array([model.hears_in_order for model in self.models])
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
            heard = heard_keys(_way_of_hearing(model)) if front_end == NO_STEP else keys[front_end]
            by_seed = _seeded(model.stages[-1], model.stages[-1].key, self.seeds)
            for panel in self.panels:
                panel.part_of(origins[step])[:] = combine(panel.part_of(heard), by_seed[:, None])
                if choose_keys:
                    own = [*model.codes, *panel.variant.codes]
                    chosen = choose_keys(own, panel.part_of(origins[step]).ravel())
                    panel.part_of(keys[step])[:] = chosen.reshape(panel.shape)
        return replace(self, origins=origins, keys=keys)

    def _heard_keys(self, way: tuple[tuple[str, ...], bool], samples: Array | None = None) -> Array:
        """The keys of these samples, or of all, as a first learner hears them."""
        ignored, in_order = way
        records = self.samples if samples is None else self.samples[samples]
        keys = combine(records["key"], history_keys(records)) if in_order else records["key"]
        if not self.hearings[ignored].any():
            return keys
        hearings = self.hearings[ignored][self.draws_at(np.arange(len(keys)) if samples is None else samples)]
        return np.where(hearings == AS_READ, keys, combine(keys, hearings))

    def heard_sample_count(self) -> int:
        keys = concatenated(self._heard_keys((ignored, False)) for ignored in self.hearings)
        return int(run_starts(np.sort(keys)).sum())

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
        if front_end != NO_STEP:
            heard = self.streams(front_end, samples)
        elif self.steps.hear_in_order[step]:
            heard = history_keys(self.samples[samples])
        else:
            heard = self.samples["key"][samples]
        return self._with_stream_key(heard, step, samples)

    def chain_keys(self, step: int, samples: Array) -> Array:
        """Returns the shape (trials, chains). Trials that differ only in their number of chains share the first."""
        front_end, stage = self.steps.front_ends[step], self.steps.models[step].stages[-1]
        way = _way_of_hearing(self.steps.models[step])
        heard = self._heard_keys(way, samples) if front_end == NO_STEP else self.keys[front_end, samples]
        return combine(self._with_stream_key(heard, step, samples)[:, None], np.arange(stage.chain_count or 1))

    def pass_keys(self, steps: Array, samples: Array) -> Array:
        """Trials with one key are stops on one pass over a growing sample. Those that cannot be have NO_PASS."""
        keys = np.full(len(steps), NO_PASS, np.uint64)
        (in_order,) = np.nonzero(self.steps.hear_in_order[steps])
        # A user's transform is applied to each generated sample afresh, and may do anything with its start.
        can_grow = np.array([panel.population.count is not None or not panel.variant.codes for panel in self.panels])
        for step, chosen in by_step(steps[in_order]):
            model, chosen = self.steps.models[step], in_order[chosen]
            if len(model.stages) == 1 and runs_in_steps(model.learner):
                draws = self.draws_at(samples[chosen])
                passes = combine(self.streams(step, samples[chosen]), self.hearings[model.learner._ignored_keys][draws])
                keys[chosen] = np.where(can_grow[draws // len(self.seeds)], passes, NO_PASS)
        return keys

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


def by_step(steps: Array) -> Iterator[tuple[int, Array]]:
    """Each step that is among these, with its positions."""
    order = np.argsort(steps, kind="stable")
    for positions in np.split(order, np.flatnonzero(run_starts(steps[order])))[1:]:
        yield int(steps[positions[0]]), positions


def _way_of_hearing(model: Model) -> tuple[tuple[str, ...], bool]:
    """The keys of [data] that it ignores, and whether it hears in order."""
    return model.learners[0]._ignored_keys, model.hears_in_order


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
