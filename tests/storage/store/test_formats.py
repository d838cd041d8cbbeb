"""Each zip beside this file holds a store of one released format, and the rows that its views gave."""

import json
import re
import shutil
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

import sweeps
from storage.store.migrations import FORMAT_VERSION
from storage.store.places.folder import Folder
from storage.store.writer import Writer
from storage.upkeep.repair import mend
from tests.examples import command, run, small_spec

RELEASED = [1]


def assert_whole(store, views, only="true"):
    results = sweeps.open(store)
    for path in views:
        stored = pq.read_table(path)
        assert stored.num_rows
        expected = duckdb.from_arrow(stored).filter(only).order("ALL").to_arrow_table() if only != "true" else stored
        columns = ", ".join(f'"{name}"' for name in expected.column_names)
        query = f"SELECT {columns} FROM {path.stem} WHERE sweep != 'small' AND {only} ORDER BY ALL"
        found = results.sql(query).to_arrow_table()
        for name in expected.column_names:
            then = expected[name].to_pylist()
            now = found[name].cast(expected[name].type).to_pylist()  # a struct may have gained fields
            assert now == (pytest.approx(then) if expected[name].type == "double" else then), name


@pytest.mark.parametrize("version", RELEASED)
def test_a_released_format_opens_whole_and_takes_new_sweeps(tmp_path, version):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), tmp_path)
    store, views = tmp_path / "store", list(tmp_path.glob("views/*"))
    assert views
    assert_whole(store, views)
    assert sweeps.open(store).robustness("suffixes").verdict
    run(small_spec(), store)
    assert_whole(store, views)
    assert command("check", "--store", store).status == 0


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path / "store", list(tmp_path.glob("views/*"))


def test_reading_an_old_store_writes_nothing(released, tmp_path, monkeypatch):
    store, views = released
    for method in ("write", "delete", "exclusive"):
        monkeypatch.setattr(Folder, method, lambda *_: pytest.fail("the store was written to"))
    assert_whole(store, views)
    for arguments in (["check"], ["status"], ["report", "suffixes", "--output", tmp_path / "report.html"]):
        assert command(*arguments, "--store", store).status == 0


def test_a_kill_at_any_write_of_a_migration_loses_nothing(released, tmp_path, monkeypatch):
    old, views = released
    write, orders = Folder.write, [path for path in views if path.stem in ("orders", "segmentations")]
    for survived in range(100):
        store, calls = shutil.copytree(old, tmp_path / str(survived)), iter(range(survived))

        def write_until_killed(folder, name, content, calls=calls):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            write(folder, name, content)

        with monkeypatch.context() as killing:
            killing.setattr(Folder, "write", write_until_killed)
            try:
                with Writer(store).writing() as writer:
                    mend(writer)
                break
            except KeyboardInterrupt:
                pass
        assert_whole(store, orders)
        assert command("check", "--repair", "--store", store).status == 0
        assert_whole(store, orders)
    assert json.loads((store / "manifest.json").read_text())["format"] == FORMAT_VERSION
    for manifest in store.glob("manifest*"):
        manifest.unlink()
    assert command("check", "--repair", "--store", store).status == 0
    assert_whole(store, [path for path in views if path.stem != "sweeps"])


def test_old_orders_are_judged_from_their_curves_as_a_new_run_judges_them(released):
    results = sweeps.open(store := released[0])
    joined = "likelihoods JOIN orders USING (sweep, setting) WHERE orders.words = 'gold'"
    query = f"SELECT setting, round(likelihood, 12), matched, fits_findings FROM {joined} ORDER BY ALL"
    of_gold = "SELECT evidence, bayes_factor FROM evidence WHERE model = 'affix'"
    before, evidence = results.sql(query).fetchall(), results.rows(of_gold)
    assert before
    assert all(None not in row for row in before)
    run(results.store.manifest.sweeps["suffixes"].spec | {"name": "suffixes"}, store)
    assert results.sql(query).fetchall() == before
    assert not results.store.manifest.sweeps["suffixes"].lacks_likelihoods
    assert results.rows(of_gold) == [pytest.approx(evidence[0])]


def test_an_old_store_without_manifests_gives_back_its_trials(released, capsys):
    store, views = released
    specs = {name: record.spec for name, record in sweeps.open(store).store.manifest.sweeps.items()}
    for manifest in store.glob("manifest*"):
        manifest.unlink()
    assert "Run each spec again" in command("check", "--repair", "--store", store).out
    specs["suffixes"]["learners"][0]["words"] = "gold"  # the segmenters have new versions
    for name, spec in specs.items():
        run(spec | {"name": name}, store)
    assert not re.search(r"Computed \S+ trial", capsys.readouterr().err)
    kept = [path for path in views if path.stem in ("scores", "onsets", "affix_counts", "categories", "assignments")]
    assert_whole(store, kept, only="coalesce(words, 'gold') = 'gold'")
