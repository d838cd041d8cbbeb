"""The store as the explorer follows it: one snapshot at a time, and what the writer is doing."""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from storage.store.activity import Activity, Listener
from storage.store.places.folder import Folder
from storage.store.reader import Location, Store
from storage.views.watching import Watch
from sweeps.explorer.state import State
from sweeps.results import Results
from sweeps.robustness.views import RobustnessViews

LEAST_AGE_SECONDS = 1.5
OPENING_SHARE = 0.15  # of the time, at most, goes to catching up with a run
Result = TypeVar("Result")


class NoSweeps(Exception):
    pass


class Unwanted(Exception):
    """The browser has given up on its request."""


class Source:
    def __init__(self, location: Location) -> None:
        """An empty folder is a store that a run may yet fill. One that does not exist is more likely a slip."""
        self._store = Store(location, must_exist=False)
        if isinstance(self._store.folder, Folder) and not self._store.folder.path.is_dir():
            Store(location)
        self.name = str(self._store.folder)
        self.activity: Activity | None = None
        self.is_closing = False
        self._location, self._listener = location, Listener(self._store.folder)
        self._lock = threading.Lock()  # a snapshot has one connection, and matplotlib one style
        self._results: Results | None = None
        self._state: State | None = None
        self._looked = self._opened = -float("inf")
        self._idle_console: Results | None = None
        self._console_lock = threading.Lock()

    def with_state(self, work: Callable[[State], Result], has_left: Callable[[], bool], is_page: bool) -> Result:
        """A figure keeps to the snapshot of its page, unless that was long ago."""
        with self._lock:
            if has_left():
                raise Unwanted
            if time.monotonic() - self._looked > (LEAST_AGE_SECONDS if is_page else 60):
                self._catch_up()
            if not self._state:
                raise NoSweeps
            return self._watched(self._state.views.snapshot.views.watch, partial(work, self._state), has_left)

    def _catch_up(self) -> None:
        # The note is read first, so that a run which has just ended is never taken for one that stopped early.
        self.activity = self._listener.activity()
        cost = self._state.opening_seconds if self._state else 0
        if not self.activity or time.monotonic() - self._opened > cost / OPENING_SHARE:
            self._open()
        self._looked = time.monotonic()

    def _open(self) -> None:
        started = time.monotonic()
        if not self._results:
            self._store.refresh()
            if not self._store.manifest.sweeps:
                return
            self._results = Results(self._location, sealed=True)
        views = self._results.views()
        if self._state and self._state.views is views:
            return
        if self._state:
            self._state = None
            gc.collect()  # landscapes are large, and lie in cycles
        if views.snapshot.store.manifest.sweeps:
            self._state, self._opened = State(views, time.monotonic() - started), time.monotonic()

    def with_console(self, work: Callable[[RobustnessViews], Result], has_left: Callable[[], bool]) -> Result:
        """A user's query has a connection of its own, so that it holds up no page and can change none."""
        with self._console() as results:
            views = results.views()
            return self._watched(views.snapshot.views.watch, partial(work, views), has_left)

    @contextmanager
    def _console(self) -> Iterator[Results]:
        with self._console_lock:
            results, self._idle_console = self._idle_console, None
        results = results or Results(self._location, sealed=True)
        try:
            yield results
        finally:
            self._idle_console = results

    def _watched(self, watch: Watch, work: Callable[[], Result], has_left: Callable[[], bool]) -> Result:
        watch.shows_progress, watch.is_unwanted = False, lambda: self.is_closing or has_left()
        try:
            return watch.run(work)
        except Exception as error:
            if watch.is_unwanted():
                raise Unwanted from error
            raise
