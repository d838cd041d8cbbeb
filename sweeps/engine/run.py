"""Computes what the store lacks. Resuming, extending and retrying are all this one operation."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cache, cached_property
from itertools import takewhile
from typing import NamedTuple

import pyarrow as pa

from cluster.connect import has_joined, ray_pool
from cluster.events import CRASHED, LOST_NODE, ClusterError, Done, InlinePool, Lost, Pool
from learners.data.ragged import Array
from learners.errors import InputError
from storage.store.reader import Location
from storage.store.schemas import OUTCOMES, WHOLE_SAMPLE
from storage.store.writer import Writer
from storage.upkeep.repair import mend
from sweeps._siblings import our_packages
from sweeps.engine.batching import Batcher, batch_seconds
from sweeps.engine.delivery import Delivery
from sweeps.engine.progress import Progress
from sweeps.engine.record import define
from sweeps.engine.stored_fits import FitReader
from sweeps.engine.worker.blocks import Block, analyse_blocks, blocks_of
from sweeps.engine.worker.trials import Recipe, Shared, Unit, outcome_of, run_units
from sweeps.models.model import Model
from sweeps.models.own.code import UserCode
from sweeps.models.own.packing import Packed
from sweeps.plan.backlog import Backlog, sweep_key
from sweeps.plan.estimate import analysis_seconds
from sweeps.plan.identity import Identities
from sweeps.plan.plan import FitSetting, Plan, Trial
from sweeps.plan.reference import reference_keys
from sweeps.wording import listed_few, plural, printable

SECONDS_WORTH_A_CLUSTER = 1.0
MAX_CPUS = 10_000
MAX_NAMED_CHANGES = 5


class Options(NamedTuple):
    cpus: int | None = None
    address: str | None = None
    inline: bool = False
    retry_failed: bool = False


def run_plan(plan: Plan, store: Location, options: Options) -> bool:
    """Returns whether every trial is done."""
    _check_options(options)
    references = reference_keys(plan)
    # The store closes first, so that results are saved even if Ray will not shut down.
    with ExitStack() as resources, Writer(store).writing() as writer:
        for corpus in plan.spec.corpora:
            for remark in corpus.account.summary():
                _say(f"{corpus.name}: {remark}")
        mended = mend(writer)
        for name in mended.damaged:
            _say(f"{name} was damaged or missing. What it held will be computed again.")
        if mended.recovered_files:
            _say(f"Took in {plural(mended.recovered_files, 'file')} of results that the manifest did not list.")
        return _Run(plan, references, writer, options, resources).compute()


def _check_options(options: Options) -> None:
    if options.cpus is not None and not (isinstance(options.cpus, int) and 0 < options.cpus <= MAX_CPUS):
        raise InputError(f"cpus: give a whole number from 1 to {MAX_CPUS:,}.")
    if options.address and (options.inline or options.cpus):
        raise InputError("--address uses that cluster's CPUs. Leave out --cpus and --inline.")
    if "://" in (options.address or ""):
        raise InputError(
            "--address takes the head's host:port, or auto. From outside the cluster, use `sweeps submit`."
        )


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)


class _Run:
    def __init__(
        self, asked: Plan, references: list[int], writer: Writer, options: Options, resources: ExitStack
    ) -> None:
        self._references, self._writer, self._options, self._resources = references, writer, options, resources
        self._asked_key, self._sweep_key = asked.key, sweep_key(asked)
        self._identities = Identities(asked, writer)
        self._plan = self._identities.plan()
        # A Ray that the caller started may reach other machines.
        is_private = not options.address and not has_joined()
        self._delivery = Delivery(self._plan.codes, self._identities, shares_disk=is_private)
        self._recipes = cache(_recipes_of)

    @cached_property
    def _pool(self) -> Pool:
        """Ray is started only when there is work for it."""
        if self._options.inline:
            return InlinePool()
        return self._resources.enter_context(ray_pool(self._options.cpus, self._options.address, our_packages()))

    def _backlog(self) -> Backlog:
        return Backlog(self._plan, self._writer, self._sweep_key)

    def _define(self, backlog: Backlog) -> None:
        if remark := define(backlog.plan, self._asked_key, self._references, self._writer):
            _say(remark)

    def compute(self) -> bool:
        backlog, has_worked = self._backlog(), False
        self._define(backlog)
        if changed := sorted(self._identities.changed):
            names = listed_few([label.replace(": ", "'s ", 1) for label in changed], MAX_NAMED_CHANGES)
            _say(f"Trials are computed again, because what they read has changed: {names}.")
        for depth in range(max(len(model.stages) for model in self._plan.models)):
            while waiting := [
                (trial, items)
                for trial, items in backlog.waiting(self._options.retry_failed)
                if len(trial.front_end_keys) == depth
            ]:
                is_finished = self._run_trials(waiting, backlog)
                backlog, has_worked = self._backlog(), True
                if is_finished:
                    break
        if has_worked:
            self._define(backlog)  # items may have failed, or ceased to
        if unanalysed := list(backlog.unanalysed()):
            self._run_analyses(unanalysed)
        elif not has_worked:
            _say("Nothing to compute.")
        record = self._writer.manifest.sweeps[self._plan.spec.name]
        if record.finished is None and backlog.is_done.all():
            record.finished = time.time()
            self._writer.publish()
        return bool(backlog.is_done.all())

    def _shared(self) -> Shared:
        plan, packed = self._plan, self._delivery.packed()
        codes: Mapping[str, UserCode | Packed] = plan.codes if self._options.inline else packed
        corpora = {corpus.key: corpus.data for corpus in plan.spec.corpora}
        return Shared(plan.spec.name, self._sweep_key, corpora, plan.items, codes, not self._options.inline)

    def _run_trials(self, waiting: list[tuple[Trial, list[int]]], backlog: Backlog) -> bool:
        """Returns False if it stopped early, because the workers lack a file that can be sent."""
        shared, ready, seconds = self._shared(), [], {}
        for trial, items in waiting:
            recipes = self._recipes(trial.model)
            unit = Unit(trial.key, trial.origin, trial.stream, trial.sample, recipes, trial.cost.seconds, items)
            if backlog.fitted.issuperset(trial.front_end_keys):
                ready.append(unit)
                seconds[unit.key] = backlog.seconds(trial, items)
            else:
                self._record_failure(shared, unit, "its front end failed", is_lasting=False)
        if ready:
            self._map(shared, sorted(ready, key=lambda unit: -seconds[unit.key]), seconds)
        self._writer.flush()
        return not self._delivery.is_lacking

    def _map(self, shared: Shared, units: list[Unit], seconds: dict[int, float]) -> None:
        total, pool = sum(seconds.values()), self._pool
        batcher = Batcher[Unit](lambda unit: seconds[unit.key], lambda unit: unit.recipes[-1].learner, total, pool)
        sendable = takewhile(lambda _: not self._delivery.is_lacking, self._with_stored_fits(units))
        with Progress("trial", len(units), total, pool.cpus) as progress:
            for event in pool.map(run_units, shared, batcher.batches(sendable)):
                if isinstance(event, Done):
                    if self._delivery.accepts(event.result["outcomes"]):
                        batcher.observe(event)
                        self._writer.add(event.result)
                        progress.advance(len(event.units), sum(seconds[unit.key] for unit in event.units))
                elif isinstance(event, Lost):
                    self._record_failure(shared, event.unit, _cause_of(event), is_lasting=event.reason != LOST_NODE)
                    progress.advance(1, seconds[event.unit.key])
                else:
                    self._writer.flush_if_due()
                    progress.advance(note=event.reason)

    def _with_stored_fits(self, units: list[Unit]) -> Iterator[Unit]:
        """Adds the fits that units read, going through the store once."""
        reading = [unit for unit in units if len(unit.recipes) > 1 or WHOLE_SAMPLE not in unit.items]
        yield from (unit for unit in units if len(unit.recipes) == 1 and WHOLE_SAMPLE in unit.items)
        if not reading:
            return
        fits, trials = FitReader(self._writer), self._plan.trials
        for unit in sorted(reading, key=lambda unit: fits.position((*trials[unit.key].front_end_keys, unit.key)[0])):
            yield unit._replace(
                stored_fit=None if WHOLE_SAMPLE in unit.items else fits.tables(unit.key),
                front_end_fits=[fits.tables(key) for key in trials[unit.key].front_end_keys],
            )

    def _record_failure(self, shared: Shared, unit: Unit, error: str, is_lasting: bool) -> None:
        """Stores the outcome of a trial that no worker reported on."""
        outcome = outcome_of(shared, unit, self._plan.trials[unit.key].model.codes, error, is_lasting)
        items = [WHOLE_SAMPLE] if WHOLE_SAMPLE in unit.items else unit.items
        self._writer.add({"outcomes": pa.Table.from_pylist([outcome | {"item": item} for item in items], OUTCOMES)})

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


def _recipes_of(model: Model) -> tuple[Recipe, ...]:
    return tuple(Recipe(stage.learner.name, stage.values, stage.timeout) for stage in model.stages)


def _cause_of(lost: Lost) -> str:
    timeout = lost.unit.recipes[-1].timeout
    if timeout and lost.reason == CRASHED:
        return f"it passed its timeout of {timeout:g} s, or its worker crashed"
    return f"its worker {lost.reason}"
