"""Chooses where work runs. Ray takes seconds to start, and so is started only for work that repays them."""

from contextlib import ExitStack
from typing import NamedTuple

from cluster.connect import has_joined, ray_pool
from cluster.events import InlinePool, Pool
from cluster.threads import ThreadPool, allowed_cpus
from learners.data.ragged import Array
from learners.errors import InputError
from sweeps._siblings import our_packages
from sweeps.plan.plan import Plan

MAX_CPUS = 10_000
RAY_START_SECONDS = 4.0  # with its workers' imports
TRIAL_THREADS, THREADS_GAIN = 2, 1.4  # much of a small trial holds the interpreter's lock
MAX_SECONDS_HERE, SECONDS_TO_JUDGE = 20.0, 2.0
LONGEST_TRIAL_HERE = 3.0  # Ctrl-C has to wait for a thread
ANALYSIS_SECONDS_WORTH_RAY = 30.0  # threads share that work well
ANALYSIS_SECONDS_WORTH_SENDING = 0.3


class Options(NamedTuple):
    cpus: int | None = None
    address: str | None = None
    inline: bool = False
    retry_failed: bool = False

    def check(self) -> None:
        if self.cpus is not None and not (isinstance(self.cpus, int) and 0 < self.cpus <= MAX_CPUS):
            raise InputError(f"cpus: give a whole number from 1 to {MAX_CPUS:,}.")
        if self.address and (self.inline or self.cpus):
            raise InputError("--address uses that cluster's CPUs. Leave out --cpus and --inline.")
        if "://" in (self.address or ""):
            raise InputError(
                "--address takes the head's host:port, or auto. From outside the cluster, use `sweeps submit`."
            )


class Pools:
    def __init__(self, plan: Plan, options: Options, resources: ExitStack) -> None:
        self._options, self._resources = options, resources
        self._ray: Pool | None = None
        self._cpus = options.cpus or allowed_cpus()
        self._threads_gain = THREADS_GAIN if self._cpus > 1 else 1
        # A Ray that the caller started may reach other machines.
        self.is_private = not options.address and not has_joined()
        # A user's code may crash or cost anything, and only a worker can be stopped at a timeout.
        has_timeout = any(stage.timeout for model in plan.models for stage in model.stages)
        self.needs_ray = bool(plan.codes) or has_timeout or not self.is_private

    def for_trials(self, seconds: Array) -> Pool:
        """`seconds` has what each trial that is left should take."""
        if self._options.inline:
            return InlinePool()
        self.needs_ray |= seconds.max() > LONGEST_TRIAL_HERE or self._is_worth_ray(seconds.sum() / self._threads_gain)
        return self._started() if self.needs_ray else ThreadPool(min(self._cpus, TRIAL_THREADS))

    @property
    def sends_trials(self) -> bool:
        return self.needs_ray and not self._options.inline

    def _is_worth_ray(self, seconds_here: float) -> bool:
        on_ray = RAY_START_SECONDS + seconds_here * self._threads_gain / self._cpus
        return bool(seconds_here > min(on_ray, MAX_SECONDS_HERE))

    def for_analyses(self, seconds: float) -> Pool:
        if self._options.inline:
            return InlinePool()
        if seconds > (ANALYSIS_SECONDS_WORTH_SENDING if self._ray else ANALYSIS_SECONDS_WORTH_RAY):
            return self._started()
        return ThreadPool(self._cpus)

    def is_outgrown(self, seconds_taken: float, share_done: float) -> bool:
        """Whether trials that were begun in this process have proved slow enough for Ray, which then gets the rest."""
        if self._options.inline or self.needs_ray or seconds_taken < SECONDS_TO_JUDGE:
            return False
        seconds_left = seconds_taken * (1 / max(share_done, 1e-9) - 1)
        self.needs_ray = self._is_worth_ray(seconds_left / 2)  # the first batches also load the kernels
        return self.needs_ray

    def _started(self) -> Pool:
        if self._ray is None:
            options = self._options
            self._ray = self._resources.enter_context(ray_pool(options.cpus, options.address, our_packages()))
        return self._ray
