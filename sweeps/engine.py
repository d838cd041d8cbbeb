"""Computes what the store lacks. Resuming, extending and retrying are all this one operation."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from cluster.connect import ray_pool
from cluster.events import ClusterError, Done, InlinePool, Lost, Pool
from learners.ragged import Array
from storage.schemas import OUTCOMES, WHOLE_SAMPLE
from storage.store import FitReader, Location
from storage.writer import Writer
from sweeps.analysis import SECONDS_PER_OPERATION, Block, analyse_blocks
from sweeps.backlog import Backlog
from sweeps.columns import fit_tables
from sweeps.curves import Measurements
from sweeps.definition import sweep_record, sweep_tables
from sweeps.estimate import analysis_seconds
from sweeps.plan import FitSetting, Plan, Trial
from sweeps.progress import Progress
from sweeps.reference import reference_keys
from sweeps.work import Shared, Unit, outcome_rows, run_units

BATCH_SECONDS = 1.0
BATCHES_PER_CPU = 4  # at least, so that small sweeps spread out too
MAX_BLOCK_ONSETS = 200_000
SECONDS_WORTH_A_CLUSTER = 1.0

T = TypeVar("T")


class Options(NamedTuple):
    cpus: int | None = None
    address: str | None = None
    inline: bool = False
    retry_failed: bool = False


def run_plan(plan: Plan, store: Location, options: Options) -> None:
    references = reference_keys(plan)
    with Writer(store).writing() as writer, ExitStack() as resources:
        _define(plan, references, writer)
        _Run(plan, writer, options, resources).compute()


def _define(plan: Plan, references: list[int], writer: Writer) -> None:
    name, record = plan.spec.name, sweep_record(plan)
    previous = writer.manifest.sweeps.get(name)
    if previous and previous.key == record.key:
        return
    writer.define(name, record, sweep_tables(plan, references), fit_tables(plan.learners))
    if previous:
        changed = [key for key in previous.spec | record.spec if previous.spec.get(key) != record.spec.get(key)]
        what = ", ".join(changed) or "the contents of its corpus or learner"
        print(
            f'Replaced the earlier "{name}", which differed in: {what}. Its trials stay stored.',
            file=sys.stderr,
        )


class _Run:
    def __init__(self, plan: Plan, writer: Writer, options: Options, resources: ExitStack) -> None:
        self._plan, self._writer, self._options, self._resources = plan, writer, options, resources
        corpora = {corpus.key: corpus.data for corpus in plan.corpora}
        self._shared = Shared(corpora, plan.items, enforces_timeouts=not options.inline)

    @cached_property
    def _pool(self) -> Pool:
        """Started only when there is work for it."""
        if self._options.inline:
            return InlinePool()
        return self._resources.enter_context(ray_pool(self._options.cpus, self._options.address))

    def compute(self) -> None:
        backlog, worked = Backlog(self._plan, self._writer), False
        for reads_front_end in (False, True):
            waiting = [
                (trial, items)
                for trial, items in backlog.waiting(self._options.retry_failed)
                if (trial.front_end is not None) == reads_front_end
            ]
            if waiting:
                self._run_trials(waiting, backlog)
                backlog, worked = Backlog(self._plan, self._writer), True
        if unanalysed := list(backlog.unanalysed()):
            self._run_analyses(unanalysed)
        elif not worked:
            print("Nothing to compute.", file=sys.stderr)
        record = self._writer.manifest.sweeps[self._plan.spec.name]
        if record.finished is None and backlog.is_done.all():
            record.finished = time.time()
            self._writer.publish()

    def _run_trials(self, waiting: list[tuple[Trial, list[int]]], backlog: Backlog) -> None:
        ready = []
        for trial, items in waiting:
            if trial.front_end is None or trial.front_end in backlog.fitted:
                ready.append(Unit(trial, items))
            else:
                self._record_failure(Unit(trial, items), "its front end failed")

        def seconds(unit: Unit) -> float:
            return backlog.seconds(unit.trial, unit.items)

        if ready:
            total = sum(map(seconds, ready))
            units = self._with_stored_fits(sorted(ready, key=seconds, reverse=True))
            batches = _batches(units, seconds, total, self._pool)
            with Progress("trial", len(ready), total) as progress:
                for event in self._pool.map(run_units, self._shared, batches):
                    if isinstance(event, Done):
                        self._writer.add(event.result)
                        progress.advance(len(event.units), sum(map(seconds, event.units)))
                    elif isinstance(event, Lost):
                        self._record_failure(event.unit, _cause_of_loss(event))
                        progress.advance(1, seconds(event.unit))
                    else:
                        self._writer.flush_if_due()
                        progress.advance(note=event.reason)
        self._writer.flush()

    def _with_stored_fits(self, units: list[Unit]) -> Iterator[Unit]:
        """Adds the fits that units read, going through the store once."""
        reading = [unit for unit in units if unit.trial.front_end or WHOLE_SAMPLE not in unit.items]
        yield from (unit for unit in units if not unit.trial.front_end and WHOLE_SAMPLE in unit.items)
        if not reading:
            return
        fits = FitReader(self._writer)
        for trial, items, *_ in sorted(reading, key=lambda unit: fits.position(unit.trial.front_end or unit.trial.key)):
            own = None if WHOLE_SAMPLE in items else fits.tables(trial.key)
            yield Unit(trial, items, own, fits.tables(trial.front_end) if trial.front_end else None)

    def _record_failure(self, unit: Unit, error: str) -> None:
        self._writer.add({"outcomes": pa.Table.from_pylist(outcome_rows(unit.trial, unit.items, error), OUTCOMES)})

    def _run_analyses(self, unanalysed: list[tuple[FitSetting, Array]]) -> None:
        count = sum(len(rows) for _, rows in unanalysed)
        total = analysis_seconds(unanalysed)
        pool = self._pool if total > SECONDS_WORTH_A_CLUSTER else InlinePool()
        batches = _batches(
            self._blocks(unanalysed, _batch_seconds(total, pool)), lambda block: block.seconds, total, pool
        )
        with Progress("order", count, count) as progress:
            for event in pool.map(analyse_blocks, None, batches):
                if isinstance(event, Done):
                    self._writer.add(event.result)
                    progress.advance(event.result["analyses"].num_rows, event.result["analyses"].num_rows)
                elif isinstance(event, Lost):
                    raise ClusterError(f"A block of settings was lost: {event.reason}. Run again to resume.")
                else:
                    progress.advance(note=event.reason)
        self._writer.flush()

    def _blocks(self, unanalysed: list[tuple[FitSetting, Array]], seconds: float) -> Iterator[Block]:
        trials = np.concatenate([fit_setting.trials for fit_setting, _ in unanalysed])
        measurements = cache(lambda metric: Measurements(self._writer, metric, trials))
        for fit_setting, rows in unanalysed:
            criteria = fit_setting.criteria
            sizes = [replicate.size.size for replicate in fit_setting.samples]
            cells = measurements(fit_setting.metric).cells(fit_setting.trials, sizes, criteria.item_keys)
            step = (
                int(
                    min(
                        seconds / (cells.work * SECONDS_PER_OPERATION),
                        MAX_BLOCK_ONSETS / len(criteria.labels),
                    )
                )
                + 1
            )
            for start in range(0, len(rows), step):
                part = rows[start : start + step]
                yield Block(fit_setting.analysis_keys[part], fit_setting.weights[part], cells, criteria)


def _batch_seconds(total: float, pool: Pool) -> float:
    return min(BATCH_SECONDS, total / (BATCHES_PER_CPU * pool.cpus))


def _batches(units: Iterable[T], seconds: Callable[[T], float], total: float, pool: Pool) -> Iterator[list[T]]:
    batch: list[T] = []
    room = _batch_seconds(total, pool)
    for unit in units:
        batch.append(unit)
        room -= seconds(unit)
        if room <= 0:
            yield batch
            batch, room = [], _batch_seconds(total, pool)
    if batch:
        yield batch


def _cause_of_loss(lost: Lost) -> str:
    timeout = lost.unit.trial.model.timeout
    return f"its worker died ({lost.reason})" + (f", or it passed its timeout of {timeout:g} s" if timeout else "")
