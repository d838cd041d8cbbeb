"""Takes a sampler's chain on from a checkpoint, to its end or to the next one."""

import time
from typing import Any

import numpy as np

from learners.sampler import Sampler, chain_rngs, iterations_of, next_state
from storage.checkpoints import Checkpoint
from sweeps.engine.worker.states import packed, unpacked

CHECKPOINT_SECONDS = 25.0  # with the time to prepare and to save, a kill costs a chain under 30


class Chain:
    def __init__(self, sampler: Sampler, data: Any, stream: int, checkpoint: Checkpoint) -> None:
        self._sampler, self._data, self._checkpoint = sampler, data, checkpoint
        self._iteration, self._iterations = checkpoint.iterations, iterations_of(sampler, data)
        if checkpoint.iterations:
            self._state, self._rng = unpacked(checkpoint.state)
        else:
            self._rng = chain_rngs(sampler, np.random.default_rng(stream))[checkpoint.number]
            self._state = type(sampler).init(sampler, data, self._rng)

    def run(self, started: float, is_users: bool) -> bool:
        """Takes at least one step, and no step that would end too long after `started`. Returns whether it is done."""
        iterations, now = self._iterations.stop, time.perf_counter()
        while self._iteration < iterations:
            self._state = next_state(self._sampler, self._data, self._state, self._iteration, self._rng)
            if is_users and not self._iteration:  # a state that cannot be saved must fail short fits as it does long
                self._state, self._rng = unpacked(packed((self._state, self._rng)))
            self._iteration = min(self._iteration + self._iterations.step, iterations)
            before, now = now, time.perf_counter()
            if now + (now - before) - started > CHECKPOINT_SECONDS:
                break
        return self._iteration == iterations

    def kept(self) -> Any:
        return type(self._sampler).keep(self._sampler, self._data, self._state)

    def checkpoint(self) -> Checkpoint:
        if self._iteration < self._iterations.stop:
            return self.paused()
        return self._checkpoint._replace(iterations=self._iteration, is_finished=True, state=packed(self.kept()))

    def paused(self) -> Checkpoint:
        return self._checkpoint._replace(iterations=self._iteration, state=packed((self._state, self._rng)))
