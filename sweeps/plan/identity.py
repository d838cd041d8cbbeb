"""What a user's learner has imported and opened, as part of the identity of its trials.

That is known only once a trial has run. So each outcome lists those inputs with their digests, and a stored trial is
used while they all match. Otherwise the trial gets a new key, and the old rows stay for the sweeps that show them.
"""

import json
import math
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.data.ragged import Array, spans
from learners.segmenters.segmenter import Segmenter
from learners.vowels.clusterer import Clusterer
from storage.keys import combine, concatenated, is_among, key_of, run_starts
from storage.store.reader import Store
from storage.store.schemas import KEY
from sweeps.models.own.code import inputs_of
from sweeps.models.own.inputs import ABSENT, GUESS, READ_BACK, WRITTEN
from sweeps.plan.plan import Plan

Digests = dict[str, str]
"""By label: a learner's name, a colon and the name of the input, as in "mine: import helper"."""

_LISTED = np.dtype([("trial", np.uint64), ("origin", np.uint64), ("inputs", np.int32)])
_MAY_BE_NULL = [name for base in (Segmenter, Clusterer) for name in (*base.sample_metrics, *base.item_metrics)]


def names_for(learner: str, labels: Iterable[str]) -> list[str]:
    return [label.removeprefix(f"{learner}: ") for label in labels if label.startswith(f"{learner}: ")]


