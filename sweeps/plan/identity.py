"""What a user's learner has imported and opened, as part of the identity of its trials.

That is known only once a trial has run. So each outcome lists those inputs with their digests, and a stored trial is
used while they all match. Otherwise the trial gets a new key, and the old rows stay for the sweeps that show them.
"""

import json
from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.data.ragged import Array
from learners.segmenters.segmenter import Segmenter
from learners.vowels.clusterer import Clusterer
from storage.keys import combine, key_of
from storage.store.reader import Store
from storage.store.schemas import KEY
from sweeps.models.model import Model
from sweeps.models.own.code import UserCode
from sweeps.models.own.inputs import ABSENT, GUESS, READ_BACK, WRITTEN
from sweeps.plan.plan import Plan

Digests = dict[str, str]
"""By label: a learner's name, a colon and the name of the input, as in "mine: import helper"."""

_MAY_BE_NULL = [name for base in (Segmenter, Clusterer) for name in (*base.sample_metrics, *base.item_metrics)]


def inputs_of(codes: Mapping[str, UserCode]) -> Digests:
    """All that these learners have read in this process."""
    return {
        f"{learner}: {name}": digest for learner, code in codes.items() for name, digest in code.inputs.digests.items()
    }


def names_for(learner: str, labels: Iterable[str]) -> list[str]:
    return [label.removeprefix(f"{learner}: ") for label in labels if label.startswith(f"{learner}: ")]


class Identities:
    """Chooses the keys of a plan's trials, given what a store holds."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan = plan
        self.relied_on = inputs_of(plan.codes)  # by the loaded code, and by the stored trials that are used
        self.changed: set[str] = set()  # the labels for which stored trials are passed over
        self._now = {label: digest for label, digest in self.relied_on.items() if digest != WRITTEN}
        self._usable: dict[int, int] = {}  # origin: key
        self._inputs: dict[int, list[Digests]] = {}  # of each stored trial
        self._outdated: dict[int, list[int]] = {}  # origin: keys
        self._written: set[str] = set()  # labels that were guessed to be inputs, and proved to be outputs
        self._unlisted: set[int] = set()  # stored with no list of inputs
        if plan.codes:
            self._read(store)

    def digest_now(self, label: str) -> str | None:
        """Returns None for a learner that this plan does not have."""
        learner, _, name = label.partition(": ")
        return self._plan.codes[learner].digest_now(name) if learner in self._plan.codes else None

    def _differing(self, digests: Digests) -> list[str]:
        for label in digests.keys() - self._now.keys():
            self._now[label] = self.digest_now(label) or ""
        return [label for label, digest in digests.items() if not self._matches(label, digest)]

    def _matches(self, label: str, digest: str) -> bool:
        if digest.startswith((GUESS, WRITTEN)) and label in self._written:
            return True
        now = self._now[label].lstrip(GUESS + READ_BACK)
        is_made_again = digest.startswith(READ_BACK) and now == ABSENT
        return is_made_again or now == digest.lstrip(GUESS + READ_BACK)

    def _read(self, store: Store) -> None:
        names = pa.array([learner.name for learner in self._plan.learners])
        columns = ["trial", "origin", "files", "learner"]
        outcomes = store.read("outcomes", columns, lambda part: pc.is_in(part["learner"], names))
        outcomes = outcomes.group_by(columns, use_threads=False).aggregate([])
        recorded = outcomes.filter(pc.field("files").is_valid())
        self._unlisted = set(outcomes.filter(pc.field("files").is_null())["trial"].to_pylist())
        parsed = {text: json.loads(text) for text in pc.unique(recorded["files"]).to_pylist()}
        self._written = {label for each in parsed.values() for label, digest in each.items() if digest == WRITTEN}
        is_outdated = {text: bool(self._differing(digests)) for text, digests in parsed.items()}
        origin_of, outdated = {}, self._doubtful(store, outcomes)
        for trial, origin, text in zip(*(recorded[name].to_pylist() for name in columns[:3]), strict=True):
            origin_of[trial] = origin
            self._inputs.setdefault(trial, []).append(parsed[text])
            if is_outdated[text]:
                outdated.add(trial)
        for trial in sorted(outdated):
            self._outdated.setdefault(origin_of.get(trial, trial), []).append(trial)
        for trial, origin in origin_of.items():
            if trial not in outdated:
                self._usable.setdefault(origin, trial)

    def _doubtful(self, store: Store, outcomes: pa.Table) -> set[int]:
        """Trials from format 1, which kept no list of inputs and stored a NaN as NULL, where that may matter."""
        own = pc.field("learner").isin(list(self._plan.codes))
        unlisted = outcomes.filter(pc.field("files").is_null() & own)
        if not len(unlisted):
            return set()
        readers = pa.array([name for name, code in self._plan.codes.items() if code.may_read_files], pa.string())
        trials = pa.array(unlisted["trial"].to_numpy(), KEY)
        measured = store.read("measurements", where=lambda part: pc.is_in(part["trial"], trials))
        is_null = pc.field("value").is_null() & pc.field("tableaux").is_null() & ~pc.field("metric").isin(_MAY_BE_NULL)
        doubtful = [unlisted.filter(pc.field("learner").isin(readers)), measured.filter(is_null)]
        return {trial for table in doubtful for trial in table["trial"].to_pylist()}

    def plan(self) -> Plan:
        """The plan with the keys that its trials have in this store."""
        if not self._outdated and all(origin == key for origin, key in self._usable.items()):
            for trial in self._plan.trials.keys() & self._inputs.keys():
                self._rely_on(trial)
            return self._plan
        return self._plan.with_keys(self._keys)

    def _keys(self, model: Model, origins: Array) -> Array:
        if not model.codes:
            return origins
        # New trials take a key of today's files, so that they do not fill the gaps in a sweep of other files.
        today = key_of({label: digest for label, digest in self._now.items() if label.split(": ")[0] in model.codes})
        keys = []
        for origin, fresh in zip(origins.tolist(), combine(origins, today).tolist(), strict=True):
            if origin in self._usable:
                keys.append(self._usable[origin])
                self._rely_on(keys[-1])
            elif origin in self._unlisted and origin not in self._outdated:
                keys.append(origin)
            else:
                keys.append(self._unused(origin, fresh))
        return np.array(keys, np.uint64)

    def _rely_on(self, trial: int) -> None:
        for digests in self._inputs[trial]:
            self.relied_on |= digests

    def _unused(self, origin: int, key: int) -> int:
        outdated = self._outdated.get(origin, [])
        if outdated:  # the stored trial that differs least says best what has changed
            differing = ({*chain.from_iterable(map(self._differing, self._inputs.get(each, [])))} for each in outdated)
            self.changed |= min(differing, key=len)
        while key in outdated:
            key = int(combine(key, 1)[0])
        return key
