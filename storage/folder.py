"""A store's files on a local or mounted disk."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from learners.errors import InputError

LOCK, WRITER_NOTE, PARTIAL = "writer.lock", "writer.txt", ".partial"
_LITTER = {LOCK, WRITER_NOTE, ".DS_Store"}


class Folder:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._given = os.fspath(location)
        self.path = Path(location).expanduser().resolve()

    def __str__(self) -> str:
        return self._given

    def is_blank(self) -> bool:
        """Whether a store can be made here: nothing is there but what a killed start leaves."""
        if not self.path.is_dir():
            return not self.path.exists()
        return all(name in _LITTER or name.endswith(PARTIAL) for name in os.listdir(self.path))

    def names(self, subfolder: str) -> list[str]:
        return [f"{subfolder}/{path.name}" for path in (self.path / subfolder).glob("*")]

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, content: bytes) -> None:
        """All or nothing, and on the disk by the time it returns."""
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name(path.name + PARTIAL)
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
            holder = (self.read(WRITER_NOTE) or b"another run").decode()
            raise InputError(
                f"{self} is being written by {holder}. Wait for it, or give --store another folder."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write to {self}: {error.strerror}. Give --store another folder.") from error
        try:
            self.write(WRITER_NOTE, f"process {os.getpid()} on {socket.gethostname()}".encode())
            yield
        finally:
            self.delete(WRITER_NOTE)
            lock.release()
