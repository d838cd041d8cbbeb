"""One writer at a time, where no lock ends with its process: on S3, and on file systems without `flock`.

The writer renews a note every few seconds. Another waits to see whether the note changes, and takes it over if not,
so no clocks need agree. A writer that was only slow can lose its lease, so each place also refuses its manifests.
"""

import os
import socket
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from learners.errors import InputError

RENEWAL_SECONDS = 2.0
LEASE_SECONDS = 15.0
_LOOKS_PER_RENEWAL = 4


class Note(Protocol):
    """Each change happens only if nobody else has made one since this process last looked, and says if it did."""

    def read(self) -> bytes | None:
        """Returns None if the lease is free."""

    def take(self, content: bytes) -> bool: ...

    def renew(self, content: bytes) -> bool: ...

    def release(self) -> bool: ...


def this_process() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"


def busy(store: object, note: bytes | None) -> InputError:
    holder = (note or b"").decode(errors="replace").partition("\n")[0] or "another run"
    return InputError(f"{store} is being written by {holder}. Wait for it, or give --store another place.")


@contextmanager
def lease(store: object, note: Note) -> Iterator[None]:
    _wait_for_lapse(store, note)
    if not note.take(_new_content()):
        raise busy(store, note.read())
    released = threading.Event()

    def keep_renewing() -> None:
        while not released.wait(RENEWAL_SECONDS):
            with suppress(Exception):  # the next renewal may work, and the next manifest shows whether this mattered
                if not note.renew(_new_content()):
                    return

    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join(RENEWAL_SECONDS)
        if not renewer.is_alive():
            with suppress(Exception):  # a lease that is not released lapses
                note.release()


def _new_content() -> bytes:
    return f"{this_process()}\n{uuid.uuid4()}".encode()


def _wait_for_lapse(store: object, note: Note) -> None:
    """Looks are counted, not timed, since an outage between two of them silences a living writer too."""
    first = latest = note.read()
    for look in range(round(LEASE_SECONDS / RENEWAL_SECONDS * _LOOKS_PER_RENEWAL)):
        if latest is None:
            return
        if look == 2 * _LOOKS_PER_RENEWAL:
            print(f"The last writer of {store} is silent. Its lease lapses after {LEASE_SECONDS:g} s.", file=sys.stderr)
        time.sleep(RENEWAL_SECONDS / _LOOKS_PER_RENEWAL)
        latest = note.read()
        if latest not in (None, first):
            raise busy(store, latest)
