"""What a plan needs that the store lacks, and what that will cost."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.data.ragged import Array
from storage.keys import concatenated, is_among, key_of, positions_among, run_starts
from storage.store.reader import Store, is_fit
from storage.store.schemas import CHAINS_TABLE, KEY, WHOLE_SAMPLE
from sweeps.plan.plan import Plan
from sweeps.plan.series import Series
from sweeps.plan.trials import NO_PASS, by_step

SECONDS_PER_MEASUREMENT = 0.00002
LEAST_EVIDENCE_SECONDS = 20  # below this, stored times are mostly compilation
_BYTES_AT_ONCE = 1 << 22
_FIT = 1  # the bit of the fit, in a trial's first byte


class Unanalysed(NamedTuple):
    series: Series
    is_due: Array  # (seeds, points)


class Work(NamedTuple):
    """Trials with something left to do."""

    rows: Array
    needs_fit: Array
    runs_fit: Array  # also where the fit is stored, but its items cannot be measured on what is stored
    item_counts: Array  # still to measure, with the fit as one
    seconds: Array

    def take(self, chosen: Array | slice) -> "Work":
        return Work(*(column[chosen] for column in self))


class Backlog:
    """A trial has a row of bits: one for its fit, and then one for each item. The store is read a file at a time."""

    def __init__(self, plan: Plan, store: Store, sweep_key: str) -> None:
        """A failure stands only for the sweep with the key that it names."""
        self._plan, self._store, self._trials = plan, store, plan.trials
        self._items = np.array([WHOLE_SAMPLE, *plan.items], np.uint64)
        self._wanted, self._kinds = _wanted_steps(plan, self._items)
        count = len(self._trials)
        # Zeros take no memory until something is stored in their part of the array.
        self._succeeded, self._failed, self._given_up = np.zeros((3, count, self._wanted.shape[1]), np.uint8)
        self._is_tried, self._has_failed = np.zeros((2, count), bool)
        for file in store.manifest.files("outcomes"):
            self._take_in(store.read_file(file, ["trial", "item", "error", "failed_for"]), sweep_key)

        self.is_fitted, self.is_done, self.is_given_up, self._is_settled = np.zeros((4, count), bool)
        for rows in self._in_parts(np.flatnonzero(self._is_tried)):
            lacking = self._lacking(rows)
            self.is_fitted[rows], self.is_done[rows] = lacking[:, 0] & _FIT == 0, ~lacking.any(axis=1)
        self._is_settled |= self.is_done
        for rows in self._in_parts(np.flatnonzero(self._has_failed & ~self.is_done)):
            self.is_given_up[rows] = ~self._due(rows, retry_failed=False).any(axis=1)
            self._is_settled[rows] = self.is_fitted[rows] & ~(self._lacking(rows) & ~self._failed[rows]).any(axis=1)

    def _take_in(self, outcomes: pa.Table, sweep_key: str) -> None:
        trials = outcomes["trial"].to_numpy()
        is_start = run_starts(trials)
        rows = positions_among(self._trials.distinct.keys, trials[is_start])[np.cumsum(is_start) - 1]
        columns = pc.index_in(outcomes["item"], pa.array(self._items)).fill_null(-1).to_numpy()
        is_ours = (rows >= 0) & (columns >= 0)
        is_failure = is_ours & outcomes["error"].is_valid().to_numpy()
        self._is_tried[rows[is_ours]] = True
        _set_bits(self._succeeded, rows, columns, is_ours & ~is_failure)
        if is_failure.any():
            stands = pc.equal(outcomes["failed_for"], sweep_key).fill_null(False).to_numpy()
            self._has_failed[rows[is_failure]] = True
            _set_bits(self._failed, rows, columns, is_failure)
            _set_bits(self._given_up, rows, columns, is_failure & stands)

    def _in_parts(self, rows: Array) -> list[Array]:
        return np.array_split(rows, 1 + len(rows) * self._wanted.shape[1] // _BYTES_AT_ONCE)

    def _lacking(self, rows: Array) -> Array:
        return self._wanted[self._kinds[rows]] & ~self._succeeded[rows]

    def _due(self, rows: Array, retry_failed: bool) -> Array:
        lacking = self._lacking(rows)
        if retry_failed:
            return lacking
        given_up = lacking & self._given_up[rows]
        lacking[given_up[:, 0] & _FIT > 0] = 0  # without a fit, no item can be measured
        return lacking & ~given_up

    def _keys_of(self, bits: Array) -> Array:
        return self._items[np.unpackbits(bits, count=len(self._items), bitorder="little").view(bool)]

    def items_due(self, rows: Array, retry_failed: bool) -> list[list[int]]:
        """The items that each trial lacks, with WHOLE_SAMPLE if it lacks its fit. Equal lists are one object."""
        due = self._due(rows, retry_failed)
        _, examples, kinds = np.unique(due.view(f"V{due.shape[1]}").ravel(), return_index=True, return_inverse=True)
        lists = [self._keys_of(due[example]).tolist() for example in examples]
        return [lists[kind] for kind in kinds.tolist()]

    def work(self, retry_failed: bool) -> Work:
        rows = np.flatnonzero(~self.is_done if retry_failed else ~self.is_done & ~self.is_given_up).astype(np.int32)
        counts = np.concatenate(
            [
                np.bitwise_count(self._due(part, retry_failed)).sum(axis=1, dtype=np.int16)
                for part in self._in_parts(rows)
            ]
        )
        needs_fit = ~self.is_fitted[rows]
        fits_again = np.array([model.learner._measures_fresh_fits for model in self._trials.steps.models])
        runs_fit = needs_fit | fits_again[self._trials.locate(rows)[0]] if fits_again.any() else needs_fit
        seconds = np.concatenate([self._seconds_to_fit(part) for part in self._in_parts(rows)])
        seconds *= runs_fit
        if self._trials.steps.hear_in_order.any():
            seconds[runs_fit] = self._beyond_earlier_stops(rows[runs_fit], seconds[runs_fit])
        return Work(rows, needs_fit, runs_fit, counts, seconds + SECONDS_PER_MEASUREMENT * counts)

    def _beyond_earlier_stops(self, rows: Array, seconds: Array) -> Array:
        """A trial that takes on the pass of a smaller one costs only the difference."""
        passes = self._trials.pass_keys(*self._trials.locate(rows))
        order = np.lexsort((seconds, passes))
        (later,) = np.nonzero(~run_starts(passes[order]) & (passes[order] != NO_PASS))
        seconds[order[later]] -= seconds[order[later - 1]]
        return seconds

    def _seconds_to_fit(self, rows: Array) -> Array:
        if not len(rows):
            return np.empty(0)
        steps, samples = self._trials.locate(rows)
        seconds = self._trials.costs_at(steps, samples)[:, 0] * self._paces[steps]
        if len(self._stored_chains):
            for step, chosen in by_step(steps):
                if self._trials.steps.models[step].stages[-1].chain_count:
                    keys = self._trials.chain_keys(step, samples[chosen])
                    is_lacking = ~is_among(keys.ravel(), self._stored_chains).reshape(keys.shape)
                    seconds[chosen] *= is_lacking.mean(axis=1)
        return seconds

    @cached_property
    def _stored_chains(self) -> Array:
        files = self._store.manifest.files(CHAINS_TABLE)
        return np.unique(concatenated(self._store.keys_in(file, "chain") for file in files))

    @cached_property
    def _paces(self) -> Array:
        """For each step: the seconds that its learner has taken in this store, for each second that it expected."""
        taken: dict[str, float] = defaultdict(float)
        expected: dict[str, float] = defaultdict(float)
        for file in self._store.manifest.files("outcomes"):
            outcomes = self._store.read_file(file, ["item", "error", "learner", "seconds", "estimate"])
            fits = outcomes.filter(is_fit(outcomes))
            for learner in pc.unique(fits["learner"]).to_pylist():
                own = fits.filter(pc.equal(fits["learner"], learner))
                taken[learner] += pc.sum(own["seconds"]).as_py() or 0
                expected[learner] += pc.sum(own["estimate"]).as_py() or 0
        paces = {
            learner: seconds / expected[learner]
            for learner, seconds in taken.items()
            if seconds > LEAST_EVIDENCE_SECONDS and expected[learner] > 0
        }
        return np.array([paces.get(model.learner.name, 1.0) for model in self._trials.steps.models])

    @cached_property
    def plan(self) -> Plan:
        """The plan with each fit setting's failed items noted, so that its other items can be analysed."""
        is_flawed = self._has_failed & self.is_fitted & ~self.is_done
        if not is_flawed.any():
            return self._plan
        everyone = []
        for series in self._plan.series:
            failed_items = {}
            for seed in np.flatnonzero(is_flawed[series.trial_rows].any(axis=1)).tolist():
                rows = series.trial_rows[seed][is_flawed[series.trial_rows[seed]]]
                if len(items := self._keys_of(np.bitwise_or.reduce(self._lacking(rows) & self._failed[rows]))):
                    failed_items[seed] = tuple(sorted(items.tolist()))
            everyone.append(replace(series, failed_items=failed_items) if failed_items else series)
        return replace(self._plan, series=everyone)

    def unanalysed(self, complete_only: bool = True) -> Iterator[Unanalysed]:
        """The settings that have no stored analysis."""
        if not self._plan.items:
            return
        everyone = [series for series in self.plan.series if series.metric and series.criteria.labels]
        keys = concatenated(series.analysis_keys().ravel() for series in everyone)
        stored = pa.chunked_array(self._store.read("analyses", ["analysis"])["analysis"], KEY)
        lacking = np.flatnonzero(~pc.is_in(pa.array(keys), stored).to_numpy(zero_copy_only=False))
        if not len(lacking):
            return
        is_new, start = np.zeros(len(keys), bool), 0
        is_new[lacking[np.unique(keys[lacking], return_index=True)[1]]] = True  # seeds share that of a whole corpus
        for series in everyone:
            seeds, points = series.panel.shape[0], len(series.weights)
            is_due, start = is_new[start : start + seeds * points].reshape(seeds, points), start + seeds * points
            if complete_only:
                is_due &= self._is_settled[series.trial_rows].all(axis=1, keepdims=True)
            if is_due.any():
                yield Unanalysed(series, is_due)


