"""All that a user's learner imports or opens is part of its trials' identity."""

import os
import pickle
import shutil
import subprocess
import sys
import textwrap

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sweeps
from learners.errors import FileChanged
from storage.store.writer import Writer
from sweeps.engine.pools import Options
from sweeps.engine.run import run_plan
from sweeps.models.own import ownership
from sweeps.plan.plan import make_plan
from sweeps.spec.spec import load_spec
from tests.examples import command, files_in, fit_count, run, value, write_files

LEARNER = """
import functools, importlib, os, sys
from pathlib import Path
from sweeps import AffixScorer
HERE = Path(__file__).parent
{top}

class Mine(AffixScorer):
    name = "mine"
    scale: float = 1

    def score(self, words, affix, is_suffix):
        {first}
        return self.scale * float({number})
"""
SPEC = """
[data]
corpus = "corpus.txt"
sizes = [1, 2]
replicates = 1
[[learners]]
file = "{file}"
scale = {scales}
[items]
z = "-z"
"""


def project(folder, number, top="", first="", scales="[1]", file="mine.py", **others):
    learner = LEARNER.format(top=top, first=first, number=number)
    spec = SPEC.format(scales=scales, file=file)
    write_files(folder, {file: learner, "spec.toml": spec, "corpus.txt": "ab abz\ncd ef\n"} | others)
    return folder / "spec.toml"


def scores(results, sweep="spec"):
    return value(results, f"SELECT list(DISTINCT value ORDER BY value) FROM scores WHERE sweep = '{sweep}'")


CACHED = "read = functools.cache(lambda: (HERE / 'n.txt').read_text())"
BY_PATH = """from importlib.util import *
spec = spec_from_file_location("any", HERE / "helper.py")
helper = module_from_spec(spec)
spec.loader.exec_module(helper)"""
WAYS = {
    "an import": ({"top": "import helper"}, "helper.N", "helper.py"),
    "an import in a trial": ({"first": "from helper import N"}, "N", "helper.py"),
    "an import by name": ({}, "importlib.import_module('hel' + 'per').N", "helper.py"),
    "an import's import": ({"top": "import outer", "outer.py": "from helper import N"}, "outer.N", "helper.py"),
    "a package": ({"top": "from lab.helper import N", "lab/__init__.py": ""}, "N", "lab/helper.py"),
    "a plain folder": ({"top": "import lab.helper"}, "lab.helper.N", "lab/helper.py"),
    "a relative import": (
        {"top": "from .helper import N", "file": "lab/mine.py", "lab/__init__.py": ""},
        "N",
        "lab/helper.py",
    ),
    "a package called learners": (
        {"top": "from learners.errors import N", "file": "learners/mine.py", "learners/__init__.py": ""},
        "N",
        "learners/errors.py",
    ),
    "a module called storage": ({"top": "import storage"}, "storage.N", "storage.py"),
    "an added path": ({"top": "sys.path.insert(0, str(HERE / 'lib')); import helper"}, "helper.N", "lib/helper.py"),
    "a module loaded by path": ({"top": BY_PATH}, "helper.N", "helper.py"),
    "a table": ({"top": "N = (HERE / 'n.txt').read_text()"}, "N", "n.txt"),
    "a table in a trial": ({}, "open(HERE / 'tables' / 'n.txt').read()", "tables/n.txt"),
    "a table in the working folder": ({}, "open('n.txt').read()", "n.txt"),
    "a table that is read once": ({"top": CACHED}, "read()", "n.txt"),
    "a listed table": ({}, "sum(int(path.read_text()) for path in (HERE / 'tables').glob('*'))", "tables/n.txt"),
    "a table that C opens": (
        {"top": "import pyarrow.parquet as pq"},
        "pq.read_table(HERE / 'n.parquet')[0][0].as_py()",
        "n.parquet",
    ),
}


def put(path, number):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"n": [number]}), path)
    else:
        path.write_text(f"N = {number}" if path.suffix == ".py" else str(number))
    os.utime(path, (1e9, 1e9))  # as if every edit fell within one second


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_recomputes_and_a_wider_grid_mixes_nothing(tmp_path, store, monkeypatch, way):
    parts, number, edited = WAYS[way]
    folder = tmp_path / "project"
    put(folder / edited, 3)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    assert scores(run(project(folder, number, **parts), store)) == [3]
    before = files_in(store)
    run(folder / "spec.toml", store)
    assert files_in(store) == before

    put(folder / edited, 5)
    assert scores(run(project(folder, number, scales="[1, 2]", **parts), store)) == [5, 10]
    put(folder / edited, 3)
    results = run(project(folder, number, **parts), store)
    assert (scores(results), fit_count(results)) == ([3], 6)


