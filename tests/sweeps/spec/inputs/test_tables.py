"""Several [[data]] tables, children and ages."""

import pytest

from learners.errors import InputError
from sweeps.plan.plan import make_plan
from sweeps.spec.spec import load_spec
from tests.examples import command, fit_count, run, small_spec, value, write_files

WORDS = ["ba", "du", "gi", "lo", "me", "na", "po", "ri"]
COUNTER = """
from sweeps import Allomorphs, Learner, Utterances

class Counter(Learner):
    name = "counter"
    takes, item_kind = Utterances, Allomorphs
    item_metrics = {"heard": "A tenth of the words with this ending"}

    def fit(self, sample, rng):
        return {}

    def measure_items(self, sample, fit, items):
        words = [word for words in sample.spelt() for word in words]
        return [{"heard": sum(word[-1] == item.affixes[0][1] for word in words) / 10} for item in items]
"""


def visit(child, age, count, ending):
    lines = [f"*MOT:\t{WORDS[number % 8]}{ending} ." for number in range(count)]
    people = f"@Participants:\tCHI {child} Target_Child, MOT Mother, FAT Father"
    header = ["@Begin", "@Languages:\tspa", people, f"@ID:\tspa|study|CHI|{age}||||Target_Child|||"]
    return "\n".join([*header, *lines, "*FAT:\tsal sin .", "@End\n"])


@pytest.fixture
def family(tmp_path):
    """Ana hears -s at 6 months and -n at 9. Bo hears them the other way round, and his files are out of order."""
    visits = {"a1": ("Ana", "0;06.", 15, "s"), "a2": ("ANA", "0;09.15", 15, "n")}
    visits |= {"b1": ("Bo", "1;00.", 47, "s"), "b2": ("Bo", "0;07.", 15, "n")}
    write_files(tmp_path, {f"talk/{name}.cha": visit(*each) for name, each in visits.items()} | {"c.py": COUNTER})
    return lambda **data: {
        "data": {"name": "talk", "corpus": str(tmp_path / "talk"), "fractions": ["1/16", "1/4", "1/2", 1]} | data,
        "learners": [{"file": str(tmp_path / "c.py")}],
        "items": {"s": "-s", "n": "-n", "l": "-l"},
        "expect": {
            "order": ["s", "n"],
            "findings": [{"months": 6, "item": "s", "detected": True}, {"months": 6, "item": "n", "detected": False}],
        },
    }


def test_each_child_has_sizes_and_ages_of_its_own_and_is_a_factor(family, store):
    results = run(family(child="each", scheme="chronological") | {"seed": [1, 2]}, store)
    assert not results.rows("FROM luck")
    onsets = (
        "SELECT DISTINCT data_child, item, upper, round(onset_months, 2) FROM onsets WHERE item <> 'l' ORDER BY ALL"
    )
    assert results.sql(onsets).fetchall() == [
        ("Ana", "n", 32, 9.49),
        ("Ana", "s", 8, 6),
        ("Bo", "n", 16, 7),
        ("Bo", "s", 32, 12),
    ]
    assert value(results, "SELECT points, holds, reversed FROM verdict_shares") == (2, 0.5, 0.5)
    assert value(results, "SELECT parameter, holds_for, breaks_for FROM margins") == ("data_child", "Ana", "Bo")
    assert value(results, "SELECT change FROM nearest_changes") == "data_child = Bo"
    assert value(results, "SELECT total FROM sensitivity WHERE outcome = 'holds'") == 1
    agreeing = """SELECT count(*) FROM specifications AS s JOIN orders USING (setting, threshold, crossing, ordering)
                  WHERE input = 'data_child = ' || s.data_child"""
    assert value(results, agreeing) == 4
    assert value(results, "SELECT DISTINCT settings FROM next_experiments") == 2
    figures = results.figures()
    assert {"phases", "specifications", "metrics"} <= set(figures)
    assert "data child: Bo" in [each.get_text() for each in figures["specifications"].axes[1].get_yticklabels()]


def test_pooled_children_are_heard_in_order_of_age(family, store):
    results = run(family(scheme=["chronological", "contiguous"], fractions=["1/24", "1/4", 1]), store)
    months = (
        "SELECT scheme, list(round(onset_months) ORDER BY item) FROM onsets WHERE item <> 'l' GROUP BY 1 ORDER BY 1"
    )
    assert results.sql(months).fetchall() == [("chronological", [6, 6]), ("contiguous", [None, None])]
    assert value(results, "SELECT mean FROM curves WHERE scheme = 'chronological' AND size = 24 AND item = 'n'") == 0.9


@pytest.mark.parametrize(
    ("data", "column", "sizes"),
    [
        ({"speakers": ["MOT", "FAT"]}, "data_speakers", {"MOT FAT": 96}),
        ({"speakers": [["FAT"], "MOT FAT"]}, "data_speakers", {"FAT": 4, "MOT FAT": 96}),
        ({"max_months": [6, 9, "none"]}, "data_max_months", {6: 16, 9: 48, None: 96}),
        (
            {"min_months": [6, 9], "max_months": [7, 12], "together": ["min_months", "max_months"]},
            "data_min_months",
            {6: 32, 9: 64},
        ),
        ({"child": ["bo", ["Ana", "Bo"], "All"]}, "data_child", {"Bo": 64, "Ana + Bo": 96, "all": 96}),
        ({"held_out": [0, 0.25]}, "data_held_out", {0: 96, 0.25: 72}),
    ],
)
def test_what_is_read_sweeps(family, store, data, column, sizes):
    results = run(family(**data, fractions=[1]), store)
    assert dict(results.sql(f"SELECT DISTINCT {column}, size FROM curves").fetchall()) == sizes


