"""Where a store's files are: the contract, and a folder on a local or mounted disk."""

import errno
import hashlib
import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from learners.errors import InputError
from storage.paths import user_path
from storage.store.places.lease import busy, lease, this_process

LOCK, LEASE, WRITER_NOTE, PARTIAL = "writer.lock", "writer.lease", "writer.txt", ".partial"
SOUND_VERSIONS, ACTIVITY = "sound.json", "activity.json"
LITTER = {LOCK, LEASE, WRITER_NOTE, SOUND_VERSIONS, ACTIVITY, ".DS_Store"}
IS_WINDOWS = sys.platform == "win32"
SHARING_SECONDS = 5.0

_FULL = (errno.ENOSPC, errno.EDQUOT)
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)
_LOCAL_LOCK_OPTIONS = {"nolock", "local_lock=all", "local_lock=flock"}  # of NFS
Result = TypeVar("Result")


class StoreError(RuntimeError):
    """The store cannot be written or reached. What it already holds is safe."""


class DiskFull(StoreError):
    """There is no room to write, and deleting files would make some."""


class TakenOver(StoreError):
    def __init__(self, store: object) -> None:
        super().__init__(f"Another run has taken over {store}.")


class Listed(NamedTuple):
    size: int
    version: str  # opaque: it changes whenever the file is written


class Place(Protocol):
    lock_can_lapse: bool  # and the earlier writer is kept out only once the next has written a manifest
    path: Path  # where queries find the files
    written: dict[str, str]  # the version of each file that was written through this object
    before_release: Callable[[], None]  # called at the end of `exclusive`

    def is_blank(self) -> bool:
        """Whether a store can be made here: nothing is there but what a killed start leaves."""

    def listing(self, subfolder: str) -> dict[str, Listed]: ...

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, content: bytes) -> None:
        """The write is all or nothing, and durable by the time it returns."""

    def delete(self, name: str) -> None: ...

    def exclusive(self) -> AbstractContextManager[None]: ...


def md5_of(content: bytes) -> str:
    """A checksum against accidents only."""
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


class Folder:
    lock_can_lapse = False

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._given = os.fspath(location)
        self.path = user_path(location).resolve()
        self.written: dict[str, str] = {}
        self.before_release: Callable[[], None] = lambda: None
        self._desk: _Desk | None = None

    def __str__(self) -> str:
        return self._given

    def is_blank(self) -> bool:
        if not self.path.is_dir():
            return not self.path.exists()
        return all(name in LITTER or name.endswith(PARTIAL) for name in os.listdir(self.path))

    def listing(self, subfolder: str) -> dict[str, Listed]:
        found = {}
        for path in (self.path / subfolder).glob("*"):
            with suppress(FileNotFoundError):  # the writer has just renamed it
                found[f"{subfolder}/{path.name}"] = _listed(path)
        return found

    def read(self, name: str) -> bytes | None:
        try:
            return _when_unshared((self.path / name).read_bytes)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StoreError(f"Cannot read {name} in {self}: {error.strerror}.") from error

    def write(self, name: str, content: bytes) -> None:
        path = self.path / name
        try:
            path.parent.mkdir(exist_ok=True)
            if self._desk:
                _write_whole(self._desk.path / path.name, content)
                _move(self._desk.path / path.name, path)
            else:
                _write_whole(path, content)
            self.written[name] = _listed(path).version
        except OSError as error:
            if self._desk and not self._desk.path.exists():
                raise TakenOver(self) from None
            kind = DiskFull if error.errno in _FULL else StoreError
            raise kind(f"Cannot write to {self}: {error.strerror}.") from error

    def delete(self, name: str) -> None:
        try:
            _when_unshared(lambda: (self.path / name).unlink(missing_ok=True))
        except OSError as error:
            raise StoreError(f"Cannot delete {name} in {self}: {error.strerror}.") from error

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """A killed writer blocks nobody: the system drops its lock, and its lease lapses."""
        with ExitStack() as held:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                is_locked = held.enter_context(self._lock())
                if not is_locked or _locks_may_be_local(self.path):
                    held.enter_context(self._lease())
            except OSError as error:
                raise InputError(f"Cannot write to {self}: {error.strerror}. Give --store another folder.") from error
            held.callback(self.before_release)
            yield

    @contextmanager
    def _lock(self) -> Iterator[bool]:
        """Yields False if the file system has no locks."""
        from filelock import FileLock, Timeout

        # The fallback would be a file that outlives a killed writer.
        lock = FileLock(self.path / LOCK, blocking=False, fallback_to_soft=False)
        try:
            lock.acquire()
        except Timeout:
            raise busy(self, self.read(WRITER_NOTE)) from None
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
        if not lock.is_locked:
            with suppress(OSError):
                (self.path / LOCK).touch()  # it also tells a store from a user's own folder
            yield False
            return
        try:
            with suppress(StoreError):  # on a full disk, `sweeps delete` must still get in
                self.write(WRITER_NOTE, this_process().encode())
            yield True
        finally:
            self.delete(WRITER_NOTE)
            lock.release()

    @contextmanager
    def _lease(self) -> Iterator[None]:
        desk = _Desk(self.path / LEASE)
        with lease(self, desk):
            self._desk = desk
            try:
                yield
            finally:
                self._desk = None