@pytest.mark.parametrize("way", [way for way in WAYS if way not in ("an import by name", "a listed table")])
def test_a_job_takes_along_what_the_learner_needs_and_nothing_else(tmp_path, store, monkeypatch, way):
    parts, number, edited = WAYS[way]
    folder = tmp_path / "project"
    put(folder / edited, 3)
    write_files(folder, {".env": "private", "notes.txt": "private", "unused.py": "private"})
    monkeypatch.chdir(folder)
    sent = pickle.dumps(load_spec(project(folder, number, **parts)).parcel())
    assert b"private" not in sent
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "node"))
    run_plan(make_plan(pickle.loads(sent).opened()), store, Options(inline=True))
    assert scores(sweeps.open(store)) == [3]


@pytest.mark.parametrize(
    "number",
    [
        "(HERE / 'n.txt').read_text() if (HERE / 'n.txt').exists() else 1",
        "next((path.read_text() for path in HERE.glob('n.*')), 1)",
        "optional()",
    ],
)
def test_a_file_that_appears_recomputes(tmp_path, store, number):
    top = "def optional():\n try: return open(HERE / ('n' + '.txt')).read()\n except OSError: return 1"
    spec = project(tmp_path / "project", number, top=top)
    assert scores(run(spec, store)) == [1]
    put(spec.with_name("n.txt"), 3)
    assert scores(run(spec, store)) == [3]


def test_another_sweep_keeps_the_rows_of_its_own_files(tmp_path, store, capsys):
    spec = project(tmp_path, "open(HERE / 'n.txt').read()", **{"n.txt": "3"})
    run(spec, store)
    put(tmp_path / "n.txt", 5)
    results = run(shutil.copy(spec, tmp_path / "later.toml"), store)
    assert (scores(results), scores(results, "later")) == ([3], [5])
    assert "what they read has changed: mine's n.txt" in capsys.readouterr().err
    assert list(value(results, "SELECT any_value(files) FROM trials")) == ["mine: n.txt"]


def test_what_a_learner_writes_or_never_reads_and_where_it_lies_change_nothing(tmp_path, store):
    first = "print(1, file=open(HERE / 'log.txt', 'a')); import helper, json, tempfile; tempfile.TemporaryFile().read()"
    files = {"helper.py": "N = 1", "n.txt": "3"}
    spec = project(tmp_path / "old", "open(HERE / 'n.txt').read()", first=first, **files)
    run(spec, store)
    write_files(spec.parent.rename(tmp_path / "moved"), {"unused.py": "", "log.txt": ""})
    assert fit_count(run(tmp_path / "moved/spec.toml", store)) == 2


def test_a_log_that_the_learner_names_is_not_taken_for_an_input(tmp_path, store):
    first = "(HERE / 'stop').exists() or print(1, file=open(HERE / 'calls.log', 'a'))"
    spec = project(tmp_path / "project", 3, top="import subprocess", first=first, **{"calls.log": ""})
    run(spec, store)
    assert fit_count(run(spec, store)) == 2


def test_a_table_that_the_learner_first_makes_is_an_input_all_the_same(tmp_path, store):
    first = "(path := HERE / 'n.txt').exists() or path.write_text('3')"
    spec = project(tmp_path, "path.read_text()", first=first)
    run(spec, store)
    assert fit_count(run(spec, store)) == 2
    put(tmp_path / "n.txt", 5)
    assert scores(run(spec, store)) == [5]


@pytest.mark.parametrize("listing", ["HERE.glob('*.csv')", "HERE.rglob('*.csv')", "glob.glob(f'{HERE}/*.csv')"])
def test_only_the_files_that_a_pattern_matches_count(tmp_path, store, listing):
    spec = project(tmp_path, "N", top=f"import glob; N = len(list({listing}))", **{"a.csv": ""})
    run(spec, store)
    write_files(tmp_path, {"report.html": ""})
    assert fit_count(run(spec, store)) == 2
    write_files(tmp_path, {"b.csv": ""})
    assert scores(run(spec, store)) == [2]


def test_a_project_may_lie_where_the_system_keeps_files(tmp_path, store, monkeypatch):
    others = (*ownership._not_the_users(), str(tmp_path))
    monkeypatch.setattr(ownership, "_not_the_users", lambda: others)
    spec = project(tmp_path / "project", "helper.N", top="import helper", **{"helper.py": "N = 3"})
    assert scores(run(spec, store)) == [3]


