"""A note in the store of what its writer is doing, for readers who watch. No result depends on it."""

import threading
import time
from contextlib import suppress
from typing import Protocol, Self

from pydantic import BaseModel

from learners.errors import InputError
from storage.store.places.folder import ACTIVITY, Place, StoreError

BEAT_SECONDS = 2.0
SILENT_SECONDS = 15.0  # after which the writer is taken to be dead


class Activity(BaseModel, frozen=True):
    sweep: str
    status: str
    share: float | None  # of the expected work of this stage
    written: float  # by the writer's clock


class Stage(Protocol):
    @property
    def share(self) -> float: ...

    def status(self) -> str: ...


class Heartbeat:
    """Writes the note every few seconds, and deletes it at the end. A short run writes none."""

    def __init__(self, place: Place, sweep: str) -> None:
        self._place, self._sweep = place, sweep
        self.stage: Stage | None = None  # the one under way
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join(BEAT_SECONDS)  # a note that stays goes stale

    def _beat(self) -> None:
        has_written = False
        while not self._ended.wait(BEAT_SECONDS):
            status, share = (stage.status(), stage.share) if (stage := self.stage) else ("Preparing", None)
            note = Activity(sweep=self._sweep, status=status, share=share, written=time.time())
            with suppress(StoreError, InputError):  # the run meets the same fault, and reports it
                self._place.write(ACTIVITY, note.model_dump_json().encode())
                has_written = True
        if has_written:
            with suppress(StoreError, InputError):
                self._place.delete(ACTIVITY)


class Listener:
    """A note is live if it is recent, or has lately been seen to change, so the clocks need not agree."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._last: Activity | None = None
        self._looked = self._heard = -float("inf")

    def activity(self) -> Activity | None:
        note, now = None, time.monotonic()
        with suppress(ValueError):
            note = Activity.model_validate_json(self._place.read(ACTIVITY) or b"")
        if note and note != self._last:
            has_just_changed = now - self._looked < SILENT_SECONDS
            self._heard = now if has_just_changed else now - abs(time.time() - note.written)
        self._last, self._looked = note, now
        return note if now - self._heard < SILENT_SECONDS else None
