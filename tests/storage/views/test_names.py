"""A user's parameter may have any name."""

import keyword
import re

import pytest

import sweeps
from storage.views.names import OWN_VIEWS, free_names
from tests.examples import command, fit_count, run, small_spec, value, write_files

LEARNER = """from sweeps import AffixScorer
class Mine(AffixScorer):
    name = {name!r}
    {fields}
    def score(self, words, affix, is_suffix):
        return len(words) / 100
"""
TABLE = """from sweeps import Allomorphs, Learner, Utterances
class Mine(Learner):
    name, takes, item_kind = "mine", Utterances, Allomorphs
    tables = {{{table!r}: {{"x": {kind}, "size": int, "n": int}}}}
    n: int = 7
    def fit(self, sample, rng):
        return {{{table!r}: {{"x": [{kind}(2)], "size": [3], "n": [4]}}}}
"""


def spec_with(folder, fields, name="mine", sweep="small", **parameters):
    write_files(folder, {f"{name}.py": LEARNER.format(name=name, fields="; ".join(fields))})
    learner = {"file": folder / f"{name}.py"} | parameters
    return small_spec(data={"fractions": ["1/512", "1/256"], "replicates": 2}, learners=[learner], name=sweep)


def views_of(results):
    connection = results.snapshot().connection
    return {view: connection.sql(f'FROM "{view}"').columns for (view,) in connection.sql("SHOW TABLES").fetchall()}


def test_a_name_that_is_free_keeps_itself():
    assert free_names(["n", "learner_n", "N", "x"], ["n"]) == [
        "learner_learner_n",
        "learner_n",
        "learner_learner_learner_N",
        "x",
    ]


def test_every_word_of_the_views_and_of_the_contract_can_be_a_parameter(tmp_path, store):
    plain = run(small_spec(name="plain"), store)
    own = views_of(plain)
    shared = set(own["settings"])
    scripts = " ".join(
        sql
        for (sql,) in plain.snapshot().connection.sql("SELECT sql FROM duckdb_views() WHERE NOT internal").fetchall()
    )
    words = {word.lower() for word in re.findall(r"\b[a-zA-Z]\w{0,24}\b", scripts) if not re.search(r"\d", word)}
    words |= {"p", "r", "k", "word", "stem", "timeout", "design", "file", "cost", "version", "check", "fit", "summary"}
    words |= {"tables", "stochastic", "apply", "copy", "json", "model_size", "α", "best", "x", "y"}
    names = sorted(word for word in words - {"name", "score", "words"} if not keyword.iskeyword(word))
    names = [name for name in names if not name.startswith("learner_")]
    fields = [f"{name}: float = {number}" for number, name in enumerate(names)]
    results = run(spec_with(tmp_path, fields, n=[-2, 1e4], learner_file=-3), store)
    expected = dict(zip(names, range(len(names)), strict=True)) | {"n": -2, "file": -3}

    for view in ("settings", "scores", "curves", "onsets", "orders", "lexicons", "specifications"):
        (row,) = results.rows(f"SELECT min(COLUMNS(*)) FROM {view} WHERE sweep = 'small'")
        taken = (set(own[view]) - shared) | {
            "sweep",
            "setting",
            "point",
            "learner",
            "corpus",
            "talkers",
            "scheme",
            "seed",
        }
        taken |= {"count", "reliability"}  # the affix learner's, which are text
        taken |= {name for name in shared if name.startswith("data_")}
        assert {name: row[f"learner_{name}" if name in taken else name] for name in names} == expected, view
    for view in own:
        results.sql(f"FROM {view}").fetchall()
    assert results.parses(["bæbz"], "plain").fetchall()
    for arguments in (["order"], ["status"], ["robustness"], ["report", "--output", tmp_path / "report.html"]):
        assert command(*arguments, "small", "--store", store).status == 0


