"""Keys name stored work and seed its random streams. If one moves, every store computes again, with other draws.

These are the values of the first release. Do not update them to make a change pass: leave a new field out of the
key while it has the value that gives the old behaviour (see `learners.data.fields.added_field`).
"""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from learners.data.fields import added_field
from learners.kernels.streams import stream_from
from learners.registry import LEARNERS
from learners.segmenters.segmenter import Segmenter
from storage.corpora.sampling import as_samples
from storage.keys import BLANK, key_of, key_of_pairs, keys_of
from sweeps.plan.plan import make_plan
from sweeps.spec.expectations import Expect
from sweeps.spec.spec import load_spec
from tests.examples import run

SUFFIXES = {
    "items": {"-z/-s": ["-z", "-s"], "-ing": {"affixes": ["-ɪŋ"], "stems": ["bæb"]}},
    "expect": {"order": ["-z/-s", "-ing"], "findings": [{"months": 6, "item": "-ing", "detected": False}]},
}
CONTRAST = {"items": {"i-ɪ": {"contrast": ["i", "ɪ"]}}}
SCHEMES = ["shuffled", "contiguous", "nested"]
SPECS = {
    "affix": SUFFIXES
    | {
        "seed": [1, 2],
        "data": {"corpus": "nursery", "sizes": [20, 200], "replicates": 2, "scheme": SCHEMES},
        "learners": [{"name": "affix", "w_mono": [-28, -20], "words": ["gold", "jpsd", "puddle", "tp"]}],
    },
    "design": SUFFIXES
    | {
        "data": {"corpus": "nursery", "sizes": [20], "replicates": 1},
        "learners": [{"name": "affix", "w_mono": {"from": -40, "to": 0}, "design": {"sobol": 4}}],
    },
    "vowels": CONTRAST
    | {
        "data": {
            "corpus": ["vowel-lexicon", "vowel-tokens"],
            "talkers": ["all", "men"],
            "sizes": [30],
            "replicates": 2,
        },
        "learners": [{"name": "imm"}, {"name": "gradient"}],
    },
    "words": {
        "data": {"corpus": ["vowel-lexicon", "minimal-pairs"], "sizes": [30], "replicates": 2, "scheme": SCHEMES},
        "learners": [{"name": "lexical"}, {"name": "word_baseline"}],
    },
}
PINS = {
    "affix": {
        "corpora": "1df6ce3899b13c7c",
        "samples": "f6b765d3534ec12a",
        "items": "f58e016eb4fdefec",
        "trials": "456a1d3c5e68a739",
        "settings": "69a329c5bd697c19",
        "points": "1218a087a64720fc",
        "analyses": "f8af574594e298e7",
    },
    "design": {
        "corpora": "1df6ce3899b13c7c",
        "samples": "5cfa66ab42f4a8e5",
        "items": "f58e016eb4fdefec",
        "trials": "73552430fba468de",
        "settings": "fb85500e72885781",
        "points": "e001f6918607f8c5",
        "analyses": "85dba6c75fdfa49e",
    },
    "vowels": {
        "corpora": "2a1de849829cad5d",
        "samples": "0dc15987c6bf606d",
        "items": "96219ddaf1f53744",
        "trials": "a882a7a5bc2564a2",
        "settings": "1dfe75de9c4e5954",
        "points": "a725584fb51e08bb",
        "analyses": "98b3e1307a7d8961",
    },
    "words": {
        "corpora": "4690524d97d7e8ad",
        "samples": "055cfff1db84f13c",
        "items": "a0149c20ffa75c5c",
        "trials": "ab361e1b7baca585",
        "settings": "7aa8f00550156364",
        "points": "7fbeb42f414558e0",
        "analyses": "8f1df34122cf9edb",
    },
}
OWN_LEARNERS = """from sweeps import AffixScorer, Allomorphs, Clusterer, Learner, Utterances, WordFinder

class Scorer(AffixScorer):
    name = "scorer"

class Finder(WordFinder):
    name = "finder"

class Grouper(Clusterer):
    name = "grouper"

class Bare(Learner):
    name = "bare"
    takes = Utterances
    item_kind = Allomorphs
"""


