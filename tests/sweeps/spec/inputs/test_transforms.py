"""Transforms in a sweep: their keys, their pairing, and a user's own."""

import pickle

import pytest

import sweeps
from learners.errors import InputError
from learners.registry import LEARNERS
from sweeps.plan.plan import make_plan
from sweeps.spec.spec import load_spec
from tests.examples import command, fit_count, run, small_spec, value, write_files
from tests.test_pins import pins_of

MINE = """
from dataclasses import replace
from pathlib import Path
from sweeps import Sounds, Transform, WordFinder

class Short(Transform):
    stochastic = False
    most: int = 3

    def transform(self, corpus, rng):
        spare = int(Path(__file__).with_name("spare.txt").read_text())
        return corpus.respelt([words if len(words) <= self.most + spare else [] for words in corpus.spelt()])

class Jitter(Transform):
    takes = Sounds
    hertz: float = 0.0

    def transform(self, corpus, rng):
        corpus.values[:] += self.hertz * rng.normal(size=corpus.values.shape)
        return corpus

class Faulty(Transform):
    fault: str = ""

    def transform(self, corpus, rng):
        return eval(self.fault)

class Twos(WordFinder):
    name = "twos"

    def find_words(self, utterances, rng):
        return [[each[i : i + 2] for i in range(0, len(each), 2)] for each in utterances]
"""
SEGMENTERS = [name for name, learner in LEARNERS.items() if issubclass(learner, sweeps.Segmenter)]


@pytest.fixture
def mine(tmp_path):
    write_files(tmp_path, {"mine.py": MINE, "spare.txt": "0"})
    return str(tmp_path / "mine.py")


def segmenting(data, *learners):
    learners = [{"name": each} if isinstance(each, str) else each for each in learners]
    quick = [
        each | {"iterations": 4} if "iterations" in getattr(LEARNERS.get(each["name"]), "model_fields", ()) else each
        for each in learners
    ]
    return {"data": {"corpus": "nursery", "sizes": [60], "replicates": 1} | data, "learners": quick}


def test_defaults_change_no_key():
    defaults = {"unit": "phone", "noise": 0, "boundary_noise": 0, "rules": {"none": []}, "held_out": 0, "child": "all"}
    assert pins_of(small_spec(defaults | {"transform": "none", "scale": "raw"})) == pins_of(small_spec())


def test_noise_is_drawn_once_for_a_corpus_and_seed_and_samples_stay_paired(store):
    spec = segmenting({"noise": [0, 0.1, 0.3], "sizes": [40, 400], "scheme": "nested"}, "tp") | {"seed": [1, 2]}
    results = run(spec, store)
    phones = "flatten([word.split(' ') FOR word IN segmentation_phones])"
    rows = results.sql(f"SELECT seed, data_noise, size, utterance, {phones} FROM segmentations")
    heard = {}
    for seed, noise, size, utterance, phones in rows.fetchall():
        heard.setdefault((seed, noise, size), {})[utterance] = phones
    clean, low, high = (heard[1, noise, 400] for noise in (0, 0.1, 0.3))
    assert clean.keys() == low.keys() == high.keys()
    assert all(low[u] == p for u, p in heard[1, 0.1, 40].items())
    triples = [each for u in clean for each in zip(clean[u], low[u], high[u], strict=True)]
    assert all(second == third for first, second, third in triples if first != second)
    assert sum(first != second for first, second, _ in triples) / len(triples) == pytest.approx(0.1, abs=0.02)


def test_what_a_learner_ignores_costs_no_trial(store):
    data = {"unit": ["phone", "syllable"], "boundary_noise": [0, 0.2], "fractions": ["1/64"], "replicates": 1}
    results = run(small_spec(data, {"words": ["gold", "tp"]}), store)
    assert fit_count(results) == 2 + 2 * 2
    types = (
        "SELECT count(DISTINCT mean), count(DISTINCT ({}, mean)) FROM curves WHERE metric = 'types' AND words = '{}'"
    )
    assert value(results, types.format("data_boundary_noise", "gold")) == (2, 2)
    assert value(results, types.format("data_unit", "tp")) == (2, 2)
    assert value(results, "SELECT data_unit, data_boundary_noise FROM reference_settings") == ("phone", 0)


