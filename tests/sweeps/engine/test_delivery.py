"""Workers that have none of the user's files, played by this process with the project out of sight."""

import pickle
from contextlib import nullcontext

import pytest

import sweeps
from cluster.events import ClusterError, Done, timed
from sweeps.engine import pools
from tests.examples import fit_count, write_files
from tests.sweeps.models.own.test_inputs import WAYS, project, put, scores


class FarPool:
    cpus = 1

    def __init__(self, folder):
        self._folder, self.sent = folder, b""

    def map(self, task, shared, batches):
        self.sent += (message := pickle.dumps(shared))
        for batch in batches:
            hidden = self._folder.rename(self._folder.with_name("hidden"))
            try:
                result, seconds, _ = timed(task, pickle.loads(message), pickle.loads(pickle.dumps(batch)))
            finally:
                hidden.rename(self._folder)
            yield Done(batch.units, result, seconds)


@pytest.fixture
def far(tmp_path, monkeypatch):
    write_files(folder := tmp_path / "project", {".env": "private", "notes.txt": "private"})
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "node"))
    pool = FarPool(folder)
    monkeypatch.setattr(pools, "ray_pool", lambda *_: nullcontext(pool))
    return folder, pool


@pytest.mark.parametrize(
    "way",
    [
        "an import by name",
        "a table in a trial",
        "a table in the working folder",
        "a listed table",
        "a table that C opens",
    ],
)
def test_what_a_worker_misses_is_sent_and_nothing_else(far, store, way):
    (folder, pool), (parts, number, needed) = far, WAYS[way]
    put(folder / needed, 3)
    results = sweeps.run(project(folder, number, **parts), store, address="far:1")
    assert (scores(results), fit_count(results)) == ([3], 2)
    assert results.rows("FROM trials WHERE status <> 'done'") == []
    assert b"private" not in pool.sent


def test_a_file_that_is_optional_is_not_taken_for_absent(far, store):
    put(far[0] / "n.txt", 3)
    spec = project(far[0], "path.read_text() if path.exists() else 1", first="path = HERE / ('n' + '.txt')")
    assert scores(sweeps.run(spec, store, address="far:1")) == [3]


@pytest.mark.parametrize("number", ["open({path!r}).read()", "len(os.listdir(HERE))"])
def test_what_cannot_be_sent_stops_the_run(far, store, number):
    folder, pool = far
    put(folder / "n.txt", 3)
    with pytest.raises(ClusterError, match="A worker lacks mine's input"):
        sweeps.run(project(folder, number.format(path=str(folder / "n.txt"))), store, address="far:1")
    assert scores(sweeps.open(store)) is None
    assert b"private" not in pool.sent