@pytest.mark.parametrize("name", ["size", "mean", "ordering", "seed", "Select", "onset"])
def test_the_figures_follow_a_parameter_with_a_views_name(tmp_path, store, name):
    spec = spec_with(tmp_path, [f"{name}: float = 1"], **{name: [1, 2]})
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text().replace("/ 100", f"/ 100 * self.{name}"))
    results = run(spec, store)
    entries = results.figures().entries
    for figure in ("metrics", "phases"):
        assert {row["x"] for row in results.rows(entries[figure].chart.sql)} == {1, 2}
    assert results.rows(entries["curves"].chart.sql)


def test_names_may_differ_in_letter_case_alone(tmp_path, store):
    results = run(spec_with(tmp_path, ["K: int = 1", "k: int = 2", "alpha_L: float = 1"], K=3, k=4, alpha_l=5), store)
    assert value(results, "SELECT K, learner_k, alpha_l FROM settings") == (3, 4, 5)


def test_one_name_may_have_several_types_in_a_store(tmp_path, store):
    results = run(spec_with(tmp_path, ["count: int = 3", "w_mono: float = 1", "x: int = 1"]), store)
    assert value(results, "SELECT count, w_mono, x FROM settings") == (3, 1, 1)
    run(spec_with(tmp_path, ["x: float = 0.4"], "real", "real"), store)
    run(spec_with(tmp_path, ["x: str = 'a'"], "text", "text"), store)
    run(small_spec(name="affix"), store)
    assert results.sql("SELECT count, learner_count, w_mono, x, learner_x FROM settings ORDER BY sweep").fetchall() == [
        ("types", None, -28, None, None),
        (None, None, None, 0.4, None),
        (None, 3, 1, 1, None),
        (None, None, None, None, "a"),
    ]


def test_a_learner_may_have_the_name_of_a_built_in_one(tmp_path, store):
    spec = spec_with(tmp_path, [], "tp")
    assert value(run(spec, store), "SELECT DISTINCT learner, metric FROM scores") == ("tp", "score")
    with pytest.raises(sweeps.InputError, match='two different learners are named "tp"'):
        run(spec | {"learners": [*spec["learners"], {"name": "tp"}]}, store)


def test_a_value_of_none_is_shown_and_can_be_given(tmp_path, store):
    results = run(spec_with(tmp_path, ["cap: float | None = None"], cap=["none", 3]), store)
    assert value(results, "SELECT list(cap ORDER BY cap) FROM settings") == [3, None]
    printed = command("order", "--store", store).out
    assert re.search(r"^ *cap +ordering", printed, re.MULTILINE)
    assert re.search(r"^ *none +\S", printed, re.MULTILINE)
    assert "cap = none" in printed


def test_a_changed_type_of_a_column_recomputes(tmp_path, store):
    spec = {"data": {"corpus": "nursery", "sizes": [1], "replicates": 1}, "learners": [{"file": tmp_path / "mine.py"}]}
    for count, (kind, expected) in enumerate([("int", 2), ("str", "2"), ("float", 2.0)], 1):
        write_files(tmp_path, {"mine.py": TABLE.format(table="found", kind=kind)})
        results = run(spec, store)
        assert value(results, "SELECT x, size, learner_size, n, learner_n FROM found") == (expected, 1, 3, 4, 7)
        assert fit_count(results) == count


def test_a_table_may_have_the_name_of_a_view(tmp_path, store):
    write_files(tmp_path, {"mine.py": TABLE.format(table="pairs", kind="int")})
    spec = {"data": {"corpus": "nursery", "sizes": [1], "replicates": 1}, "learners": [{"file": tmp_path / "mine.py"}]}
    results = run(spec, store)
    assert value(results, "SELECT x FROM learner_pairs") == 2
    tables = {table for learner in results.store.manifest.fit_tables.values() for table in learner[:1]}
    built_in = {view for view, columns in views_of(results).items() if "replicate" in columns and "seed" in columns}
    assert set(OWN_VIEWS) == (views_of(results).keys() - built_in - {f"learner_{name}" for name in tables}) | {
        "scores",
        "trials",
    }
