"""Which files are read to see whether they are sound."""

import errno
import os
import shutil

import numpy as np
import pytest

from storage.store import checksums, reader
from storage.store.places import folder
from storage.store.places.folder import Folder
from storage.store.reader import DamagedFile, NoManifest, Store
from storage.store.writer import Writer
from storage.upkeep import repair
from storage.upkeep.key_sets import KeySet
from tests.examples import command, run, small_spec


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "make_queryable", lambda _: set())  # nothing but the run is to vouch for its files
        return run(small_spec(), tmp_path_factory.mktemp("original")).store.folder.path


@pytest.fixture(autouse=True)
def become(tmp_path, monkeypatch):
    """Changes to a user with a cache of their own."""

    def become(user):
        monkeypatch.setattr(checksums, "cache_path", lambda *parts: tmp_path.joinpath(user, *parts))

    become("author")
    return become


@pytest.fixture
def reads(monkeypatch):
    names, read = [], Folder.read

    def noting(place, name):
        names.extend([name] * name.startswith("data/"))
        return read(place, name)

    monkeypatch.setattr(Folder, "read", noting)
    return names


@pytest.fixture(autouse=True)
def _no_store_is_small(monkeypatch):
    monkeypatch.setattr(reader, "SMALL_STORE_BYTES", 0)


@pytest.fixture
def decayed(original, store, monkeypatch):
    """A file whose content has changed though its version has not, since a run and a query vouched for it."""
    monkeypatch.setattr(folder, "_listed", lambda path: folder.Listed(path.stat().st_size, "unchanged"))
    shutil.copytree(original, store)
    assert not mend(store)
    assert not Store(store).make_queryable()
    return flip_a_bit(store)


def mend(store):
    with Writer(store).writing() as writer:
        return repair.mend(writer).damaged


def flip_a_bit(store):
    path = next(store.glob("data/measurements-*"))
    path.write_bytes((old := path.read_bytes())[:20] + bytes([old[20] ^ 1]) + old[21:])
    return f"data/{path.name}"


def test_what_a_run_wrote_is_read_again_only_by_check(original, reads):
    assert (mend(original), Store(original).make_queryable(), reads) == ([], set(), [])
    assert command("check", "--store", original).status == 0
    assert set(reads) == {file.name for file in Store(original).manifest.kept_files()}


@pytest.mark.parametrize("use", [mend, lambda store: Store(store).make_queryable()])
def test_a_copy_is_read_once_and_a_changed_file_again(original, store, reads, use):
    shutil.copytree(original, store)
    (store / "sound.json").write_text("[1")
    assert not use(store)
    assert not use(store)
    assert sorted(reads) == sorted(file.name for file in Store(store).manifest.kept_files())
    before = next(store.glob("data/measurements-*")).stat()
    name = flip_a_bit(store)
    os.utime(store / name, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(use(store)) == [name]


def test_everybody_sees_the_decay_that_anybodys_check_found(decayed, store, become):
    become("colleague")
    assert f"{decayed}: damaged" in command("check", "--store", store).out
    become("author")
    assert Store(store).make_queryable() == {decayed}
    assert mend(store) == [decayed]
    assert not list(store.glob("suspect/*"))


def test_a_check_that_cannot_write_says_so_and_still_tells_its_own_user(decayed, store, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    with monkeypatch.context() as read_only:
        read_only.setattr(folder, "_write_whole", refuse)
        ended = command("check", "--store", store)
    assert (ended.status, "may not see this damage" in ended.err) == (1, True)
    assert mend(store) == [decayed]


def test_decay_that_a_run_meets_is_mended_by_the_next_wherever_that_is(decayed, store, become):
    become("one job")
    with pytest.raises(DamagedFile), Writer(store).writing() as writer:
        writer.read("measurements")
    become("another job")
    assert mend(store) == [decayed]


def test_a_query_notices_decay_in_a_small_store(decayed, store, monkeypatch):
    monkeypatch.setattr(reader, "SMALL_STORE_BYTES", 10**7)
    assert Store(store).make_queryable() == {decayed}


def test_a_repair_reads_everything(decayed, store):
    assert repair.repair(store)[0].damaged == [decayed]


def test_a_rebuild_in_small_groups_lists_each_result_once(original, store, monkeypatch):
    shutil.copytree(original, store)
    with Writer(store).writing() as writer:
        expected = {table: len(writer.read(table)) for table in ("outcomes", "measurements", "analyses")}
        for segment in writer.manifest.segments:
            writer.write_segment({table: writer.read_file(file) for table, file in segment.items()})
    for path in store.glob("manifest*"):
        path.unlink()
    with pytest.raises(NoManifest, match=f"check --repair --store {store}"):
        Store(store)
    monkeypatch.setattr(repair, "KEYS_AT_ONCE", 1)
    repair.repair(store)
    assert {table: len(Store(store).read(table)) for table in expected} == expected


@pytest.mark.parametrize("part_count", [0, 1, 20])
def test_a_key_set_agrees_with_numpy(part_count):
    rng = np.random.default_rng(0)
    keys = rng.integers(0, 2**64, 200, np.uint64)
    parts = [rng.choice(keys, rng.integers(30)) for _ in range(part_count)]
    np.testing.assert_equal(KeySet(parts).holds(keys), np.isin(keys, np.concatenate([keys[:0], *parts])))
