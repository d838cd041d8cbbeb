import pytest

from learners.errors import InputError
from sweeps.plan.plan import make_plan
from sweeps.plan.reference import reference_keys
from sweeps.spec.axes import Range, real_axis, whole_number_axis
from sweeps.spec.spec import load_spec
from tests.examples import SMALL_TOML, small_spec


def keys(spec):
    plan = make_plan(load_spec(spec))
    return [(each.setting_keys().tolist(), each.analysis_keys().tolist()) for each in plan.series]


def test_ranges_include_their_ends():
    assert real_axis({"from": -1, "to": 1, "steps": 5}).tolist() == [-1, -0.5, 0, 0.5, 1]
    assert real_axis({"from": 1, "to": 1000, "steps": 4, "scale": "log"}).tolist() == [1, 10, 100, 1000]
    assert whole_number_axis({"from": 3, "to": 5}, 0) == [3, 4, 5]


def test_a_refined_range_meets_the_old_points():
    fine = set(real_axis({"from": 1.3, "to": 1.8, "steps": 51}))
    assert set(real_axis({"from": 1.4, "to": 1.7, "steps": 7})) < fine
    assert {1.44, 1.55, 1.64} < fine


def test_large_seeds_stay_apart():
    assert whole_number_axis({"from": 20270102000001, "to": 20270102000002}, 0) == [20270102000001, 20270102000002]


def test_a_grid_past_the_limit_is_refused_before_its_values_are_made(monkeypatch):
    monkeypatch.setattr(Range, "values", lambda *_: pytest.fail("the values were made"))
    huge = {"from": 0, "to": 1, "steps": 4_000_000}
    with pytest.raises(InputError, match="the limit is 5,000,000"):
        load_spec(small_spec(learner={"w_mono": huge, "w_terminus": huge}))


def test_equal_values_are_one_setting():
    spec = small_spec()
    spec["learners"] = [{"name": "affix", "w_mono": [0, 0.0, -0.0, 1]}, {"name": "affix", "w_mono": [1.0, 2]}]
    assert make_plan(load_spec(spec)).setting_count == 3


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SMALL_TOML.replace("\n", "\r\n"),
        SMALL_TOML.replace("w_mono", "W_Mono").replace("[data]", "[Data]").replace('"affix"', '"Affix"'),
        SMALL_TOML.replace('"1/8"', "0.125").replace("[-28, -20]", "[-20.0, -28]"),
    ],
)
def test_spelling_that_carries_no_meaning_changes_nothing(tmp_path, text):
    (tmp_path / "clean.toml").write_text(SMALL_TOML)
    (tmp_path / "other.toml").write_text(text, newline="")
    assert keys(tmp_path / "other.toml") == keys(tmp_path / "clean.toml")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (small_spec(sead=1), 'unknown key "sead". Did you mean "seed"'),
        (small_spec(seed=[]), "seed: the list is empty"),
        (small_spec(seed={"from": 5, "to": 1}), "range is empty"),
        (small_spec(seed=1.5), "whole numbers"),
        *(
            (small_spec(data={key: 10**5_000}), f"{key}: a whole number is too large")
            for key in ["sizes", "max_months"]
        ),
        (small_spec(expect={"findings": range(10**12)}), "more values than the limit"),
        (small_spec(name="a\0b"), "is no text"),
        (small_spec(items={"\ud800": "-z"}), "is no text"),
        (small_spec(data={"scheme": "shufled"}), 'Did you mean "shuffled"'),
        (small_spec(data={"fractions": ["1/0"]}), "fractions above 0"),
        (small_spec(data={"sizes": [5]}), "not both"),
        (small_spec(data={"replicates": 0}), "replicates"),
        (small_spec(data={"scheme": "nested", "replicates": 10**9}), "trials and the limit"),
        (small_spec(learner={"name": "afix"}), 'Did you mean "affix"'),
        (small_spec(learner={"w_mono": "heavy"}), "w_mono: give numbers"),
        (small_spec(learner={"w_mono": float("nan")}), "w_mono: give numbers"),
        (small_spec(learner={"w_mono": {"from": -1, "to": 1}}), "needs a number of steps"),
        (small_spec(learner={"w_mono": {"from": 0, "to": 1, "steps": 3, "scale": "log"}}), "cannot include 0"),
        (small_spec(learner={"count": "type"}), 'Did you mean "types"'),
        (small_spec(expect={"order": ["-z/-s", "ing"]}), 'Did you mean "-ing"'),
        (small_spec(expect={"metric": "scor"}), 'Did you mean "score"'),
        (small_spec(expect={"reference": {"w_mono": -3}}), "no setting has w_mono = -3"),
        (small_spec(expect={"findings": [{"months": 6, "item": "-ing"}]}), "detected: this key is needed"),
        (small_spec(items={"a": "z"}) | {"expect": {}}, "not an affix"),
        (small_spec(items={"a": "-ɪŋɪŋɪŋ"}) | {"expect": {}}, "at most 5"),
        (small_spec(items={"a": {"contrast": ["i", "ɪ"]}}) | {"expect": {}}, "not a kind of item"),
    ],
)
def test_bad_input_names_the_key_and_the_fix(spec, message):
    with pytest.raises(InputError, match=message):
        reference_keys(make_plan(load_spec(spec)))
