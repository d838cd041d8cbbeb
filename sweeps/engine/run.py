"""Computes what the store lacks. Resuming, extending and retrying are all this one operation."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from cluster.connect import ray_pool
from cluster.events import ClusterError, Done, InlinePool, Lost, Pool
from learners.data.ragged import Array
from learners.errors import InputError
from storage.store.fits import FitTable
from storage.store.reader import FitReader, Location
from storage.store.schemas import OUTCOMES, WHOLE_SAMPLE
from storage.store.upkeep import drop_damaged
from storage.store.writer import Writer
from sweeps.engine.batching import Batcher, batch_seconds
from sweeps.engine.blocks import Block, analyse_blocks, blocks_of
from sweeps.engine.progress import Progress
from sweeps.engine.record import sweep_record, sweep_tables
from sweeps.engine.trials import Shared, Unit, outcome_rows, run_units
from sweeps.models.columns import fit_tables
from sweeps.models.plugins import packages_of
from sweeps.models.vetting import check_compatible
from sweeps.plan.backlog import Backlog
from sweeps.plan.estimate import analysis_seconds
from sweeps.plan.plan import FitSetting, Plan, Trial
from sweeps.plan.reference import reference_keys

SECONDS_WORTH_A_CLUSTER = 1.0


class Options(NamedTuple):
    cpus: int | None = None
    address: str | None = None
    inline: bool = False
    retry_failed: bool = False


def run_plan(plan: Plan, store: Location, options: Options) -> None:
    if options.address and (options.inline or options.cpus):
        raise InputError("--address uses that cluster's CPUs. Leave out --cpus and --inline.")
    if "://" in (options.address or ""):
        raise InputError(
            "--address takes the head's host:port, or auto. From outside the cluster, use `sweeps submit`."
        )
    references = reference_keys(plan)
    # The store closes first, so that results are saved even if Ray will not shut down.
    with ExitStack() as resources, Writer(store).writing() as writer:
        for corpus in plan.spec.corpora:
            for remark in corpus.account.summary():
                print(f"{corpus.name}: {remark}", file=sys.stderr)
        for name in drop_damaged(writer):
            print(f"{name} was damaged or missing. What it held will be computed again.", file=sys.stderr)
        _define(plan, references, writer)
        _Run(plan, writer, options, resources).compute()


def _define(plan: Plan, references: list[int], writer: Writer) -> None:
    name, record = plan.spec.name, sweep_record(plan)
    previous = writer.manifest.sweeps.get(name)
    if previous and previous.key == record.key and previous.files:
        return
    others = [sweep for other, sweep in writer.manifest.sweeps.items() if other != name]
    columns = {column: kind for sweep in others for column, kind in sweep.columns.items()}
    check_compatible(plan.learners, columns, [FitTable(*table) for table in writer.manifest.fit_tables.values()])
    writer.define(name, record, sweep_tables(plan, references), fit_tables(plan.learners))
    if previous and previous.key != record.key:
        changed = [key for key in previous.spec | record.spec if previous.spec.get(key) != record.spec.get(key)]
        what = ", ".join(changed) or "the contents of its corpus or learner"
        print(
            f'Replaced the earlier "{name}", which differed in: {what}. Its trials stay stored.',
            file=sys.stderr,
        )


class _Run:
    def __init__(self, plan: Plan, writer: Writer, options: Options, resources: ExitStack) -> None:
        self._plan, self._writer, self._options, self._resources = plan, writer, options, resources
        corpora = {corpus.key: corpus.data for corpus in plan.spec.corpora}
        self._shared = Shared(plan.spec.name, corpora, plan.items, enforces_timeouts=not options.inline)

    @cached_property
    def _pool(self) -> Pool:
        """Started only when there is work for it."""
        if self._options.inline:
            return InlinePool()
        packages = packages_of(self._plan.learners)
        return self._resources.enter_context(ray_pool(self._options.cpus, self._options.address, packages))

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
            batcher = Batcher(seconds, lambda unit: unit.trial.model.learner.name, total, self._pool)
            with Progress("trial", len(ready), total, self._pool.cpus) as progress:
                for event in self._pool.map(run_units, self._shared, batcher.batches(units)):
                    if isinstance(event, Done):
                        batcher.observe(event)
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
        rows = outcome_rows(self._shared.sweep, unit.trial, unit.items, error)
        self._writer.add({"outcomes": pa.Table.from_pylist(rows, OUTCOMES)})

    def _run_analyses(self, unanalysed: list[tuple[FitSetting, Array]]) -> None:
        count = sum(len(rows) for _, rows in unanalysed)
        total = analysis_seconds(unanalysed)
        pool = self._pool if total > SECONDS_WORTH_A_CLUSTER else InlinePool()
        batcher = Batcher[Block](lambda block: block.seconds, type, total, pool)
        blocks = blocks_of(self._writer, unanalysed, batch_seconds(total, pool))
        with Progress("order", count, total, pool.cpus) as progress:
            for event in pool.map(analyse_blocks, None, batcher.batches(blocks)):
                if isinstance(event, Done):
                    batcher.observe(event)
                    self._writer.add(event.result)
                    done = event.result["analyses"].num_rows
                    progress.advance(done, total * done / count)
                elif isinstance(event, Lost):
                    raise ClusterError(f"The worker for a block of settings {event.reason}, again and again.")
                else:
                    progress.advance(note=event.reason)
        self._writer.flush()


def _cause_of_loss(lost: Lost) -> str:
    timeout = lost.unit.trial.model.timeout
    if timeout and lost.reason == "crashed":
        return f"it passed its timeout of {timeout:g} s, or its worker crashed"
    return f"its worker {lost.reason}"
