"""Every format keeps each value of a query, or refuses."""

import csv
import io
import json
import os
import re
import zipfile
from xml.etree import ElementTree

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.errors import InputError
from storage import export
from tests.examples import command, files_in, run, small_spec


@pytest.fixture(scope="module")
def sql(tmp_path_factory):
    store = tmp_path_factory.mktemp("export")
    run(small_spec(data={"fractions": ["1/256"], "replicates": 1}), store)
    return lambda *arguments: command("sql", *arguments, "--store", store)


def as_csv(*row):
    """The text of one row, and the number of guarded cells."""
    table = pa.table({f"c{position}": [value] for position, value in enumerate(row)})
    out = io.StringIO()
    guarded_count = export.write_csv(table.to_reader(), out)
    return out.getvalue().partition("\n")[2], guarded_count


def cells_of(text, delimiter=","):
    return [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) for cell in row]


def saved_value(expression, path):
    export.save(duckdb.sql(f"SELECT {expression} AS value"), path)
    if path.suffix == ".csv":
        return cells_of(path.read_text())[1]
    if path.suffix == ".json":
        return json.loads(path.read_text())[0]["value"]
    if path.suffix == ".parquet":
        return pq.read_table(path)["value"][0].as_py()
    with zipfile.ZipFile(path) as book:
        cell = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml")).find(".//{*}c[@r='A2']")
    text = "".join(cell.itertext())
    return text if cell.get("t") == "inlineStr" else float(text)


@pytest.mark.parametrize(
    "text", ["@t", "-z", "+voice", "=s", "=1+1", " @t", "-z > (-d)", "-'s", "f(x)", "b|t", "a;-z", "a\r@t", "a,=b", ""]
)
def test_text_that_can_run_nothing_stays_as_it_is(text):
    line, guarded_count = as_csv(text, text)
    assert (cells_of(line), guarded_count) == ([text, text], 0)


@pytest.mark.parametrize("sign", "=+-@＝")
@pytest.mark.parametrize("padding", ["", " ", "\x01\xa0", "\ufeff"])
def test_a_call_a_link_and_a_pipe_are_guarded(sign, padding):
    actions = ["SUM(1)", "1+sum \n(1)", "SUM\x00(1)", "program|topic", "Sheet2!A1", "[book]x", "'book.ods'#$Sheet.A1"]
    row = [padding + sign + action for action in actions]
    line, guarded_count = as_csv(*row)
    assert (cells_of(line), guarded_count) == ([f"'{text}" for text in row], len(row))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (["a;=SUM(1);@SUM(2)"], ["a;'=SUM(1);'@SUM(2)"]),
        (["\t=SUM(1)", "a\r+SUM(1)", "a\n -SUM(1)"], ["\t'=SUM(1)", "a\r'+SUM(1)", "a\n' -SUM(1)"]),
        (['a;"=SUM(1)'], ["a;'\"=SUM(1)"]),
        (["a;=1", "2+SUM(1)"], ["a;'=1", "2+SUM(1)"]),
        (['="a', "&SUM(1)&"], ["'=\"a", "&SUM(1)&"]),
    ],
)
def test_a_formula_is_guarded_where_another_separator_would_start_it(row, expected):
    assert cells_of(as_csv(*row)[0]) == expected


def test_a_call_in_a_later_cell_is_quoted_out_of_a_formula():
    assert as_csv("-z", "nursery (synthetic)") == ('-z,"nursery (synthetic)"\n', 0)


@given(st.lists(st.lists(st.sampled_from([*"=@;,\t\r\n \"'1", "f("]), max_size=6).map("".join), min_size=1, max_size=3))
def test_no_separator_uncovers_a_call_and_only_apostrophes_are_added(row):
    line, guarded_count = as_csv(*row)
    cells = cells_of(line)
    assert [cell.replace("'", "") for cell in cells] == [text.replace("'", "") for text in row]
    assert guarded_count == sum(cell != text for cell, text in zip(cells, row, strict=True))
    for delimiter in ",;\t":
        for cell in cells_of(line, delimiter):
            assert not re.match(r'\s*[=@](?:[^"]|"[^"]*")*f\(', cell)


def test_csv_tells_empty_text_from_null_and_has_no_empty_line():
    assert as_csv("", None, True, -1.5) == ('"",,TRUE,-1.5\n', 0)
    assert as_csv(None) == ('""\n', 0)


def test_the_command_counts_guarded_cells(sql, tmp_path):
    query = """SELECT unnest(['@t', '@SUM(1)']) AS "=SUM(1)" """
    printed = sql(query, "--format", "csv")
    assert cells_of(printed.out) == ["'=SUM(1)", "@t", "'@SUM(1)"]
    assert printed.err.startswith("Guarded 2 cells ")
    assert sql(query, "--output", tmp_path / "out.csv") == (0, "", printed.err)
    assert (tmp_path / "out.csv").read_text() == printed.out
    assert sql(query, "--output", tmp_path / "out.xlsx") == (0, "", "")
    assert sql("SELECT '@t' AS word", "--format", "csv") == (0, "word\n@t\n", "")


