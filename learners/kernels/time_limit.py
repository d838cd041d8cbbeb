"""A limit on a trial's time. It ends the process, since nothing gentler interrupts a compiled kernel."""

import faulthandler
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Ends the process if the block takes longer than this.

    The clock starts afresh after Numba compiles or waits for a process that does, or a short limit would never let
    it finish.
    """
    if not seconds:
        yield
        return
    from numba.core import event

    start_clock = partial(faulthandler.dump_traceback_later, seconds, exit=True)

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
            yield
    finally:
        faulthandler.cancel_dump_traceback_later()