@pytest.fixture(autouse=True)
def released_versions(monkeypatch):
    """A new version is meant to move its learner's keys. Nothing else is."""
    for name in ("jpsd", "puddle", "tp"):
        monkeypatch.setattr(LEARNERS[name], "version", 1)
    monkeypatch.setattr(Segmenter, "version", 0)


@pytest.fixture(autouse=True)
def without_lapse(monkeypatch):
    """It is meant to move the keys of analyses with findings, which had no likelihood."""
    criteria = Expect.criteria
    monkeypatch.setattr(Expect, "criteria", lambda *arguments: replace(criteria(*arguments), lapse=None))


def pins_of(spec):
    plan = make_plan(load_spec(spec))
    data = {corpus.key: corpus.data for corpus in plan.corpora}
    samples = as_samples(plan.trials.samples[plan.trials.locate(np.arange(len(plan.trials)))[1]])
    drawn = [sample.draw(data[sample.corpus]) for sample in samples]
    # Generated measurements are rounded, since their last digit may differ between machines.
    contents = [each.values.round(3) if hasattr(each, "values") else each for each in drawn]
    parts = {
        "corpora": list(data),
        "samples": sorted(map(key_of, contents)),
        "items": list(plan.items),
        "trials": plan.trials.distinct.keys.tolist(),
        "settings": sorted(key for each in plan.series for key in each.setting_keys().ravel().tolist()),
        "points": sorted(key for each in plan.series for key in each.point_keys().tolist() * len(plan.spec.seeds)),
        "analyses": sorted(key for each in plan.series for key in each.analysis_keys().ravel().tolist()),
    }
    return {name: f"{key_of(part):016x}" for name, part in parts.items()}


@pytest.mark.parametrize("name", SPECS)
def test_keys_and_samples_are_those_of_the_first_release(name):
    assert pins_of(SPECS[name]) == PINS[name]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("scorer", "e85e19feb8135d3c"),
        ("finder", "f43fac1e57f5ec83"),
        ("grouper", "9180167dc883e0fe"),
        ("bare", "9950644d91b7a883"),
    ],
)
def test_a_users_learner_keeps_its_key(tmp_path, name, key):
    (tmp_path / "mine.py").write_text(OWN_LEARNERS)
    data = {"corpus": "vowel-tokens" if name == "grouper" else "nursery", "sizes": [20], "replicates": 1}
    plan = make_plan(load_spec({"data": data, "learners": [{"file": tmp_path / "mine.py", "name": name}]}))
    assert plan.trials.distinct.keys.tolist() == [int(key, 16)]


def test_a_trial_draws_the_same_random_numbers(store):
    spec = {"data": {"corpus": "vowel-lexicon", "sizes": [40], "replicates": 2}, "learners": [{"name": "gradient"}]}
    found = run(spec, store).sql("SELECT replicate, sound, category FROM assignments ORDER BY ALL").fetchall()
    assert f"{key_of(found):016x}" == "0ef496771d2a8c3c"
    assert stream_from(np.random.default_rng(1))[0] == 9441442522235856127


def test_a_field_added_later_changes_no_key_until_it_is_used():
    @dataclass
    class Before:
        size: int

    @dataclass
    class After:
        size: int
        noise: float = added_field(0.0)

    assert key_of(After(3)) == key_of(Before(3)) != key_of(After(3, 0.1))


def test_keys_made_many_at_a_time_are_those_made_one_by_one():
    numbers, matrix = np.arange(40_000) - 3, np.random.default_rng(0).integers(2**64, size=(40_000, 2), dtype=np.uint64)
    keys = keys_of([{"z": BLANK, "a": "100%s é"}, BLANK], numbers, matrix)
    for row in (0, 1, 39_999):
        assert keys[row] == key_of({"z": int(numbers[row]), "a": "100%s é"}, matrix[row])
    assert key_of_pairs({"a": "%d"}, matrix) == key_of({"a": "%d"}, matrix.tolist())
