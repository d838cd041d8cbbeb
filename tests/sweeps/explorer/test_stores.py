import shutil
import threading
import time
from pathlib import Path

import pytest

from storage.store import activity
from storage.store.activity import Activity, Listener
from storage.store.places.folder import ACTIVITY, Folder
from tests.examples import run, small_spec, wait_until
from tests.storage.store.conftest import server, url  # noqa: F401
from tests.sweeps.explorer.visiting import Visitor
from tests.sweeps.planted import planted

FORMAT_1 = Path(__file__).parents[2] / "storage" / "store" / "format-1.zip"


def test_a_run_is_followed_from_an_empty_folder_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(activity, "BEAT_SECONDS", 0.02)
    (store := tmp_path / "store").mkdir()
    visitor, gate = Visitor(store), threading.Event()
    assert "no sweeps yet" in visitor.page("/map").text
    monkeypatch.setattr(time, "gate", gate, raising=False)
    formulas = "rises(3)", "rises(4) * __import__('time').gate.wait(60)"
    (runner := threading.Thread(target=planted, args=(tmp_path, *formulas))).start()
    try:
        wait_until(lambda: "0 of 6 trials" in visitor.page("/").text, 30)
        assert "planted Running" in visitor.page("/").text
        assert "is running: 0 of 6 trials" in (page := visitor.page("/map")).text
        assert "left" in page.text
        assert visitor.picture(page.pictures[0]) == {}
    finally:
        gate.set()
        runner.join()
    assert "planted Finished" in visitor.page("/").text
    assert "has no map" in (page := visitor.page("/map")).text
    assert "a > b holds" in page.text
    assert visitor.picture(page.pictures[0])["svg"]
    assert not (store / ACTIVITY).exists()


def test_a_note_counts_while_it_changes_whatever_the_clocks_say(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    listener = Listener(folder)

    def is_heard(written):
        folder.write(ACTIVITY, Activity(sweep="a", status="b", share=0, written=written).model_dump_json().encode())
        return listener.activity() is not None

    assert [is_heard(written) for written in (5, 5, 6, 6)] == [False, False, True, True]
    assert is_heard(time.time())
    assert Listener(folder).activity()
    monkeypatch.setattr(activity, "SILENT_SECONDS", 0)
    assert not listener.activity()
    folder.write(ACTIVITY, b"{")
    assert not Listener(folder).activity()
    assert folder.is_blank()  # a run that is killed before its first manifest can start again


def test_a_store_of_the_first_format_opens(tmp_path):
    shutil.unpack_archive(FORMAT_1, tmp_path)
    visitor = Visitor(tmp_path / "store")
    assert "Finished" in visitor.page("/").text
    assert "with a likelihood of" in (page := visitor.page("/map", sweep="suffixes", colour="likelihood")).text
    assert "no value" not in visitor.picture(page.pictures[0])["places"]["values"]


@pytest.mark.drill
def test_a_damaged_sweep_is_named_and_the_rest_still_show(tmp_path):
    results = planted(tmp_path, "rises(3)", "rises(4)", name="lost")
    planted(tmp_path, "rises(3)", "rises(4)", name="kept")
    (tmp_path / "store" / results.store.manifest.sweeps["lost"].files["settings"].name).unlink()
    visitor = Visitor(tmp_path / "store")
    assert '"lost" cannot be shown' in visitor.page("/").text
    assert "a > b holds" in visitor.page("/map").text
    assert "onsets" in visitor.page("/sql").text


@pytest.mark.drill
def test_a_store_on_s3(url):  # noqa: F811
    visitor = Visitor(url)
    assert "no sweeps yet" in visitor.page("/").text
    results = run(small_spec(learner={"w_mono": [-28, -20]}), url)
    assert visitor.cells() == {(f"{row['w_mono']:g}",): row["ordering"] for row in results.rows("FROM orders")}
    assert "2 rows" in visitor.page("/sql/rows", q="FROM orders").text


@pytest.mark.drill
def test_a_setting_shows_its_segmentation_or_its_categories(store):
    data = {"corpus": "nursery", "sizes": [30, 60], "replicates": 1}
    run({"name": "words", "data": data, "learners": [{"name": "tp", "cut": ["relative", "absolute"]}]}, store)
    data = {"corpus": "vowel-tokens", "sizes": [60], "replicates": 1}
    results = run({"name": "vowels", "data": data, "learners": [{"name": "imm", "iterations": 20}]}, store)
    visitor = Visitor(store)
    page = visitor.page("/map", sweep="words", set__cut=0, skip=20)
    query = f"FROM segmentations WHERE setting = '{page.address['at']}' AND size = 60 ORDER BY utterance"
    assert " ".join(row["segmentation"] for row in results.rows(query)[20:40]) in page.text
    for sweep, tab in [("words", "scores"), ("vowels", "categories"), ("vowels", "traces")]:
        assert visitor.picture(visitor.page("/map", sweep=sweep, tab=tab).pictures[-1])["svg"]
    pins = [f"{row['setting']}.{row['sweep']}" for row in results.rows("FROM settings")]
    for tab in ("categories", "segmentation", "scores", "map"):
        page = visitor.page("/beside", pin=pins, tab=tab)
        assert all(visitor.picture(address)["svg"] for address in page.pictures)
    assert "No sweep in this store has findings" in visitor.page("/models").text
