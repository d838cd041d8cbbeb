"""Where a store's files are: the contract, and a folder on a local or mounted disk."""

import errno
import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from filelock import FileLock, Timeout

from learners.errors import InputError
from storage.paths import user_path

LOCK, WRITER_NOTE, PARTIAL = "writer.lock", "writer.txt", ".partial"
LITTER = {LOCK, WRITER_NOTE, ".DS_Store"}


class StoreError(RuntimeError):
    """The store cannot be written or reached. What it already holds is safe."""


class DiskFull(StoreError):
    """There is no room to write, and deleting files would make some."""


class Listed(NamedTuple):
    size: int
    md5: str | None = None  # where it is known without reading the file


class Place(Protocol):
    lock_can_lapse: bool
    path: Path  # where queries find the files

    def is_blank(self) -> bool:
        """Whether a store can be made here: nothing is there but what a killed start leaves."""

    def listing(self, subfolder: str) -> dict[str, Listed]: ...

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, content: bytes) -> None:
        """The write is all or nothing, and durable by the time it returns."""

    def delete(self, name: str) -> None: ...

    def exclusive(self) -> AbstractContextManager[None]: ...


def md5_of(content: bytes) -> str:
    """A checksum against accidents only. S3 lists the same sum, which spares a download."""
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def this_process() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"


def busy(store: object, holder: str) -> InputError:
    return InputError(f"{store} is being written by {holder}. Wait for it, or give --store another place.")


class Folder:
    lock_can_lapse = False

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._given = os.fspath(location)
        self.path = user_path(location).resolve()

    def __str__(self) -> str:
        return self._given

    def is_blank(self) -> bool:
        if not self.path.is_dir():
            return not self.path.exists()
        return all(name in LITTER or name.endswith(PARTIAL) for name in os.listdir(self.path))

    def listing(self, subfolder: str) -> dict[str, Listed]:
        found = {}
        for path in (self.path / subfolder).glob("*"):
            try:
                found[f"{subfolder}/{path.name}"] = Listed(path.stat().st_size)
            except FileNotFoundError:
                continue  # the writer has just renamed it
        return found

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StoreError(f"Cannot read {name} in {self}: {error.strerror}.") from error

    def write(self, name: str, content: bytes) -> None:
        try:
            _write_whole(self.path / name, content)
        except OSError as error:
            kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else StoreError
            raise kind(f"Cannot write to {self}: {error.strerror}.") from error

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The system drops the lock with its process, so a killed writer blocks nobody."""
        lock = FileLock(self.path / LOCK, blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise busy(self, (self.read(WRITER_NOTE) or b"another run").decode()) from None
        except OSError as error:
            raise InputError(f"Cannot write to {self}: {error.strerror}. Give --store another folder.") from error
        try:
            with suppress(StoreError):  # on a full disk, `sweeps delete` must still get in
                self.write(WRITER_NOTE, this_process().encode())
            yield
        finally:
            self.delete(WRITER_NOTE)
            lock.release()


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
