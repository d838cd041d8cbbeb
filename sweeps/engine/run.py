"""Computes what the store lacks. Resuming, extending and retrying are all this one operation."""

import time
from contextlib import ExitStack

import numpy as np

from cluster.events import ClusterError, Done, Lost
from storage.checkpoints import Checkpoints
from storage.store.activity import Heartbeat
from storage.store.reader import Location
from storage.store.writer import Writer
from storage.upkeep.repair import mend
from sweeps.engine.batching import Batcher, batch_seconds
from sweeps.engine.delivery import Delivery
from sweeps.engine.feed.blocks import blocks_of
from sweeps.engine.feed.units import Units
from sweeps.engine.pools import Options, Pools
from sweeps.engine.progress import CompilingNotice, Progress, say
from sweeps.engine.record import define
from sweeps.engine.stage import Context, Stage
from sweeps.engine.worker.blocks import analyse_blocks
from sweeps.plan.backlog import Backlog, Unanalysed, sweep_key
from sweeps.plan.estimate import analysis_seconds
from sweeps.plan.identity import Identities
from sweeps.plan.plan import Plan
from sweeps.plan.reference import reference_keys
from sweeps.wording import listed_few, plural

MAX_NAMED_CHANGES = 5


def run_plan(plan: Plan, store: Location, options: Options) -> bool:
    """Returns whether every trial is done."""
    options.check()
    references = reference_keys(plan)
    # The store closes first, so that results are saved even if Ray will not shut down.
    with ExitStack() as resources, Writer(store).writing() as writer:
        for name, notes in plan.notes.items():
            for note in notes:
                say(f"{name}: {note}")
        mended = mend(writer)
        for name in mended.damaged:
            say(f"{name} was damaged or missing. What it held will be computed again.")
        if mended.recovered_files:
            say(f"Took in {plural(mended.recovered_files, 'file')} of results that the manifest did not list.")
        with Heartbeat(writer.folder, plan.spec.name) as heartbeat:
            return _Run(plan, references, writer, options, resources, heartbeat).compute()


class _Run:
    def __init__(
        self,
        asked: Plan,
        references: list[int],
        writer: Writer,
        options: Options,
        resources: ExitStack,
        heartbeat: Heartbeat,
    ) -> None:
        self._references, self._writer, self._retry_failed = references, writer, options.retry_failed
        self._asked_key, identities = asked.key, Identities(asked, writer)
        plan = identities.plan()
        pools = Pools(plan, options, resources)
        delivery = Delivery(plan.codes, identities, shares_disk=pools.is_private)
        checkpoints = Checkpoints(writer.folder, plan.spec.name)
        compiling = resources.enter_context(CompilingNotice())
        self._context = Context(
            plan, sweep_key(asked), writer, pools, identities, delivery, checkpoints, compiling, heartbeat
        )
        self._backlog = Backlog(plan, writer, self._context.sweep_key)

    def _define(self) -> None:
        inputs = self._context.delivery.inputs
        if remark := define(self._backlog.plan, self._asked_key, self._references, self._writer, inputs):
            say(remark)

    def compute(self) -> bool:
        plan = self._context.plan
        self._define()
        if changed := sorted(self._context.identities.changed):
            names = listed_few([label.replace(": ", "'s ", 1) for label in changed], MAX_NAMED_CHANGES)
            say(f"Trials are computed again, because what they read has changed: {names}.")
        has_worked = any([self._run_stage(depth) for depth in range(plan.trials.steps.depths.max() + 1)])  # noqa: C419
        if has_worked:
            self._define()  # items may have failed, or ceased to
        if unanalysed := list(self._backlog.unanalysed()):
            self._run_analyses(unanalysed)
        elif not has_worked:
            say("Nothing to compute.")
        if not self._backlog.is_done.all():
            return False
        for name in self._context.checkpoints.give_up():  # of an earlier spec, or left by a kill
            self._writer.folder.delete(name)
        record = self._writer.manifest.sweeps[plan.spec.name]
        if record.finished is None:
            record.finished = time.time()
            self._writer.publish()
        return True

    def _run_stage(self, depth: int) -> bool:
        """Runs the trials that have this many front ends, and returns whether there were any to run."""
        context, has_worked, is_finished = self._context, False, False
        while not is_finished and (stage := self._next_stage(depth)):
            has_worked, is_finished = True, stage.run()
            self._backlog = Backlog(context.plan, self._writer, context.sweep_key)
        return has_worked

    def _next_stage(self, depth: int) -> Stage | None:
        work, trials = self._backlog.work(self._retry_failed), self._context.plan.trials
        is_now = trials.steps.depths[trials.locate(work.rows)[0]] == depth
        if not is_now.any():
            return None
        pool = self._context.pools.for_trials(work.seconds)
        return Stage(self._context, Units(self._backlog, self._writer, self._retry_failed), work.take(is_now), pool)

    def _run_analyses(self, unanalysed: list[Unanalysed]) -> None:
        count, total = sum(np.count_nonzero(is_due) for _, is_due in unanalysed), analysis_seconds(unanalysed)
        pool = self._context.pools.for_analyses(total)
        batcher = Batcher(blocks_of(self._writer, unanalysed, batch_seconds(total, pool)), type, total, pool)
        with Progress("order", int(count), total, pool.cpus, self._context.heartbeat) as progress:
            for event in pool.map(analyse_blocks, None, batcher):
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
