"""Folders on file systems without `flock`, such as Lustre, and on Windows. Both are imitated."""

import errno
import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from learners.errors import InputError
from storage.store.places import folder, lease
from storage.store.places.folder import Folder, TakenOver
from storage.store.reader import Store
from storage.store.writer import Writer

WITHOUT_FLOCK = """
import errno, fcntl, sys
def refuse(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock = refuse
from storage.store.places import lease
from storage.store.places.folder import Folder
lease.RENEWAL_SECONDS = 0.01
with Folder(sys.argv[1]).exclusive():
    print(flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def _short_lease(monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.02)


def refuse_flock(monkeypatch, number=errno.ENOSYS):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)


def test_without_flock_a_living_writer_excludes_another_and_a_killed_one_does_not(store, monkeypatch):
    refuse_flock(monkeypatch)
    line = [sys.executable, "-c", WITHOUT_FLOCK, store]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match="being written by"), Writer(store).writing():
            pass
        first.kill()
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.1)
    with Writer(store).writing() as second:
        second.publish()
    assert Store(store).manifest.revision == 1


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_a_silent_writer_is_replaced_and_can_write_nothing_more(store, monkeypatch, number):
    refuse_flock(monkeypatch, number)
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.02)
    monkeypatch.setattr(folder._Desk, "renew", lambda *_: True)
    with (silent := Folder(store)).exclusive(), (successor := Folder(store)).exclusive():
        successor.write("file", b"new")
        with pytest.raises(TakenOver):
            silent.write("file", b"old")
    assert (store / "file").read_bytes() == b"new"


def test_without_flock_one_of_many_gets_a_new_or_released_lease(store, monkeypatch):
    refuse_flock(monkeypatch)

    def gets_in(held):
        try:
            held.enter_context(Folder(store).exclusive())
        except InputError:
            return False
        return True

    for _ in range(3):
        with ExitStack() as held, ThreadPoolExecutor(6) as threads:
            assert sum(threads.map(gets_in, [held] * 6)) == 1


@pytest.mark.parametrize(("kind", "options"), [("lustre", "rw,localflock"), ("nfs", "rw,nolock")])
def test_where_each_host_has_its_own_locks_a_second_writer_is_still_excluded(store, monkeypatch, kind, options):
    mounts = [("/", "ext4", "rw"), (store.parent.resolve(), kind, options)]
    mounts = [SimpleNamespace(mountpoint=str(path), fstype=kind, opts=options) for path, kind, options in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with Folder(store).exclusive(), pytest.raises(InputError, match="being written by"), Folder(store).exclusive():
        pass


def test_on_windows_no_folder_is_opened_and_a_reader_is_waited_for(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(errno.EACCES, "in use")] * 2

    def replace_unless_read(path, target):
        if refusals:
            raise refusals.pop()
        replace(path, target)

    with monkeypatch.context() as windows:
        windows.setattr(folder, "IS_WINDOWS", True)
        windows.setattr(os, "open", lambda *_: pytest.fail("a folder was opened"))
        windows.setattr(Path, "replace", replace_unless_read)
        Folder(tmp_path).write("file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
