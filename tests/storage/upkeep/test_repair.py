"""Lost and outdated manifests, and sweeps that were replaced."""

import errno
import json
import shutil

import pytest

import sweeps
from storage.store import writer
from storage.store.places import folder
from sweeps.engine import batching
from tests.examples import (
    SMALL_TOML,
    VIEWS,
    command,
    files_in,
    fit_count,
    run,
    small_spec,
    snapshot,
    value,
    write_files,
)

MANIFESTS = ("manifest.json", "manifest.spare.json")
EVERYTHING = (*VIEWS, "affix_counts", "lexicons", "assignments", "trials")
VOWELS = {
    "name": "vowels",
    "data": {"corpus": "vowel-tokens", "sizes": [30], "replicates": 2},
    "learners": [{"name": "gradient"}],
    "items": {"i-u": {"contrast": ["i", "u"]}},
}


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """A store whose files have been merged, with its manifest from half way."""
    home = tmp_path_factory.mktemp("grown")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "FLUSH_SECONDS", 0)
        patch.setattr(writer, "SEGMENTS_PER_MERGE", 3)
        patch.setattr(batching, "BATCH_SECONDS", 0)
        run(small_spec(), home / "store")
        older = (home / "store/manifest.json").read_bytes()
        run(VOWELS, home / "store")
        results = run(small_spec(seed=[1, 2]), home / "store")
    return home / "store", older, snapshot(results, EVERYTHING)


@pytest.mark.parametrize("restored", [MANIFESTS[:1], MANIFESTS[1:], MANIFESTS])
def test_a_run_after_an_older_manifest_was_restored_loses_nothing(grown, store, restored):
    source, older, expected = grown
    shutil.copytree(source, store)
    for name in restored:
        (store / name).write_bytes(older)
    assert command("check", "--store", store).status == ("manifest.json" in restored)
    results = run(small_spec(seed=[1, 2]), store)
    assert fit_count(results) == 20
    assert command("check", "--repair", "--store", store).status == 0
    assert snapshot(results, EVERYTHING) == expected


@pytest.mark.parametrize("content", [None, "{"])
def test_a_repair_rebuilds_both_manifests(grown, store, content):
    source, _, expected = grown
    shutil.copytree(source, store)
    for name in MANIFESTS:
        (store / name).write_text(content) if content else (store / name).unlink()
    before = files_in(store / "data")
    for arguments, status in [(["order"], 2), (["run", "quickstart", "--inline"], 2), (["check"], 1)]:
        ended = command(*arguments, "--store", store)
        assert (ended.status, "check --repair" in ended.out + ended.err) == (status, True)
    ended = command("check", "--repair", "--store", store)
    assert (ended.status, "small and vowels" in ended.out, "Unfinished" in ended.out) == (0, True, False)
    results = sweeps.open(store)
    assert (snapshot(results, EVERYTHING), fit_count(results)) == (expected, 20)
    assert before.items() <= files_in(store / "data").items()
    assert results.robustness("small").verdict
    assert "small" in command("history", "--store", store).out


@pytest.mark.parametrize("pattern", ["affix_counts-*", "measurements-*", "outcomes-*", "settings-*"])
def test_a_repair_takes_nothing_from_a_group_with_a_damaged_file(tmp_path, store, pattern):
    expected = snapshot(run(small_spec(), store), EVERYTHING[:-1])
    path = next(store.glob(f"data/{pattern}"))
    path.write_bytes((old := path.read_bytes())[:60] + bytes([old[60] ^ 1]) + old[61:])
    for name in MANIFESTS:
        (store / name).unlink()
    command("check", "--repair", "--store", store)
    assert snapshot(run(small_spec(), store), EVERYTHING[:-1]) == expected
    assert path.exists()


def test_a_repair_makes_no_store(tmp_path):
    assert command("check", "--repair", "--store", tmp_path / "typo").status == 2
    assert not files_in(tmp_path)


@pytest.mark.parametrize("table", ["categories", "fit_settings", "measurements", "outcomes", "analyses"])
def test_a_damaged_file_stops_only_the_sweeps_that_use_it(store, table):
    expected = snapshot(run(small_spec(), store))
    before = set(store.glob("data/*"))
    run(VOWELS, store)
    next(path for path in store.glob(f"data/{table}-*") if path not in before).write_bytes(b"rot")
    results = sweeps.open(store)
    assert {
        view: results.sql(f"FROM {view} WHERE sweep = 'small' ORDER BY ALL").fetchall() for view in VIEWS
    } == expected
    assert results.rows("FROM census WHERE sweep = 'small'")
    assert command("order", "small", "--store", store).status == 0
    for query in ("SELECT count(*) FROM scores", "FROM orders WHERE learner = 'gradient'", "FROM census LIMIT 1"):
        ended = command("sql", query, "--store", store)
        assert (ended.status, f'"vowels" cannot be shown, since data/{table}-' in ended.err) == (2, True)
    assert "cannot be shown" in command("status", "--store", store).out
    assert command("delete", "vowels", "--store", store).status == 0
    assert snapshot(results) == expected


def test_damage_in_a_merged_group_spares_the_other_learners_trials(grown, store):
    shutil.copytree(grown[0], store)
    for file in sweeps.open(store).store.manifest.files():
        if "/categories-" in file.name:
            (store / file.name).unlink()
    assert command("order", "small", "--store", store).status == 0
    results = run(VOWELS, store)
    assert snapshot(results, VIEWS) == {view: grown[2][view] for view in VIEWS}


def test_delete_works_on_a_disk_without_a_free_byte(grown, store, monkeypatch):
    shutil.copytree(grown[0], store)
    with writer.Writer(store).writing() as tidying:
        tidying.remove_retired_files()
    write, room = folder._write_whole, sum(map(len, files_in(store).values()))

    def write_within_room(path, content):
        if sum(map(len, files_in(store).values())) + len(content) > room:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(folder, "_write_whole", write_within_room)
    assert command("delete", "vowels", "--store", store).status == 0
    assert command("check", "--store", store).status == 0
    assert snapshot(sweeps.open(store)) == {
        view: [row for row in grown[2][view] if row[0] == "small"] for view in VIEWS
    }


def test_a_sweep_that_an_unrelated_spec_replaced_comes_back(tmp_path, store):
    write_files(tmp_path, {"a/sweep.toml": SMALL_TOML, "b/sweep.toml": "seed = 2\n" + SMALL_TOML})
    first = snapshot(run(tmp_path / "a/sweep.toml", store))
    replacing = command("run", tmp_path / "b/sweep.toml", "--store", store, "--inline")
    assert "sweeps restore sweep --as sweep-earlier" in replacing.err
    second = snapshot(results := sweeps.open(store))

    assert command("restore", "sweep", "--store", store).status == 0
    assert snapshot(results) == first
    assert command("restore", "sweep", "--store", store).status == 0
    assert snapshot(results) == second

    assert "An unrelated sweep had this name" in command("delete", "sweep", "--store", store).out
    assert command("restore", "sweep", "--as", "kept", "--store", store).status == 0
    assert snapshot(results) == {view: [("kept", *row[1:]) for row in rows] for view, rows in first.items()}
    assert json.loads(value(results, "SELECT spec FROM sweeps"))["learners"] == [
        {"name": "affix", "w_mono": [-28, -20]}
    ]
    assert (fit_count(results), command("check", "--store", store).status) == (9, 0)
    assert command("restore", "sweep", "--store", store).status == 2