def _wanted_steps(plan: Plan, items: Array) -> tuple[Array, Array]:
    """The distinct rows of bits that are wanted, and which of them each trial has. A front end has the first.

    Two corpora with the same data share their trials, and then the items of both are wanted.
    """
    trials = plan.trials
    if len(set(plan.item_sets.values())) == 1:
        wanted = [items == WHOLE_SAMPLE, np.ones(len(items), bool)]
        return np.packbits(wanted, 1, "little"), trials.distinct.is_measured.view(np.uint8)
    numbers, kinds = {frozenset([WHOLE_SAMPLE]): 0}, np.zeros(len(trials), np.int32)
    for panel in trials.panels:
        rows = [panel.part_of(trials.distinct.rows[step]) for step in np.flatnonzero(trials.steps.is_measured)]
        before, which = np.unique(kinds[rows].ravel(), return_inverse=True)
        sets, own = list(numbers), panel.variant.table.item_keys.values()
        after = np.array([numbers.setdefault(sets[kind].union(own), len(numbers)) for kind in before])
        kinds[np.ravel(rows)] = after[which]
    return np.packbits([np.isin(items, np.array(list(each), np.uint64)) for each in numbers], 1, "little"), kinds


def _set_bits(bits: Array, rows: Array, columns: Array, is_set: Array) -> None:
    rows, columns = rows[is_set], columns[is_set]
    places = rows.astype(np.int64) * bits.shape[1] + (columns >> 3)
    if len(starts := np.flatnonzero(run_starts(places))):
        masks = np.bitwise_or.reduceat((1 << (columns & 7)).astype(np.uint8), starts)
        np.bitwise_or.at(bits.reshape(-1), places[starts], masks)


def sweep_key(plan: Plan) -> str:
    """What a lasting failure is tied to. Any other sweep, or this one after an edit, tries the trial again."""
    return f"{key_of(plan.spec.name, plan.key):016x}"
