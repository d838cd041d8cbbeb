"""Watches a running query: shows its progress, and stops it on Ctrl-C or before it takes the machine's memory."""

import inspect
import signal
import socket
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial, wraps
from typing import Any, Self, TypeVar

import duckdb
import pyarrow as pa

from learners.errors import InputError
from storage.views.database import MEMORY_VARIABLE

QUIET_SECONDS = 2.0
TICK_SECONDS = 0.1
Result = TypeVar("Result")


class TooLarge(InputError, duckdb.OutOfMemoryException):
    pass


class Watch:
    def __init__(self, connection: duckdb.DuckDBPyConnection, cap: int) -> None:
        # Weak, since a class of relations holds the watch, and a class is freed only by the garbage collector.
        self._connection, self._cap = weakref.proxy(connection), cap
        self._stream: weakref.ref[_Stream] | None = None
        self._is_watching = threading.Lock()
        self._has_outgrown = False
        self.stop_signals = {signal.SIGINT}
        self.is_unwanted: Callable[[], bool] = bool  # once it says so, the query is interrupted
        self.shows_progress = True

    def run(self, work: Callable[[], Result]) -> Result:
        """Does work that may run queries."""
        with ExitStack() as stack:
            if self._is_watching.acquire(blocking=False):
                stack.callback(self._is_watching.release)
                self._start(stack)
            try:
                return self._once_free(work)
            except Exception as error:
                self._explain(error)  # a waiting Ctrl-C is raised here, and so cannot break the clearing up
                raise

    def _once_free(self, work: Callable[[], Result]) -> Result:
        """A result that is half read holds the connection, and closing our reader of it does not reach it."""
        try:
            return work()
        except duckdb.ResourceInUseException:
            if not (stream := self._stream and self._stream()):
                raise
            stream.abandon()
            return work()

    def streamed(self, reader: pa.RecordBatchReader) -> pa.RecordBatchReader:
        stream = _Stream(reader, self)
        self._stream = weakref.ref(stream)
        return pa.RecordBatchReader.from_batches(reader.schema, stream)

    def _start(self, stack: ExitStack) -> None:
        # Python handles no signal while DuckDB is at work, but does note it on a socket.
        listener, bell = (stack.enter_context(end) for end in socket.socketpair())
        listener.settimeout(TICK_SECONDS)
        bell.setblocking(False)
        self._has_outgrown = False
        thread = threading.Thread(target=self._watch, args=[listener], daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(bell.shutdown, socket.SHUT_WR)
        if threading.current_thread() is threading.main_thread():
            previous = signal.set_wakeup_fd(bell.fileno())
            stack.callback(signal.set_wakeup_fd, previous)
            if previous != -1:  # an event loop is waiting for the signals
                signal.set_wakeup_fd(previous)

    def _watch(self, listener: socket.socket) -> None:
        started, is_stopped, line, growth = time.monotonic(), False, "", None
        while True:
            with suppress(TimeoutError):
                if not (signals := listener.recv(64)):
                    break
                is_stopped |= not self.stop_signals.isdisjoint(signals)
            is_stopped |= self.is_unwanted()
            growth = growth or _Growth(self._cap)
            self._has_outgrown |= growth.is_excessive()
            if is_stopped or self._has_outgrown:
                self._connection.interrupt()
            elif (seconds := time.monotonic() - started) > QUIET_SECONDS and self._has_audience():
                percent = self._connection.query_progress()
                share = f", about {percent:.0f}%" if percent >= 1 else ""
                line = f"Querying: {seconds:.0f} s{share}".ljust(len(line))
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    def _has_audience(self) -> bool:
        return bool(self.shows_progress and sys.stderr and sys.stderr.isatty())

    def _explain(self, error: Exception) -> None:
        """Arrow reports an error that is met half way as an OSError, so only its text tells the kind."""
        text = str(error)
        if isinstance(error, RuntimeError) and text == "Query interrupted":
            raise KeyboardInterrupt from None
        advice = f"Ask for fewer settings or rows, or raise the cap, as with {MEMORY_VARIABLE}=8GB."
        if self._has_outgrown and not isinstance(error, TooLarge):
            raise TooLarge(f"The query was stopped, since it had taken half of the free memory. {advice}") from error
        if text.startswith("Out of Memory Error"):
            cap = f"{self._cap / 1e6:,.0f} MB"
            raise TooLarge(
                f"The query needs more than its {cap} of memory, and cannot spill the rest to disk. {advice}\n"
                + text.partition("\n")[0]
            ) from error


class _Stream:
    def __init__(self, reader: pa.RecordBatchReader, watch: Watch) -> None:
        self._reader, self._watch, self._is_abandoned = reader, watch, False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pa.RecordBatch:
        if self._is_abandoned:
            raise InputError("Another query has run since this reader was made. Read it to its end first.")
        return self._watch.run(self._reader.read_next_batch)

    def abandon(self) -> None:
        self._is_abandoned = True
        self._reader.close()


class _Growth:
    """DuckDB's cap does not count the rows that are fetched, nor the lists that are being worked on."""

    def __init__(self, cap: int) -> None:
        import psutil  # only a query that takes a while needs it

        self._process = psutil.Process()
        self._most = self._process.memory_info().rss + max(2 * cap, psutil.virtual_memory().available // 2)

    def is_excessive(self) -> bool:
        return self._process.memory_info().rss > self._most


def watched_relations(watch: Watch) -> Callable[[duckdb.DuckDBPyRelation], duckdb.DuckDBPyRelation]:
    """Gives a function that puts a relation under the watch, with all that are derived from it.

    A relation runs only when its rows are read, so each of its methods must be watched.
    """

    def adopt(result: Any) -> Any:
        if isinstance(result, duckdb.DuckDBPyRelation):
            result.__class__ = watched_class
        elif isinstance(result, pa.RecordBatchReader):
            return watch.streamed(result)
        return result

    def watched(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def run(*arguments: Any, **options: Any) -> Any:
            return adopt(watch.run(partial(method, *arguments, **options)))

        return run

    methods = {
        name: watched(member)
        for name, member in vars(duckdb.DuckDBPyRelation).items()
        if inspect.isfunction(member) and (name[0] != "_" or name in ("__len__", "__repr__", "__str__", "__getitem__"))
    }
    watched_class = type("DuckDBPyRelation", (duckdb.DuckDBPyRelation,), methods | {"__slots__": ()})
    return adopt
