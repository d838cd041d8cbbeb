"""What a plan needs that the store lacks, and what that will cost."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.data.ragged import Array
from storage.keys import combine, concatenated, key_of
from storage.store.reader import Store, is_fit, pairs_in
from storage.store.schemas import WHOLE_SAMPLE
from sweeps.plan.plan import FitSetting, Plan, Trial

SECONDS_PER_MEASUREMENT = 0.001
LEAST_EVIDENCE_SECONDS = 20  # below this, stored times are mostly compilation


class Backlog:
    """Its matrices have a row for each trial, and a column for the fit and then for each item."""

    def __init__(self, plan: Plan, store: Store, sweep_key: str) -> None:
        """A failure stands only for the sweep with the key that it names."""
        self._plan, self._store = plan, store
        self.trials = list(plan.trials.values())
        self._keys = np.fromiter(plan.trials, np.uint64, len(plan.trials))
        self._items = np.array([WHOLE_SAMPLE, *plan.items], np.uint64)
        self._outcomes = store.read(
            "outcomes", ["trial", "item", "error", "learner", "seconds", "estimate", "failed_for"]
        )

        wanted = np.ones((len(self._keys), len(self._items)), bool)
        wanted[~np.isin(self._keys, np.concatenate([each.trials for each in plan.fit_settings])), 1:] = False
        pairs = combine(self._keys[:, None], self._items[None, :])
        tried = pairs_in(self._outcomes)
        succeeded = self._outcomes["error"].is_null().to_numpy()
        stands = pc.equal(self._outcomes["failed_for"], sweep_key).fill_null(False).to_numpy()
        self._lacking = wanted & ~is_among(pairs, tried[succeeded])
        self._failed = self._lacking & is_among(pairs, tried[~succeeded])
        self._given_up = self._lacking & is_among(pairs, tried[stands])
        self._given_up |= self._lacking & self._given_up[:, :1]  # without a fit, no item can be measured
        self.is_fitted = ~self._lacking[:, 0]
        self.is_done = ~self._lacking.any(axis=1)
        self.is_given_up = ~self.is_done & (self._lacking == self._given_up).all(axis=1)

    def waiting(self, retry_failed: bool) -> Iterator[tuple[Trial, list[int]]]:
        """Each trial with work left, and the items that it lacks."""
        is_due = self._lacking if retry_failed else self._lacking & ~self._given_up
        for row in np.flatnonzero(is_due.any(axis=1)):
            yield self.trials[row], self._items[is_due[row]].tolist()

    @cached_property
    def plan(self) -> Plan:
        """The plan with each fit setting's failed items noted, so that its other items can be analysed."""
        rows = np.flatnonzero(self.is_fitted & self._failed.any(axis=1))
        if not len(rows):
            return self._plan
        failed = {int(self._keys[row]): self._items[self._failed[row]].tolist() for row in rows}
        fit_settings = []
        for each in self._plan.fit_settings:
            items = {item for trial in each.trials.tolist() for item in failed.get(trial, ())}
            fit_settings.append(replace(each, failed_items=tuple(sorted(items))) if items else each)
        return replace(self._plan, fit_settings=fit_settings)

    @cached_property
    def fitted(self) -> set[int]:
        return set(self._keys[self.is_fitted].tolist())

    def unanalysed(self, complete_only: bool = True) -> Iterator[tuple[FitSetting, Array]]:
        """Fit settings with the rows of their weights that have no stored analysis."""
        if not self._plan.items:
            return
        everyone = [each for each in self.plan.fit_settings if each.metric]
        keys = concatenated(each.analysis_keys for each in everyone)
        is_new = np.zeros(len(keys), bool)
        is_new[np.unique(keys, return_index=True)[1]] = True  # seeds share the analysis of a whole corpus
        is_new &= ~is_among(keys, self._store.read("analyses", ["analysis"])["analysis"].to_numpy())
        is_settled = self.is_fitted & (self._lacking == self._failed).all(axis=1)
        undone = set(self._keys[~is_settled].tolist()) if complete_only else set()
        start = 0
        for fit_setting in everyone:
            rows = np.flatnonzero(is_new[start : start + len(fit_setting.weights)])
            start += len(fit_setting.weights)
            if len(rows) and undone.isdisjoint(fit_setting.trials.tolist()):
                yield fit_setting, rows

    @cached_property
    def pace(self) -> dict[str, float]:
        """The seconds that each learner has taken in this store, for each second that it expected."""
        outcomes = self._outcomes
        fits = outcomes.filter(is_fit(outcomes))
        sums = fits.group_by("learner").aggregate([("seconds", "sum"), ("estimate", "sum")]).to_pylist()
        return defaultdict(lambda: 1.0) | {
            row["learner"]: row["seconds_sum"] / row["estimate_sum"]
            for row in sums
            if row["seconds_sum"] > LEAST_EVIDENCE_SECONDS and row["estimate_sum"] > 0
        }

    def seconds(self, trial: Trial, items: list[int]) -> float:
        fitting = trial.cost.seconds * self.pace[trial.model.learner.name] if WHOLE_SAMPLE in items else 0
        return fitting + SECONDS_PER_MEASUREMENT * len(items)


def is_among(keys: Array, others: Array) -> Array:
    """Looks them up by hashing, which is several times quicker than np.isin on millions of random keys."""
    found = pc.is_in(pa.array(keys.ravel()), pa.array(others, pa.uint64()))
    return found.to_numpy(zero_copy_only=False).reshape(keys.shape)


def sweep_key(plan: Plan) -> str:
    """What a lasting failure is tied to. Any other sweep, or this one after an edit, tries the trial again."""
    return f"{key_of(plan.spec.name, plan.key):016x}"