def test_every_segmenter_cuts_between_syllables_and_scores_held_out_text(tmp_path, store, mine):
    (tmp_path / "a.txt").write_text("bʌn.i kɪt.i ə\nkɪt.i ə\nə bʌn.i\n" * 10)
    data = {"corpus": tmp_path / "a.txt", "sizes": [20], "unit": "syllable", "held_out": 0.2}
    grammar = {"name": "adaptor", "grammar": "phonotactic"}
    results = run(segmenting(data, *SEGMENTERS, grammar, {"file": mine, "name": "twos"}), store)
    assert value(results, "SELECT bool_and(regexp_full_match(word, '(bʌn|kɪt|i|ə)+')) FROM lexicons")
    assert value(results, "SELECT max(utterance) FROM segmentations") <= 24
    scored = "SELECT list(DISTINCT learner ORDER BY learner) FROM scores WHERE metric = '{}' AND value BETWEEN 0 AND 1"
    assert value(results, scored.format("held_out_token_f")) == sorted(SEGMENTERS)
    assert value(results, scored.format("token_f")) == sorted([*SEGMENTERS, "twos"])


def test_syllables_and_held_out_text_give_the_reference_scores(store, real_data):
    whole = {"corpus": "pearl-brent", "fractions": [1]}
    data = [whole | {"unit": "syllable"}, whole | {"held_out": 0.5}]
    results = run(
        {"data": data, "learners": [{"name": "tp", "cut": ["relative", "absolute"]}, {"name": "puddle"}]}, store
    )
    query = "SELECT round(value, 4) FROM scores WHERE metric = '{}' AND {}"
    assert value(results, query.format("token_f", "data_unit = 'syllable' AND cut = 'relative'")) == 0.3763
    assert value(results, query.format("token_f", "data_unit = 'syllable' AND cut = 'absolute'")) == 0.6820
    assert value(results, query.format("held_out_token_f", "cut = 'relative'")) == 0.4684
    assert value(results, query.format("held_out_token_f", "learner = 'puddle'")) == 0.7263


def test_a_users_transform_is_swept_and_follows_its_files(tmp_path, store, mine):
    spec = segmenting({"transform": ["none", {"file": mine, "name": "short", "most": [1, 3]}]}, "tp")
    query = """SELECT data_transform, data_transform_most, list(utterance ORDER BY utterance)
               FROM segmentations GROUP BY ALL ORDER BY ALL"""
    (*first, every), (*second, shortest), (_, _, short) = run(spec, store).sql(query).fetchall()
    assert (first, second, len(every)) == (["none", None], ["short", 1], 60)
    assert set(shortest) < set(short) < set(every)
    (tmp_path / "spare.txt").write_text("2")
    results = run(spec, store)
    assert (results.sql(query).fetchall()[1][2], fit_count(results)) == (short, 5)
    assert value(results, "SELECT range FROM parameter_ranges") == "none | short most=1 | short most=3"


def test_a_users_transform_runs_on_workers_and_changes_only_its_copy(tmp_path, store, mine):
    (tmp_path / "v.csv").write_text("talker,vowel,f1\n" + "".join(f"{n % 2},a,{500 + n}\n" for n in range(20)))
    data = {
        "corpus": tmp_path / "v.csv",
        "fractions": [1],
        "transform": {"file": mine, "name": "jitter", "hertz": [0, 5, 10]},
    }
    results = sweeps.run({"data": data, "learners": [{"name": "gradient"}]}, store, cpus=1)
    rows = results.sql("SELECT mean[1] - 509.5 FROM true_categories ORDER BY data_transform_hertz").fetchall()
    assert [shift for (shift,) in rows] == pytest.approx([0, rows[1][0], 2 * rows[1][0]])
    assert rows[1][0] != 0


