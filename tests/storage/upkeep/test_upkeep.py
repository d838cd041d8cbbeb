"""Damage, deletion, a full disk, and queries while files are merged."""

import errno
import shutil
import threading

import pytest

import sweeps
from storage.checkpoints import Checkpoint, Checkpoints
from storage.store import writer
from storage.store.places import folder
from sweeps.engine import batching
from tests.examples import SMALL_TOML, command, fit_count, run, small_spec, snapshot, value

HARMS = {
    "missing": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "one bit": lambda path: path.write_bytes((old := path.read_bytes())[:20] + bytes([old[20] ^ 1]) + old[21:]),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return run(small_spec(learner={"words": "tp"}), tmp_path_factory.mktemp("sound"))


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("data/measurements-*", "missing"),
        ("data/segmentations-*", "one bit"),
        ("data/analyses-*", "cut short"),
        ("data/settings-*", "one bit"),
        ("manifest.json", "cut short"),
        ("manifest.json", "missing"),
    ],
)
def test_check_names_a_damaged_file_and_the_next_run_recomputes_it(sound, store, pattern, harm):
    shutil.copytree(sound.store.folder.path, store)
    assert command("check", "--store", store).status == 0
    HARMS[harm](path := next(store.glob(pattern)))
    checked = command("check", "--store", store)
    assert (checked.status, path.name in checked.out) == (1, True)
    assert command("order", "--store", store).status == (0 if "manifest" in pattern else 2)
    views = ("scores", "orders", "segmentations", "affix_counts")
    assert snapshot(run(small_spec(learner={"words": "tp"}), store), views) == snapshot(sound, views)
    assert command("check", "--store", store).status == 0


def test_delete_frees_what_only_that_sweep_used(store):
    kept = snapshot(run(small_spec(name="kept"), store))
    size = sum(path.stat().st_size for path in store.glob("data/*"))
    run(small_spec(name="gone", seed=[1, 2, 3]), store)
    run(small_spec(name="gone", seed=[1, 4]), store)
    for key, name in enumerate(["kept", "gone"]):
        Checkpoints(folder.Folder(store), name).save(Checkpoint(key, 0))
    assert command("delete", "gone", "--store", store).status == 0
    assert [bool(Checkpoints(folder.Folder(store), "kept").load(key)) for key in (0, 1)] == [True, False]
    assert snapshot(results := sweeps.open(store)) == kept
    assert fit_count(results) == 9
    assert sum(path.stat().st_size for path in store.glob("data/*")) < 1.3 * size
    assert command("check", "--store", store).status == 0


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, store, monkeypatch):
    (spec := tmp_path / "spec.toml").write_text(SMALL_TOML)
    write = folder._write_whole

    def write_until_full(path, content):
        if path.name.startswith("analyses"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as full:
        full.setattr(folder, "_write_whole", write_until_full)
        ended = command("run", spec, "--store", store, "--inline")
    assert (ended.status, "No space left" in ended.err) == (3, True)
    assert fit_count(sweeps.open(store)) == 9
    assert snapshot(run(spec, store)) == snapshot(run(spec, tmp_path / "undisturbed"))


def test_queries_are_right_while_a_run_writes_and_merges(store, monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 0)
    monkeypatch.setattr(writer, "SEGMENTS_PER_MERGE", 3)
    monkeypatch.setattr(batching, "BATCH_SECONDS", 0)
    results, counts = run(small_spec(), store), []
    running = threading.Thread(target=run, args=(small_spec(seed={"from": 1, "to": 6}), store))
    running.start()
    while running.is_alive():
        query = "SELECT count(*), count(DISTINCT (seed, size, replicate)) FROM scores"
        rows, samples = value(results, query)
        assert rows == 13 * samples
        counts.append(samples)
    assert counts == sorted(counts)
    assert len(set(counts)) > 2
