"""The state of the cluster, polled from a thread because the calls block when the head is gone."""

import threading
import time
from contextlib import suppress
from typing import NamedTuple

import ray

from cluster.events import ClusterError

POLL_SECONDS = 1.0
SILENT_POLLS = 30


class State(NamedTuple):
    nodes: frozenset[str]
    cpus: int
    idle_cpus: int


def _poll() -> State:
    alive = [node for node in ray.nodes() if node["Alive"]]
    cpus = sum(node["Resources"].get("CPU", 0) for node in alive)
    idle_cpus = ray.available_resources().get("CPU", 0)
    return State(frozenset(node["NodeID"] for node in alive), int(cpus), int(idle_cpus))


class Watch:
    def __init__(self) -> None:
        self.state = _poll()
        self.last_loss = -float("inf")  # when a node last left
        self._own_node = ray.get_runtime_context().get_node_id()
        self._silent_polls = 0
        self._last_check = time.monotonic()
        self._closed = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            with suppress(Exception):  # the silence is what counts
                state = _poll()
                if self.state.nodes - state.nodes:
                    self.last_loss = time.monotonic()
                self.state = state
                self._silent_polls = 0

    def is_due(self) -> bool:
        """Returns True once for each poll, and raises if the cluster is lost.

        Silent polls are counted, not timed, so that a laptop may sleep.
        """
        if time.monotonic() - self._last_check < POLL_SECONDS:
            return False
        self._silent_polls += 1
        self._last_check = time.monotonic()
        if self._silent_polls > SILENT_POLLS:
            raise ClusterError("The head of the Ray cluster has stopped answering.")
        if self._own_node not in self.state.nodes:
            raise ClusterError("Ray has died on this node.")
        return True

    def close(self) -> None:
        self._closed.set()
