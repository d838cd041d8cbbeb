"""Each zip beside this file holds a store of one released format, and the rows that its views gave."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import sweeps
from tests.examples import command, run, small_spec

RELEASED = [1]


def assert_whole(store, views):
    for path in views:
        expected = pq.read_table(path)
        columns = ", ".join(f'"{name}"' for name in expected.column_names)
        query = f"SELECT {columns} FROM {path.stem} WHERE sweep != 'small' ORDER BY ALL"
        found = sweeps.open(store).sql(query).to_arrow_table()
        assert expected.num_rows
        for name in expected.column_names:
            then = expected[name].to_pylist()
            assert found[name].to_pylist() == (pytest.approx(then) if expected[name].type == "double" else then), name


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
