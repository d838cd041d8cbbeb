import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

import sweeps
from learners.data.ragged import Ragged
from learners.data.utterances import Phones
from learners.errors import InputError
from storage.store import writer
from storage.store.fits import FitTable
from storage.store.migrations import FORMAT_VERSION
from storage.store.places.folder import Folder
from sweeps.engine import batching
from tests.examples import command, files_in, fit_count, run, small_spec, snapshot, value


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return run(small_spec(), tmp_path_factory.mktemp("finished"))


class Killed(BaseException):
    pass


def test_a_store_is_plain_parquet_with_a_format_version(finished):
    folder = finished.store.folder.path
    assert json.loads((folder / "manifest.json").read_text())["format"] == FORMAT_VERSION
    assert sum(pq.read_table(path).num_rows for path in folder.glob("data/*")) > 1_000


def test_a_newer_format_is_refused(finished, store):
    shutil.copytree(finished.store.folder.path, store)
    manifest = json.loads((store / "manifest.json").read_text())
    (store / "manifest.json").write_text(json.dumps(manifest | {"format": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="Upgrade"):
        sweeps.open(store)


@pytest.mark.parametrize("step", [3, pytest.param(1, marks=pytest.mark.drill)])
def test_a_kill_at_any_write_loses_nothing(finished, tmp_path, monkeypatch, step):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 0)
    monkeypatch.setattr(writer, "SEGMENTS_PER_MERGE", 2)
    monkeypatch.setattr(batching, "BATCHES_PER_CPU", 2)
    write, expected = Folder.write, snapshot(finished)
    for survived in range(0, 100, step):
        store, calls = tmp_path / str(survived), iter(range(survived))

        def write_until_killed(folder, name, content, calls=calls):
            if next(calls, None) is None:
                (folder.path / name).parent.mkdir(exist_ok=True)
                (folder.path / f"{name}.partial").write_bytes(content[: len(content) // 2])
                raise Killed
            write(folder, name, content)

        with monkeypatch.context() as killing:
            killing.setattr(Folder, "write", write_until_killed)
            try:
                run(small_spec(), store)
                break
            except Killed:
                pass
        resumed = run(small_spec(), store)
        assert snapshot(resumed) == expected
        assert fit_count(resumed) == 9
        assert not list(store.glob("data/*.partial"))
    assert 15 < survived < 99


def test_small_files_are_merged_and_an_earlier_query_still_works(finished, store, monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 0)
    monkeypatch.setattr(writer, "SEGMENTS_PER_MERGE", 3)
    monkeypatch.setattr(batching, "BATCH_SECONDS", 0)
    earlier = run(small_spec(), store).sql("FROM scores ORDER BY ALL")
    later = run(small_spec(seed=[1, 2]), store)
    assert len(later.store.manifest.segments) < 3
    assert earlier.fetchall() == snapshot(finished)["scores"]


def test_a_second_writer_is_told_of_the_first(store):
    with writer.Writer(store).writing(), pytest.raises(InputError, match=r"being written by process \d+ on"):
        run(small_spec(), store)


@pytest.mark.parametrize("name", ["with space", "it's", 'say "x"', "a[1]", "seed=7", "star*?", "$setting"])
def test_awkward_store_paths_work(finished, tmp_path, name):
    run(small_spec(seed=2), tmp_path / "a1" / "store")
    store = shutil.copytree(finished.store.folder.path, tmp_path / name / "store")
    assert snapshot(sweeps.open(store)) == snapshot(finished)
    assert command("sql", "SELECT seed FROM orders", "--store", store, "--format", "csv").out == "seed\n1\n"


@pytest.mark.parametrize(
    "query",
    [
        "COPY (SELECT 1) TO '{file}'",
        "WITH a AS (COPY (SELECT 1) TO '{file}') SELECT 1",
        "SELECT 1; COPY (SELECT 1) TO '{file}'",
        "FROM query('COPY (SELECT 1) TO ''{file}''')",
        "FROM json_execute_serialized_sql(json_serialize_sql('COPY (SELECT 1) TO ''{file}'''))",
        "FROM enable_logging(storage = 'file', storage_path = '{file}')",
        "FROM enable_profiling(format = 'json', save_location = '{file}')",
        "ATTACH '{file}.db'",
        "DROP VIEW scores",
    ],
)
def test_no_sql_changes_a_store(finished, query):
    store = finished.store.folder.path
    before = files_in(store)
    assert command("sql", query.format(file=next(store.glob("data/*"))), "--store", store).status == 2
    assert files_in(store) == before


def test_names_from_the_user_stay_text(store):
    name = "x'); DROP VIEW scores; -- $setting [red]"
    results = run(
        small_spec(name=name, items={name: "-z"}, expect={"order": [name, name + "2"]}) | {"expect": {}}, store
    )
    assert value(results, "SELECT sweep, ordering FROM orders") == (name, name)
    assert name in command("order", "--store", store).out


def test_a_fit_comes_back_as_it_went_in():
    (table,) = FitTable.declared({"t": {"words": list[Phones], "x": float, "row": list[int]}})
    words = Ragged(Ragged.from_rows([[0, 1], [2], [1]], np.int16), np.array([0, 2, 3]))
    symbols = ("t", "ʃ", "tʃ")
    stored = table.encode({1: {"words": words, "x": [0.4, np.nan], "row": Ragged.from_rows([[], [3]], int)}}, symbols)
    assert stored.drop_columns("trial").to_pydict() == {
        "words": [["t ʃ", "tʃ"], ["ʃ"]],
        "x": [0.4, None],
        "row": [[], [3]],
    }
    np.testing.assert_equal(table.decode(stored, symbols)["words"], words)
