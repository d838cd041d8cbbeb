import json
import math

import pytest

import sweeps
from sweeps.robustness.evidence import hypotheses
from tests.examples import command, run, small_spec, value
from tests.sweeps.planted import planted, steps

# On an axis from 1 to 6, a is detected from 2 on and b from 2 + x. So with no lapse the likelihood is x / 5.
CURVES = "rises(2)", "rises(2 + x)", "rises(2.5)"
FINDINGS = [
    {"months": 6, "item": "a", "detected": True},
    {"months": 6, "item": "b", "detected": False, "held_out": True},
]
KNOWN = {"findings": FINDINGS, "lapse": 0}
MODELS = [{"label": "wide", "x": [0, 1, 2, 3]}, {"label": "late", "x": 3}, {"x": 1}]


def test_overlapping_models_get_their_known_evidence_posteriors_and_predictions(tmp_path, monkeypatch):
    results = planted(tmp_path, *CURVES, learner=MODELS, expect=KNOWN, seed=[1, 2])
    found = results.sql("SELECT x, likelihood, matched, labels FROM likelihoods WHERE seed = 1 ORDER BY x").fetchall()
    assert found == [
        (0, 0, 1, ["wide"]),
        (1, pytest.approx(0.2), 2, ["wide"]),
        (2, pytest.approx(0.4), 2, ["wide"]),
        (3, pytest.approx(0.6), 2, ["wide", "late"]),
    ]
    columns = "evidence, error, bayes_factor, held_out, held_out_chance, effective_points, points"
    assert {name: row for name, *row in results.sql(f"SELECT model, {columns} FROM evidence").fetchall()} == {
        "late": pytest.approx([0.6, 0, 3.6, 0.75, 1 / 3, 1, 1]),
        "wide": pytest.approx([0.3, 0, 1.8, 0.375, 1 / 3, 36 / 14, 4]),
        "planted": pytest.approx([0.2, 0, 1.2, 0.25, 1 / 3, 1, 1]),
    }
    assert value(results, "SELECT mean, low, high FROM posteriors") == pytest.approx((14 / 6, 1, 3))
    untested = "SELECT probability FROM predictions WHERE model = 'wide' AND item = 'c' AND finding IS NULL"
    assert value(results, untested) == pytest.approx(4.5 / 6)
    monkeypatch.setattr(hypotheses, "MAX_PREDICTING_SETTINGS", 6)
    assert value(sweeps.open(tmp_path / "store"), untested) == pytest.approx(4.5 / 6, abs=0.06)

    printed = " ".join(command("compare", "--store", tmp_path / "store").out.split())
    for part in ["Of 3 models, late explains", "against chance is 3.6: positive evidence", "c at 6 months", "coarse"]:
        assert part in printed
    assert results.robustness().verdict[0].startswith("Of 3 models")
    answer = json.loads(command("compare", "planted", "--format", "json", "--store", tmp_path / "store").out)
    assert [row["model"] for row in answer["ranking"]] == ["late", "wide", "planted", "chance"]


def test_alternatives_equal_a_run_with_that_lapse_or_threshold(tmp_path):
    results = planted(tmp_path, *CURVES[:2], learner={"x": [1, 2]}, expect=KNOWN)
    (row,) = results.compare().alternatives
    for name, choice in [("lapse", 0.2), ("threshold", 0.7)]:
        planted(tmp_path, *CURVES[:2], learner={"x": [1, 2]}, expect=KNOWN | {name: choice})
        assert value(results, "SELECT bayes_factor FROM evidence") == pytest.approx(row[f"{name} {choice}"])


def test_alternatives_weigh_the_tested_items_alone(tmp_path):
    findings = [{"months": 6, "item": "b", "detected": True}, {"months": 8, "item": "d", "detected": False}]
    spec = small_spec(learner={"w_mono": [-32, -28, -24]}, items={"a": "-s", "b": "-z", "c": "-i", "d": "-d"})
    spec["expect"] = {"findings": findings}
    (row,) = run(spec, tmp_path).compare().alternatives
    again = run(spec | {"expect": {"findings": findings, "threshold": 0.7}}, tmp_path)
    assert value(again, "SELECT bayes_factor FROM evidence") == pytest.approx(row["threshold 0.7"])