def test_a_job_takes_along_its_transforms_and_tables(tmp_path, mine):
    (tmp_path / "c.csv").write_text("Phone;Heard;Weight\nt;d;0,5\n")
    data = {"noise": 0.1, "confusions": tmp_path / "c.csv", "transform": {"file": mine, "name": "short"}}
    spec = load_spec(segmenting(data, "tp"))
    key, parcel = make_plan(spec).key, pickle.dumps(spec.parcel())
    for path in list(tmp_path.iterdir()):
        path.unlink()
    assert make_plan(pickle.loads(parcel).opened()).key == key


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("None", "it is NoneType, and not Utterances"),
        ("1 / 0", r"ZeroDivisionError.*mine.py, line \d+"),
        ("replace(corpus, offsets=corpus.offsets // 2 * 2)", "none of them may be empty"),
        ("replace(corpus, words=corpus.words._replace(values=corpus.words.values + 99))", "out of range"),
        ("corpus.take(corpus.positions[::-1])", "not repeat or reorder"),
    ],
)
def test_a_faulty_transform_is_refused_before_any_work(store, mine, fault, message):
    with pytest.raises(InputError, match=f"transform on nursery .*{message}"):
        run(segmenting({"transform": {"file": mine, "name": "faulty", "fault": fault}}, "tp"), store)
    assert not store.exists()


def test_a_front_end_that_returns_an_empty_utterance_fails_with_a_message(tmp_path, store):
    (tmp_path / "front.py").write_text(
        "from dataclasses import replace\nfrom sweeps import Allomorphs, Learner, Utterances\n"
        "class Front(Learner):\n    name = 'front'\n    takes, item_kind = Utterances, Allomorphs\n"
        "    def fit(self, sample, rng): return {}\n"
        "    def apply(self, sample, fit): return replace(sample, offsets=sample.offsets.clip(0, 5))\n"
    )
    results = run(small_spec(learner={"words": {"file": tmp_path / "front.py"}}), store)
    assert "front.apply returns a sample that cannot be used" in value(results, "SELECT min(error) FROM trials")


def test_the_reference_may_name_an_input(store):
    results = run(small_spec({"noise": [0, 0.1, 0.2]}, expect={"reference": {"noise": 0.1}}), store)
    assert value(results, "SELECT data_noise FROM reference_settings") == 0.1
    unexpecting = run(small_spec({"noise": [0, 1e-9]}) | {"expect": {}}, store)
    assert value(unexpecting, "SELECT below, above FROM margins") == ("limit", "edge")
    with pytest.raises(InputError, match=r"no setting has data_noise = 0\.3"):
        run(small_spec({"noise": [0, 0.1]}, expect={"reference": {"data_noise": 0.3}}), store)


def test_the_commands_show_count_and_apply_transforms(tmp_path, mine):
    (text := tmp_path / "a.txt").write_text("pata ta\nta ta ta ta\n\nta pata\n")
    options = ["--vowels", "a", "--rules", "t -> ɾ / V _ V", "--unit", "syllable", "--onsets", "p t ɾ"]
    own = ["--transform", mine, "--transform-set", "name=short", "--transform-set", "most=2"]
    shown = command("corpus", text, *options, *own).out
    assert all(part in shown for part in ["p a . ɾ a .   t a", "(left out)", "6 of 3 types", "matches: 2."])
    lines = command("segment", text, "--learner", "tp", "--set", "cut=absolute", *options, *own).out
    assert lines.replace(" ", "") == "paɾata\n\n\ntapaɾa\n"
    assert command("segment", text, "--learner", "puddle", "--train", text, *options).out.count("paɾa") == 2
    (spec := tmp_path / "s.toml").write_text('[data]\ncorpus = "nursery"\nnoise = [0, 0.1]\n[[learners]]\nname = "tp"')
    counted = " ".join(command("plan", spec, "--store", tmp_path / "store").out.split())
    assert "variants of the input 2 settings 2 samples 382 trials 382" in counted