def test_an_edit_redraws_no_random_number(tmp_path, store):
    top = "import helper\nfrom sweeps import Learner, Utterances, Allomorphs\n" + textwrap.dedent("""
        class Dice(Learner):
            name, takes, item_kind, sample_metrics = "dice", Utterances, Allomorphs, {"roll": ""}
            tables = {"rolls": {"roll": float}}
            def fit(self, sample, rng): return {"rolls": {"roll": [rng.random()]}}
            def measure(self, sample, fit): return {"roll": fit["rolls"]["roll"][0]}
    """)
    write_files(tmp_path, {"dice.py": top, "helper.py": "N = 1"})
    spec = {"name": "spec", "data": {"corpus": "nursery", "sizes": [1], "replicates": 2}}
    spec["learners"] = [{"file": tmp_path / "dice.py"}]
    before = scores(run(spec, store))
    put(tmp_path / "helper.py", 2)
    results = run(spec, store)
    assert (scores(results), fit_count(results)) == (before, 4)


def test_a_table_that_changes_during_a_run_stops_it(tmp_path, store, monkeypatch):
    spec = project(tmp_path, "open(HERE / 'n.txt').read()", scales="[1, 2]", **{"n.txt": "3"})
    with monkeypatch.context() as editing:
        add = Writer.add
        editing.setattr(Writer, "add", lambda *arguments: (add(*arguments), put(tmp_path / "n.txt", 50)))
        with pytest.raises(FileChanged, match=r"n\.txt has changed during the run"):
            run(spec, store)
    assert scores(run(spec, store)) == [50, 100]


def test_two_learners_each_get_the_helper_beside_them(tmp_path, store):
    project(tmp_path / "a", "helper.N", top="import helper", **{"helper.py": "N = 3"})
    project(tmp_path / "b", "N", first="from helper import N", **{"helper.py": "N = 5"})
    (other := tmp_path / "b/mine.py").write_text(other.read_text().replace('"mine"', '"other"'))
    (spec := tmp_path / "a/spec.toml").write_text(spec.read_text() + '[[learners]]\nfile = "../b/mine.py"')
    assert scores(run(spec, store)) == [3, 5]
    assert "helper" not in sys.modules


def test_a_module_that_the_script_has_imported_is_read_afresh(tmp_path, store, monkeypatch):
    put(tmp_path / "lib/shared_numbers.py", 3)
    monkeypatch.syspath_prepend(tmp_path / "lib")
    monkeypatch.setitem(sys.modules, "shared_numbers", stale := __import__("shared_numbers"))
    spec = project(tmp_path / "project", "N", top="from shared_numbers import N")
    assert scores(run(spec, store)) == [3]
    put(tmp_path / "lib/shared_numbers.py", 5)
    assert scores(run(spec, store)) == [5]
    assert sys.modules["shared_numbers"] is stale


def test_numbas_cache_does_not_outlive_an_edit_of_a_callee(tmp_path, store):
    top = "import numba\nfrom helper import inner\n@numba.njit(cache=True)\ndef outer(): return inner()"
    spec = project(tmp_path, "outer()", top=top)
    for number in (3, 5):
        write_files(tmp_path, {"helper.py": f"import numba\n@numba.njit\ndef inner(): return {number}"})
        assert scores(run(spec, store)) == [number]


def test_an_error_shows_the_line_of_the_helper_and_its_repair_is_noticed(tmp_path, store):
    spec = project(tmp_path, "helper.f()", top="import helper", **{"helper.py": "def f():\n  return 1 / 0"})
    assert "(helper.py, line 2)" in command("run", spec, "--store", store, "--inline").out
    write_files(tmp_path, {"helper.py": "def f():\n  return 1 / 4"})
    assert scores(run(spec, store)) == [0.25]


@pytest.mark.parametrize(
    "imports",
    [
        "import learners.mine, learners.errors, learners.vowels; import sweeps",
        "import sweeps; import learners.mine, learners.errors, learners.vowels",
        "from learners.vowels import WHOSE; import learners.mine, learners.errors, sweeps",
    ],
)
def test_a_script_may_have_a_package_called_learners(tmp_path, imports):
    modules = dict.fromkeys(["__init__", "errors"], "WHOSE = 'mine'")
    modules |= dict.fromkeys(["mine", "vowels"], "from sweeps import Clusterer\nWHOSE = 'mine'")
    write_files(tmp_path, {f"learners/{name}.py": text for name, text in modules.items()})
    script = f"{imports}; import sweeps.engine.run\n"
    script += "print(*(each.WHOSE for each in (learners, learners.mine, learners.errors, learners.vowels)))"
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ended.stdout == "mine mine mine mine\n", ended.stderr
