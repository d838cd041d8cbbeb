"""A limit on a trial's time. It ends the process, since nothing gentler interrupts a compiled kernel."""

import faulthandler
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def time_limit(seconds: float | None) -> Iterator[Callable[[], float]]:
    """Ends the process if the block takes longer than this. Gives a way to read the clock, if there is a limit.

    The clock starts afresh after Numba compiles or waits for a process that does, or a short limit would never let
    it finish.
    """
    if not seconds:
        yield lambda: 0.0
        return
    from numba.core import event

    started = 0.0

    def start_clock() -> None:
        nonlocal started
        started = time.monotonic()
        faulthandler.dump_traceback_later(seconds, exit=True)

    class Compilation(event.Listener):
        depth = 0

        def on_start(self, _: Any) -> None:
            self.depth += 1
            faulthandler.cancel_dump_traceback_later()

        def on_end(self, _: Any) -> None:
            self.depth -= 1
            if not self.depth:
                start_clock()

    start_clock()
    try:
        with event.install_listener("numba:compiler_lock", Compilation()):
            yield lambda: time.monotonic() - started
    finally:
        faulthandler.cancel_dump_traceback_later()