def test_a_design_gets_an_error_over_its_points_and_its_stated_reference_counts_for_nothing(tmp_path):
    design = {"x": {"from": 0, "to": 3}, "y": {"from": 0, "to": 1}, "design": {"sobol": 16}}
    expect = KNOWN | {"reference": {"x": 3, "y": 0}}
    results = planted(tmp_path, *CURVES[:2], learner=design, expect=expect)
    points, evidence, error = value(results, "SELECT points, evidence, error FROM evidence")
    assert (points, evidence) == (64, pytest.approx(0.3, abs=0.02))
    assert error == pytest.approx(0.6 / (12 * 2 * 16) ** 0.5, rel=0.4)  # each family has two draws of x
    assert value(results, "SELECT sum(share), sum(prior) FROM posterior_maps") == pytest.approx((1, 1))
    assert {"posteriors", "predictions"} <= set(results.figures())


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"expect": KNOWN | {"findings": FINDINGS[:1]}}, "different findings"),
        ({"expect": KNOWN | {"lapse": 0.1}}, "lapse of"),
        ({"expect": KNOWN, "data": {"sizes": [2, 8, 32]}}, "different ranges of sizes"),
        ({}, '"other" has no findings'),
    ],
)
def test_models_that_were_judged_differently_are_refused(tmp_path, other, cause):
    planted(tmp_path, *CURVES[:2], learner={"x": 1}, expect=KNOWN)
    results = planted(tmp_path, *CURVES[:2], learner={"x": 2}, name="other", **other)
    with pytest.raises(sweeps.InputError, match=cause):
        results.compare("planted", "other")


def test_sweeps_with_other_ladders_and_labels_of_items_are_compared(tmp_path):
    planted(tmp_path, *CURVES[:2], learner={"x": 1}, expect=KNOWN)
    renamed = KNOWN | {"findings": [each | {"item": each["item"].upper()} for each in FINDINGS]}
    data = {"sizes": [2, 4, 16, 64]}
    results = planted(tmp_path, *CURVES[:2], learner={"x": 2}, expect=renamed, labels="AB", data=data, name="other")
    assert results.compare().verdict[0].startswith("Of 2 models, planted (other) explains")


def test_a_model_with_a_failed_trial_has_no_evidence(tmp_path):
    models = [{"label": "sound", "x": 1}, {"label": "broken", "x": steps(2)}]
    results = planted(tmp_path, "rises(2)", "rises(2 + 1 / x)", learner=models, expect=KNOWN)
    assert value(results, "SELECT evidence FROM evidence WHERE model = 'broken'") is None
    assert "there is no evidence for broken" in results.compare().verdict[0]


def test_each_front_end_and_each_input_is_a_model(store):
    spec = small_spec(learner={"words": ["gold", {"name": "puddle", "folds": [1, 2]}]}, data={"noise": [0, 0.1]})
    spec["expect"] = {"findings": [{"months": 6, "item": next(iter(spec["items"])), "detected": True}]}
    found = run(spec, store).sql("SELECT model, input, prior FROM evidence ORDER BY ALL").fetchall()
    assert found == [
        (model, f"data_noise = {noise}", prior)
        for model, prior in [("affix", None), ("affix after puddle", "words_folds 1 to 2")]
        for noise in (0, 0.1)
    ]
    assert "ranking" in sweeps.open(store).figures()


@pytest.mark.parametrize(
    ("learners", "cause"),
    [
        ([{"name": "tp", "label": "mine"}, {"name": "affix", "label": "mine"}], "both have the label"),
        ([{"name": "affix", "words": {"name": "tp", "label": "mine"}}], "names a whole model"),
        ([{"name": "affix", "label": ["a", "b"]}], "label: give text"),
    ],
)
def test_a_misplaced_label_is_refused(store, learners, cause):
    with pytest.raises(sweeps.InputError, match=cause):
        run(small_spec() | {"learners": learners, "expect": {}}, store)


FEATURES = """
from sweeps import AffixFeatures, Weight

class Cues(AffixFeatures):
    name = "cues"
    w_bias: Weight = 1.0
    w_length: Weight = 0.0

    def features(self, words, affix, is_suffix):
        return None if affix == ("d",) else {"w_length": len(affix), "%s": 1}
"""


def test_features_are_weighed_by_their_names_in_one_trial(tmp_path, store):
    (file := tmp_path / "cues.py").write_text(FEATURES % "w_bias")
    spec = {"data": {"corpus": "nursery", "sizes": [9], "replicates": 1}, "items": {"a": ["-z", "-ɪŋ", "-d"]}}
    spec["learners"] = [{"file": file, "w_length": [-2, 3]}]
    results = run(spec, store)
    expected = [sum(1 / (1 + math.exp(1 + weight * length)) for length in (1, 2)) / 3 for weight in (-2, 3)]
    assert value(results, "SELECT list(value ORDER BY w_length) FROM scores") == pytest.approx(expected)
    assert value(results, "SELECT count(*) FROM trials") == 1
    file.write_text(FEATURES % "bias")
    assert "the keys w_bias, w_length" in value(run(spec, store), "SELECT error FROM trials")


def test_a_table_of_findings_may_say_which_are_held_out(tmp_path):
    (file := tmp_path / "findings.csv").write_text("Months;Item;Detected;Held_out\n6;a;yes;\n6;b;no;YES\n")
    results = planted(tmp_path, *CURVES[:2], learner={"x": 3}, expect=KNOWN | {"findings": file})
    assert value(results, "SELECT held_out FROM evidence") == pytest.approx(0.75)
