"""Turns rows of the plan into units, in a good order and only as many at a time as are about to be sent."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from learners.data.ragged import Array
from learners.sampler import runs_in_steps
from storage.checkpoints import Checkpoint
from storage.corpora.sampling import as_samples
from storage.store.reader import Store
from sweeps.engine.feed.stored_fits import FitReader
from sweeps.engine.worker.trials import Recipe, Unit
from sweeps.models.model import Stage
from sweeps.plan.backlog import Backlog, Work
from sweeps.plan.trials import NO_PASS, NO_STEP, by_step

LONG_SECONDS = 0.1
UNITS_AT_ONCE = 4_096


class Units:
    def __init__(self, backlog: Backlog, store: Store, retry_failed: bool) -> None:
        self._backlog, self._retry_failed, self._trials = backlog, retry_failed, backlog.plan.trials
        self._fits = FitReader(store, self._trials.distinct.keys)
        self._recipes, self._transforms = cache(self._recipes_of), cache(self._transforms_of)

    def is_ready(self, work: Work) -> Array:
        """Whether each trial has the fits of all its front ends."""
        is_ready = np.ones(len(work.rows), bool)
        for rows, served in self._front_ends(work.rows):
            is_ready[served] &= self._backlog.is_fitted[rows]
        return is_ready

    def _front_ends(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """The rows of the front ends of these trials, nearest first, each time with the positions of those served."""
        steps, samples = self._trials.locate(rows)
        front_ends, served = np.array(self._trials.steps.front_ends, np.int32), np.arange(len(rows), dtype=np.int32)
        while (has_one := front_ends[steps] != NO_STEP).any():
            steps, samples, served = front_ends[steps[has_one]], samples[has_one], served[has_one]
            yield self._trials.distinct.rows[steps, samples], served

    def in_order(self, work: Work) -> Iterator[Unit]:
        """Those that read stored fits follow the store's order, so that it is gone through once."""
        order = self._order(work)
        for start in range(0, len(order), UNITS_AT_ONCE):
            part = work.take(order[start : start + UNITS_AT_ONCE])
            front_ends: list[list[int]] = [[] for _ in part.rows]
            for rows, served in self._front_ends(part.rows):
                for position, key in zip(served.tolist(), self._trials.distinct.keys[rows].tolist(), strict=True):
                    front_ends[position].insert(0, key)
            for unit, keys, runs_fit in zip(self.bare(part), front_ends, part.runs_fit.tolist(), strict=True):
                if keys:
                    unit = unit._replace(front_end_fits=[self._fits.tables(key) for key in keys])
                yield unit if runs_fit else unit._replace(stored_fit=self._fits.tables(unit.key))

    def _order(self, work: Work) -> Array:
        """Long tasks come first. Short ones go by seed and by shuffle, since a worker keeps its last permutations."""
        trials = self._trials
        steps, samples = trials.locate(work.rows)
        chains = np.array([model.stages[-1].chain_count or 1 for model in trials.steps.models], np.float32)
        seconds = np.where(work.runs_fit, trials.costs_at(steps, samples)[:, 0] / chains[steps], 0).astype(np.float32)
        seconds[work.seconds < LONG_SECONDS] = 0
        shuffles = trials.samples["shuffle"][samples].astype(np.uint32)
        keys = [steps, samples, shuffles, trials.draws_at(samples), -seconds]  # the last counts most
        read = np.where(work.runs_fit, -1, work.rows)
        for rows, served in self._front_ends(work.rows):
            read[served] = rows
        if (reads := read >= 0).any():
            read[reads] = self._fits.positions(trials.distinct.keys[read[reads]])
            keys.append(read)
        order = np.lexsort(keys).astype(np.int32)
        return self._with_passes_together(work, order) if trials.steps.hear_in_order.any() else order

    def _with_passes_together(self, work: Work, order: Array) -> Array:
        """The trials of one pass go in a row by rising size, where the first of them stood."""
        steps, samples = self._trials.locate(work.rows[order])
        passes = self._pass_keys(work.take(order), steps, samples)
        _, firsts, which = np.unique(passes, return_index=True, return_inverse=True)
        positions = np.where(passes == NO_PASS, np.arange(len(order)), firsts[which])
        return order[np.lexsort((self._trials.samples["size"][samples], positions))]

    def _pass_keys(self, work: Work, steps: Array, samples: Array) -> Array:
        return np.where(work.runs_fit, self._trials.pass_keys(steps, samples), NO_PASS)

    def bare(self, work: Work) -> list[Unit]:
        """The units without the stored fits that they read."""
        trials = self._trials
        steps, samples = trials.locate(work.rows)
        streams = np.empty(len(steps), np.uint64)
        chains: dict[int, list[int]] = {}
        for step, chosen in by_step(steps):
            streams[chosen] = trials.streams(step, samples[chosen])
            if runs_in_steps(trials.steps.models[step].learner):
                chosen = chosen[work.runs_fit[chosen]]
                chains |= dict(zip(chosen.tolist(), trials.chain_keys(step, samples[chosen]).tolist(), strict=True))
        panels, seeds = np.divmod(trials.draws_at(samples), len(trials.seeds))
        units = list(
            map(
                Unit,
                trials.keys[steps, samples].tolist(),
                trials.origins[steps, samples].tolist(),
                streams.tolist(),
                as_samples(trials.samples[samples], trials.steps.hear_in_order[steps]),
                trials.seeds[seeds].tolist(),
                map(self._transforms, steps.tolist(), panels.tolist()),
                map(self._recipes, steps.tolist()),
                trials.costs_at(steps, samples)[:, 0].tolist(),
                work.seconds.tolist(),
                self._backlog.items_due(work.rows, self._retry_failed),
                trials.steps.hear_in_order[steps].tolist(),
                self._pass_keys(work, steps, samples).tolist(),
            )
        )
        for position, keys in chains.items():
            units[position] = units[position]._replace(chains=list(map(Checkpoint, keys, range(len(keys)))))
        return units

    def _recipes_of(self, step: int) -> tuple[Recipe, ...]:
        return tuple(map(recipe_of, self._trials.steps.models[step].stages))

    def _transforms_of(self, step: int, panel: int) -> tuple[int, ...]:
        first_learner = self._trials.steps.models[step].learners[0]
        return tuple(stage.key for stage in self._trials.panels[panel].variant.transforms_for(first_learner))


def recipe_of(stage: Stage) -> Recipe:
    return Recipe(stage.learner.name, stage.arguments, stage.timeout)