class _Desk:
    """The note of a lease, in the one folder within LEASE. Its holder writes every file there, and moves it into place.

    A lease is taken by renaming that folder. Only one process can succeed, and the last holder can write no more.
    """

    FREE = "free"

    def __init__(self, home: Path) -> None:
        self.path = home / uuid.uuid4().hex
        self._home = home
        self._seen: Path | None = None

    def read(self) -> bytes | None:
        self._seen = next(self._home.glob("[!.]*"), None)
        if not self._seen or self._seen.name == self.FREE:
            return None
        content = b""
        with suppress(FileNotFoundError):
            content = (self._seen / WRITER_NOTE).read_bytes()
        return content + f"\n{self._seen.name}".encode()

    def take(self, content: bytes) -> bool:
        if not (_renamed(self._seen, self.path) if self._seen else self._make_first()):
            return False
        for unfinished in self.path.glob("*"):
            unfinished.unlink(missing_ok=True)
        return self.renew(content)

    def _make_first(self) -> bool:
        draft = self._home.with_name(f"{self.path.name}{PARTIAL}")
        (draft / self.path.name).mkdir(parents=True)
        try:
            return _renamed(draft, self._home)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def renew(self, content: bytes) -> bool:
        try:
            (self.path / WRITER_NOTE).write_bytes(content)
        except FileNotFoundError:
            return False
        except OSError as error:
            if error.errno not in _FULL:  # on a full disk, `sweeps delete` must still get in
                raise
        return True

    def release(self) -> bool:
        return _renamed(self.path, self._home / self.FREE)


def _renamed(folder: Path, name: Path) -> bool:
    """Returns False if another process came first."""
    try:
        folder.rename(name)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EEXIST, errno.ENOTEMPTY):
            raise
        return False
    return True


def _locks_may_be_local(folder: Path) -> bool:
    """Whether a lock here may be unseen on other hosts. Each client of Lustre chooses that for itself."""
    import psutil

    if sys.platform != "linux":
        return False
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return bool(mount and (mount.fstype == "lustre" or _LOCAL_LOCK_OPTIONS.intersection(mount.opts.split(","))))


def _listed(path: Path) -> Listed:
    """A program can put a file's modification time back, but not its change time."""
    status = path.stat()
    return Listed(status.st_size, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def _write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _move(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _move(source: Path, path: Path) -> None:
    _when_unshared(lambda: source.replace(path))
    if IS_WINDOWS:  # it cannot open a folder
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    finally:
        os.close(folder)


def _when_unshared(action: Callable[[], Result]) -> Result:
    """Windows refuses to replace or delete a file while it is being read, and to read one while it is replaced."""
    deadline = time.monotonic() + SHARING_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if not IS_WINDOWS or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
