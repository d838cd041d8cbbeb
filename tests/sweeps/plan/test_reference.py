"""A design's stated reference, and the one rule for "holds"."""

from tests.examples import command, run, small_spec, value
from tests.sweeps.planted import planted

DESIGN = {"x": {"from": 0, "to": 1}, "y": {"from": 0, "to": 1}, "design": {"sobol": 4}}


def test_the_stated_point_of_a_design_is_computed_and_left_out_of_the_shares(tmp_path):
    formulas = "rises(3)", "rises(4 if x == 0.3 else 2 + y / 2)"
    unstated = planted(tmp_path, *formulas, learner=DESIGN, seed=[1, 2]).robustness().to_dict()
    results = planted(tmp_path, *formulas, learner=DESIGN, seed=[1, 2], expect={"reference": {"x": 0.3, "y": 2}})
    assert value(
        results, "SELECT x, y, verdict, in_shares FROM orders SEMI JOIN reference_settings USING (setting)"
    ) == (
        0.3,
        2,
        "holds",
        False,
    )
    stated = results.robustness().to_dict()
    assert (stated["verdict_shares"][0]["points"], stated["verdict_shares"][0]["holds"]) == (16, 0)
    for table in ("verdict_shares", "parameter_ranges", "pairs", "sensitivity"):
        assert stated[table] == unstated[table]
    assert [row["share"] for row in stated["census"]] == [1]
    assert value(results, "SELECT holds FROM luck WHERE is_reference") == 1
    assert " 32  " in command("order", "--store", tmp_path / "store").out
    assert results.report(tmp_path / "report.html").exists()


def test_a_weight_that_the_reference_leaves_out_takes_its_default(store):
    ranges = {"w_mono": {"from": -40, "to": 0}, "w_terminus": {"from": -9, "to": 0}, "design": {"sobol": 2}}
    results = run(small_spec(learner=ranges, expect={"reference": {"w_mono": -28}}), store)
    run(small_spec(name="published"), store)
    onsets = "SELECT item, onset FROM onsets SEMI JOIN reference_settings USING (sweep, setting)"
    onsets += " WHERE sweep = '{}' ORDER BY 1"
    assert results.rows(onsets.format("small")) == results.rows(onsets.format("published"))


def test_the_table_and_the_figure_agree_on_a_reference_with_ties(tmp_path):
    results = planted(tmp_path, "rises(3)", "rises(3)", "rises(3.5)", expect={"order": None})
    assert value(results, "SELECT ordering, smallest_gap, holds FROM specifications WHERE is_chosen") == (
        "a = b > c",
        0,
        True,
    )
    drawn = results.rows(results.figures().entries["specifications"].chart.sql)
    assert [row["holds"] for row in drawn if row["threshold"] == 0.5] == [1, 1]