def test_a_table_names_children_and_ages_in_its_columns(tmp_path):
    rows = "utterance;Child;months;corpus\nə hɛn;Ann;9,5;A\nðə hɛn;;9,5;A\nə ræn;ann;7;B\n"
    (path := tmp_path / "talk.csv").write_text(rows)
    shown = command("corpus", path, "--child", "each").out
    assert all(part in shown for part in ["child: A/Ann", "9.5 to 9.5 months", "child: B/ann", "naming no child: 1"])
    path.write_text(rows.replace("7", "seven"))
    assert command("corpus", path).status == 0
    with pytest.raises(InputError, match='row 4: "seven"'):
        make_plan(load_spec(small_spec({"corpus": path, "scheme": "chronological"})))


def test_each_corpus_has_its_own_reading_sizes_items_and_order(tmp_path, store):
    (tmp_path / "es.txt").write_text("Los gatos comen\nel gato come\n" * 4)
    spanish = {"name": "es", "corpus": tmp_path / "es.txt", "notation": "letters", "sizes": [2, 8], "replicates": 1}
    spanish |= {"items": {"-z/-s": "-s", "-ing": [], "-d/-t": [], "verb": "-n"}, "expect": {"order": ["verb", "-z/-s"]}}
    spec = small_spec()
    results = run(spec | {"data": [spec["data"], spanish]}, store)
    items = "SELECT corpus, list(DISTINCT item ORDER BY item) FROM {} WHERE item NOT NULL GROUP BY 1 ORDER BY 1"
    expected = [("es", ["-z/-s", "verb"]), ("nursery", ["-d/-t", "-ing", "-z/-s"])]
    assert all(results.sql(items.format(view)).fetchall() == expected for view in ("scores", "curves", "onsets"))
    assert value(results, "SELECT count(*), count(*) FILTER (status = 'done') FROM trials") == (11, 11)
    plural = (
        "SELECT mean FROM curves WHERE corpus = 'es' AND item = '-z/-s' AND size = 8 AND metric = 'parse_reliability'"
    )
    assert value(results, plural) == 0.5
    assert {row[0] for row in results.parses("gatos").select("corpus").fetchall()} == {"es"}
    assert "verb > -z/-s" in results.robustness().verdict[0]
    run(spec | {"name": "alone"}, store)
    assert value(
        results, "SELECT count(*), count(DISTINCT (setting, ordering)) FROM orders WHERE corpus = 'nursery'"
    ) == (2, 1)
    assert fit_count(results) == 11


def test_one_corpus_under_two_names_shares_its_trials_and_keeps_its_items_apart(store):
    data = small_spec()["data"]
    results = run(small_spec() | {"data": [data, data | {"name": "other", "items": {"-ing": "-i"}}]}, store)
    assert fit_count(results) == 9
    query = "SELECT count(*), count(DISTINCT mean) FROM curves WHERE size = 2048 AND metric = 'score' AND item = '{}'"
    assert (value(results, query.format("-ing")), value(results, query.format("-d/-t"))) == ((2, 2), (2, 1))
    assert value(results, "SELECT DISTINCT status FROM trials") == "done"


def test_tables_that_overlap_make_a_union():
    data = small_spec()["data"]
    spec = small_spec() | {"data": [data | {"noise": [0, 0.1]}, data | {"boundary_noise": [0, 0.1]}]}
    assert make_plan(load_spec(spec)).setting_count == 3


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"replicates": 2}, "different sizes, replicates"),
        ({"noise": 0.1, "items": {"-ing": "-i"}}, "Give each a name of its own"),
        ({"name": "nursery", "corpus": "NURSERY", "noise": 0.1}, "Give each a name of its own"),
        ({"name": "b", "corpus": ["nursery", "german"]}, "a name is for one corpus"),
        ({"name": "b", "items": {"-ing": []}}, r'for \[\[data\]\] 2: order: "-ing" is not in'),
        ({"name": "b", "expect": {"threshold": 0.1}}, 'unknown key "threshold"'),
        ({"child": "each"}, r"\[\[data\]\] 2: child cannot apply to nursery"),
        ({"scheme": "chronological"}, "gives no ages"),
        ({"held_out": 1}, "leaves nothing"),
        ({"noise": 1.5}, "from 0 to 1"),
        ({"noise": {"from": 0, "to": 1, "steps": 20_000}}, "limit is 10,000"),
        ({"scale": "bark"}, "scale cannot apply to nursery"),
        ({"unit": "syllable"}, "unit changes nothing for affix"),
        ({"confusions": "c.csv"}, "does nothing without noise"),
        ({"rules": "x -> t"}, r'rules on nursery .*: the rule "x -> t"'),
    ],
)
def test_a_table_that_does_not_fit_is_refused_before_any_work(store, other, message):
    data = small_spec()["data"]
    with pytest.raises(InputError, match=message):
        run(small_spec() | {"data": [data, data | other]}, store)
    assert not store.exists()


def test_an_unknown_child_is_refused_with_the_known_ones(family):
    with pytest.raises(InputError, match=r'no speech to "Anna". Did you mean "Ana"'):
        make_plan(load_spec(family(child="Anna")))