@pytest.mark.parametrize(
    ("suffix", "expression", "expected"),
    [
        (".xlsx", "999999999999999", 999999999999999),
        (".xlsx", "9007199254740993", "9007199254740993"),
        (".xlsx", "0.1::DOUBLE + 0.2::DOUBLE", 0.1 + 0.2),
        (".xlsx", "5e-324", "5e-324"),
        (".xlsx", "'-inf'::DOUBLE", "-Infinity"),
        (".xlsx", "0.12345678901234567890123", "0.12345678901234567890123"),
        pytest.param(".xlsx", "repeat('ɪ', 32767)", "ɪ" * 32767, id="the longest cell"),
        (".json", "9007199254740993", 9007199254740993),
        (".json", "[1.5, 'inf'::DOUBLE, 'nan'::DOUBLE, NULL]", [1.5, "Infinity", "NaN", None]),
        (".json", "{'a': [1, 2]::INT[2], 'b': MAP {'c': 0.25}}", {"a": [1, 2], "b": [["c", 0.25]]}),
        (".json", "0.12345678901234567890123", "0.12345678901234567890123"),
        (".csv", "'inf'::DOUBLE", "inf"),
        (".csv", "'infinity'::DATE", "infinity"),
        (".csv", "'24:00:00'::TIME", "24:00:00"),
        (".parquet", r"'\xAA'::BLOB", b"\xaa"),
    ],
)
def test_a_value_is_kept(tmp_path, suffix, expression, expected):
    assert saved_value(expression, tmp_path / f"out{suffix}") == expected


@pytest.mark.parametrize("suffix", export.SUFFIXES)
def test_a_type_that_arrow_would_change_is_saved_as_text(tmp_path, suffix):
    texts = {"UHUGEINT": str(2**128 - 1), "UHUGEINT[]": f"[{2**127}]", "TIMETZ": "12:00:00+02", "INTERVAL": "3 days"}
    for name, text in (texts | {"BIT": "101", "BIGNUM": "10"}).items():
        assert saved_value(f"'{text}'::{name}", tmp_path / f"out{suffix}") == text


def test_columns_of_one_name_are_all_kept_in_their_order(sql):
    query = 'SELECT range AS a, 7 AS a, 8 AS a_1, INTERVAL 1 DAY AS "b""" FROM range(2) ORDER BY 1 DESC'
    rows = json.loads(sql(query, "--format", "json").out)
    assert [list(row.values()) for row in rows] == [[1, 7, 8, "1 day"], [0, 7, 8, "1 day"]]
    with pytest.raises(InputError, match="same name"):
        export.write_json(pa.table([[1], [2]], names=["a", "a"]).to_reader(), io.StringIO())


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT repeat('a', 32768) AS long", 'row 2 has 32,768 in the column "long"'),
        ("SELECT repeat('𝐚', 16384)", "has 32,768"),
        ("SELECT range(10000)", "holds 32,767 characters"),
        ("SELECT 1, 2, 3", "holds 2 columns"),
        ("FROM range(3)", "holds 3 rows"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused_and_the_earlier_file_stays(sql, tmp_path, monkeypatch, query, message):
    monkeypatch.setattr(export, "SHEET_COLUMNS", 2)
    monkeypatch.setattr(export, "SHEET_ROWS", 3)
    (tmp_path / "out.xlsx").write_text("earlier")
    ended = sql(query, "--output", tmp_path / "out.xlsx")
    assert (ended.status, message in ended.err) == (2, True), ended.err
    assert files_in(tmp_path) == {tmp_path / "out.xlsx": b"earlier"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "~no-such-user/x.csv"], "home folder of no user"),
        (["--output", "x" * 5_000 + ".csv"], "too long"),
        (["--output", "absent/x.parquet"], "Cannot write absent/x.parquet"),
        (["--output", "x.csv", "--format", "json"], "Leave out --format"),
    ],
)
def test_a_bad_output_ends_in_one_short_message(sql, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    ended = sql("SELECT 1", *options)
    assert (ended.status, message in ended.err, ended.err.count("\n")) == (2, True, 1), ended.err
    assert len(ended.err) < 200
    assert not files_in(tmp_path)


def test_the_home_folder_and_the_longest_name_can_be_written(sql, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    name = "x" * 251 + ".csv"
    assert sql("SELECT 1 AS one", "--output", f"~/{name}").status == 0
    assert files_in(tmp_path) == {tmp_path / name: b"one\n1\n"}