class Identities:
    """Chooses the keys of a plan's trials, given what a store holds."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan = plan
        self.relied_on = inputs_of(plan.codes)  # by the loaded code, and by the stored trials that are used
        self.changed: set[str] = set()  # the labels for which stored trials are passed over
        self._now = {label: digest for label, digest in self.relied_on.items() if digest != WRITTEN}
        self._written: set[str] = set()  # labels that were guessed to be inputs, and proved to be outputs
        self._lists: list[Digests] = []  # the distinct lists of inputs in the store
        self._differences: list[list[str]] = []  # the labels in which each differs from today
        self._usable = self._outdated = np.empty(0, _LISTED)  # in the order of their origins
        self._unlisted = self._doubtful = np.empty(0, np.uint64)  # stored with no list of inputs; those not trusted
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

    def are_current(self, inputs: str | None) -> bool:
        """Whether all in this list of inputs, as JSON, is still the same."""
        return not (inputs and self._differing(json.loads(inputs)))

    def _read(self, store: Store) -> None:
        names, own = pa.array([learner.name for learner in self._plan.learners]), pa.array(list(self._plan.codes))
        numbers: dict[str, int] = {}
        readers = pa.array([name for name, code in self._plan.codes.items() if code.may_read_files], pa.string())
        parts = [self._usable]
        unlisted, unlisted_own, doubtful = ([self._unlisted] for _ in range(3))
        for file in store.manifest.files("outcomes"):
            outcomes = store.read_file(file, ["trial", "origin", "files", "learner"])
            outcomes = outcomes.filter(pc.is_in(outcomes["learner"], names))
            parts.append(_listed(outcomes.filter(outcomes["files"].is_valid()), numbers))
            bare = outcomes.filter(outcomes["files"].is_null())
            for trials, learners in ((unlisted, names), (unlisted_own, own), (doubtful, readers)):
                trials.append(np.unique(bare.filter(pc.is_in(bare["learner"], learners))["trial"].to_numpy()))
        self._lists = [json.loads(text) for text in numbers]
        self._written = {label for each in self._lists for label, digest in each.items() if digest == WRITTEN}
        self._differences = [self._differing(digests) for digests in self._lists]
        self._unlisted = np.unique(concatenated(unlisted))
        # Format 1 kept no list of inputs, and stored a NaN as NULL.
        self._doubtful = np.unique(concatenated([*doubtful, _with_null_values(store, concatenated(unlisted_own))]))

        listed = np.concatenate(parts)
        del parts
        listed = listed[np.argsort(listed["origin"], kind="stable")]
        differs = np.array([bool(labels) for labels in self._differences], bool)[listed["inputs"]]
        is_outdated = is_among(listed["trial"], np.union1d(listed["trial"][differs], self._doubtful))
        self._usable, self._outdated = listed[~is_outdated] if is_outdated.any() else listed, listed[is_outdated]

    def plan(self) -> Plan:
        """The plan with the keys that its trials have in this store."""
        usable = self._usable
        if len(self._outdated) or len(self._doubtful) or (usable["origin"] != usable["trial"]).any():
            return self._plan.with_keys(self._keys)
        if len(usable):
            self._rely_on(usable["inputs"][is_among(usable["trial"], self._plan.trials.distinct.keys)])
        return self._plan

    def _keys(self, own: Collection[str], origins: Array) -> Array:
        if not own:
            return origins
        # New trials take a key of today's files, so that they do not fill the gaps in a sweep of other files.
        today = key_of({label: digest for label, digest in self._now.items() if label.split(": ")[0] in own})
        keys = combine(origins, today)
        while (is_taken := is_among(keys, self._outdated_keys)).any():
            keys[is_taken] = combine(keys[is_taken], 1)
        is_plain = is_among(origins, self._unlisted) & ~is_among(origins, self._outdated_origins)
        keys[is_plain] = origins[is_plain]
        places, usable = _records_of(self._usable, origins)
        is_first = run_starts(places)
        keys[places[is_first]] = usable["trial"][is_first]
        self._rely_on(usable["inputs"][usable["trial"] == keys[places]])
        self._note_changes(np.delete(origins, places))
        return keys

    @cached_property
    def _outdated_keys(self) -> Array:
        return np.union1d(self._outdated["trial"], self._doubtful)

    @cached_property
    def _outdated_origins(self) -> Array:
        return np.union1d(self._outdated["origin"], np.setdiff1d(self._doubtful, self._outdated["trial"]))

    def _rely_on(self, lists: Array) -> None:
        for number in np.unique(lists).tolist():
            self.relied_on |= self._lists[number]

    def _note_changes(self, origins: Array) -> None:
        """Of the stored lists of an origin, the one that differs least says best what has changed."""
        places, outdated = _records_of(self._outdated, origins)
        lists = outdated["inputs"]
        counts = np.array([len(labels) or math.inf for labels in self._differences])[lists]
        order = np.lexsort((counts, places))
        for number in np.unique(lists[order][run_starts(places[order])]).tolist():
            self.changed.update(self._differences[number])


def _records_of(listed: Array, origins: Array) -> tuple[Array, Array]:
    """Every record of each origin, and for each of them the position of that origin."""
    order = np.argsort(origins)  # in order, for the cache
    stored, ordered = listed["origin"], origins[order]
    found = spans(np.searchsorted(stored, ordered, "left"), np.searchsorted(stored, ordered, "right"))
    return order.repeat(found.lengths), listed[found.values]


def _listed(outcomes: pa.Table, numbers: dict[str, int]) -> Array:
    """A record for each run of outcomes with one trial and one list of inputs. New lists are added to `numbers`."""
    texts = outcomes["files"].combine_chunks().dictionary_encode()
    known = np.array([numbers.setdefault(text, len(numbers)) for text in texts.dictionary.to_pylist()], np.int32)
    listed = np.empty(len(outcomes), _LISTED)
    listed["trial"], listed["origin"] = outcomes["trial"].to_numpy(), outcomes["origin"].to_numpy()
    listed["inputs"] = known[texts.indices.to_numpy()]
    return listed[run_starts(listed["trial"]) | run_starts(listed["inputs"])]


def _with_null_values(store: Store, trials: Array) -> Array:
    """Those of the trials that have a NULL for a metric that must have a value."""
    if not len(trials):
        return trials
    wanted = pa.array(trials, KEY)
    measured = store.read("measurements", where=lambda part: pc.is_in(part["trial"], wanted))
    is_null = pc.field("value").is_null() & pc.field("tableaux").is_null() & ~pc.field("metric").isin(_MAY_BE_NULL)
    return measured.filter(is_null)["trial"].to_numpy()
