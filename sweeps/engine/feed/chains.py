"""Follows the chains of samplers. Each is a task of its own, which comes back at each checkpoint and is sent again.

Trials that are stops on one pass go in turn, and each begins with the chain of the one before.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np

from learners.data.ragged import Array
from storage.checkpoints import Checkpoint, Checkpoints
from storage.keys import concatenated
from storage.store.schemas import CHAINS_TABLE
from storage.store.writer import Writer
from sweeps.engine.feed.stored_fits import FitReader
from sweeps.engine.worker.trials import Unit
from sweeps.plan.trials import NO_PASS

MAX_RECENT_BYTES, BYTES_PER_CHECKPOINT = 64_000_000, 400
SECONDS_TO_FINISH = 0.01
WORTH_SAVING_SECONDS = 2.0  # a finished chain that took less waits for its siblings in memory alone


@dataclass(eq=False)
class _Chain:
    checkpoint: Checkpoint
    trials: dict[int, Unit] = field(default_factory=dict)  # that need it, and have not ended
    is_sent: bool = False


class Chains:
    """An iterator over the units to send. It may have more after it has run dry, when it is told of a checkpoint."""

    def __init__(
        self, trials: Iterator[Unit], writer: Writer, saved: Checkpoints, are_current: Callable[[str | None], bool]
    ) -> None:
        self._writer, self._saved, self._are_current = writer, saved, are_current
        self._passes = groupby(trials, lambda trial: trial.key if trial.pass_key == NO_PASS else trial.pass_key)
        self._later_stops: dict[int, deque[Unit]] = {}  # by the key of their pass
        self._ready: deque[Unit] = deque()
        self._chains: dict[int, _Chain] = {}
        self._recent: OrderedDict[int, Checkpoint] = OrderedDict()
        self._recent_bytes = 0
        self.resumed_count = 0

    def __iter__(self) -> "Chains":
        return self

    def __next__(self) -> Unit:
        while not self._ready:
            _, stops = next(self._passes)
            unit = next(stops)
            if not unit.chains:
                return unit
            if unit.pass_key != NO_PASS and (later := deque(stops)):
                self._later_stops[unit.pass_key] = later
            self._begin(unit)
        return self._ready.popleft()

    def _begin(self, trial: Unit, handed_on: Checkpoint | None = None) -> None:
        trial = trial._replace(is_followed=trial.pass_key in self._later_stops)
        for fresh in trial.chains:
            if fresh.key not in self._chains:
                known = self._take_recent(fresh.key) or self._stored(fresh) or self._saved_one(fresh)
                if handed_on and not known:
                    known = handed_on._replace(key=fresh.key)
                    if known.seconds > WORTH_SAVING_SECONDS:
                        self._saved.save(known)
                self._chains[fresh.key] = _Chain(known or fresh)
            self._chains[fresh.key].trials[trial.key] = trial
        chains = [self._chains[each.key] for each in trial.chains]
        if "chains" not in trial.recipes[-1].values:  # its one chain goes straight on to the fit
            self._ready.append(trial._replace(chains=[chains[0].checkpoint]))
            return
        unfinished = [chain for chain in chains if not chain.checkpoint.is_finished]
        for chain in unfinished:
            if not chain.is_sent:
                chain.is_sent = True
                seconds = trial.seconds / len(unfinished)
                self._ready.append(trial._replace(chains=[chain.checkpoint], is_chain=True, seconds=seconds))
        self._send_if_whole(trial)

    def _send_if_whole(self, trial: Unit) -> None:
        checkpoints = [self._chains[each.key].checkpoint for each in trial.chains]
        if all(each.is_finished for each in checkpoints):
            self._ready.append(trial._replace(chains=checkpoints, seconds=SECONDS_TO_FINISH))

    def take_on(self, unit: Unit, checkpoint: Checkpoint) -> float:
        """Saves what came back for this unit, and queues what follows. Returns the expected seconds that it did."""
        if not checkpoint.is_finished or checkpoint.seconds > WORTH_SAVING_SECONDS:
            self._saved.save(checkpoint)
        chain = self._chains[checkpoint.key]
        chain.checkpoint, chain.is_sent = checkpoint, False
        before = unit.chains[0].iterations
        iterations = unit.sample.size if unit.in_order else unit.recipes[-1].values["iterations"]
        seconds = unit.seconds * (checkpoint.iterations - before) / (iterations - before)
        if checkpoint.is_finished:
            for trial in chain.trials.values():
                self._send_if_whole(trial)
        elif chain.trials:
            chain.is_sent = unit.is_chain
            self._ready.append(unit._replace(chains=[checkpoint], seconds=unit.seconds - seconds))
        self._forget_if_unused(checkpoint.key)
        return seconds

    def fail(self, key: int) -> list[Unit]:
        """Ends the trials that wait for this chain, and returns them. Their checkpoints stay, for another try."""
        chain = self._chains[key]
        chain.is_sent, trials = False, list(chain.trials.values())
        for trial in trials:
            self._release(trial)
        self._forget_if_unused(key)
        return trials

    def end(self, trial: Unit, is_fitted: bool, handed_on: Checkpoint | None = None) -> None:
        """Notes that a trial's own unit has ended. Without a fit, its checkpoints stay for another try."""
        self._release(trial)
        if is_fitted:
            keys = [each.key for each in trial.chains if each.key not in self._chains]
            self._writer.delete_once_published(self._saved.give_up(keys))
        if trial.is_followed:
            following = self._later_stops[trial.pass_key].popleft()
            if not self._later_stops[trial.pass_key]:
                del self._later_stops[trial.pass_key]
            self._begin(following, handed_on)

    def _release(self, trial: Unit) -> None:
        for each in trial.chains:
            del self._chains[each.key].trials[trial.key]
            self._forget_if_unused(each.key)

    def _forget_if_unused(self, key: int) -> None:
        if (chain := self._chains.get(key)) and not chain.trials and not chain.is_sent:
            del self._chains[key]
            if chain.checkpoint.is_finished:
                self._keep_for_a_while(chain.checkpoint)

    def _keep_for_a_while(self, checkpoint: Checkpoint) -> None:
        """The next trial may differ only in its number of chains."""
        self._recent[checkpoint.key] = checkpoint
        self._recent_bytes += len(checkpoint.state) + BYTES_PER_CHECKPOINT
        while self._recent_bytes > MAX_RECENT_BYTES:
            self._take_recent(next(iter(self._recent)))

    def _take_recent(self, key: int) -> Checkpoint | None:
        if checkpoint := self._recent.pop(key, None):
            self._recent_bytes -= len(checkpoint.state) + BYTES_PER_CHECKPOINT
        return checkpoint

    def _saved_one(self, fresh: Checkpoint) -> Checkpoint | None:
        checkpoint = self._saved.load(fresh.key)
        if checkpoint is None or not self._are_current(checkpoint.files):
            return None
        self.resumed_count += 1
        return checkpoint

    def _stored(self, fresh: Checkpoint) -> Checkpoint | None:
        """The chain as some finished fit has it."""
        keys, owners, fits = self._stored_chains
        key = np.uint64(fresh.key)
        for owner in owners[keys.searchsorted(key) : keys.searchsorted(key, "right")].tolist():
            for row in fits.tables(owner, chains=True)[CHAINS_TABLE].to_pylist():
                if row["chain"] == fresh.key and self._are_current(row["files"]):
                    stored = {name: row[name] for name in ("seconds", "files", "state")}
                    return fresh._replace(is_finished=True, **stored)
        return None

    @cached_property
    def _stored_chains(self) -> tuple[Array, Array, FitReader]:
        """Their keys in rising order, the trial of each, and a reader of those."""
        files = self._writer.manifest.files(CHAINS_TABLE)
        parts = [self._writer.read_file(file, ["chain", "trial"]) for file in files]
        keys, owners = (concatenated(part[name].to_numpy() for part in parts) for name in ("chain", "trial"))
        order = np.argsort(keys)
        return keys[order], owners[order], FitReader(self._writer, np.unique(owners))
