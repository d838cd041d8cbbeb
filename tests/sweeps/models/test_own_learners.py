import os
import subprocess
import sys

import pytest

import sweeps
from tests.examples import finish, fit_count, run, small_spec, start, value

SCORER = '''from sweeps import AffixScorer


class Endings(AffixScorer):
    """Counts the words with an ending."""

    name = "endings"
    scale: float = 10

    def score(self, words, affix, is_suffix):
        return sum(word[-len(affix) :] == affix for word in words) / self.scale
'''
FINDER = """from sweeps import WordFinder

class Threes(WordFinder):
    name = "threes"
    width: int = 3

    def find_words(self, utterances, rng):
        return [[each[i : i + self.width] for i in range(0, len(each), self.width)] for each in utterances]
"""
SPEC = '[data]\ncorpus = "nursery"\nsizes = [5, 50]\nreplicates = 2\n[[learners]]\n{}\n[items]\nz = "-z"\n'


def own_spec(folder, source=SCORER, *others, **parameters):
    (folder / "mine.py").write_text(source)
    return small_spec(learners=[{"file": str(folder / "mine.py")} | parameters, *others])


def test_a_file_is_swept_cached_and_queried_like_a_built_in_learner(tmp_path, store):
    results = run(own_spec(tmp_path, scale=[10, 20]), store)
    low, high = value(
        results, "SELECT list(total ORDER BY scale) FROM (SELECT scale, sum(value) AS total FROM scores GROUP BY 1)"
    )
    assert low == pytest.approx(2 * high)
    assert low > 0
    assert fit_count(run(own_spec(tmp_path, scale=[10, 20, 30]), store)) == 27
    assert value(results, "SELECT points FROM verdict_shares") == 3


def test_editing_the_file_invalidates_just_its_results(tmp_path, store):
    before = value(
        run(own_spec(tmp_path, SCORER, {"name": "affix"}), store), "SELECT max(value) FROM scores WHERE scale"
    )
    results = run(own_spec(tmp_path, SCORER.replace("/ self.scale", "/ self.scale * 2"), {"name": "affix"}), store)
    assert value(results, "SELECT max(value) FROM scores WHERE scale") == 2 * before
    assert fit_count(results) == 27


def test_a_new_version_of_a_base_class_recomputes(tmp_path, store, monkeypatch):
    run(own_spec(tmp_path), store)
    monkeypatch.setattr(sweeps.AffixScorer, "version", 1)
    assert fit_count(run(own_spec(tmp_path), store)) == 18


def test_a_segmenter_of_ones_own_feeds_the_affix_learner(tmp_path, store):
    (tmp_path / "threes.py").write_text(FINDER)
    results = run(small_spec(learner={"words": {"file": str(tmp_path / "threes.py"), "width": [2, 3]}}), store)
    query = (
        "SELECT words, words_width, max(len(string_split(word_phones, ' '))) FROM lexicons GROUP BY ALL ORDER BY ALL"
    )
    assert results.sql(query).fetchall() == [("threes", 2, 2), ("threes", 3, 3)]


def test_an_error_shows_the_users_own_line(tmp_path, store):
    results = run(own_spec(tmp_path, scale=[0, 1]), store)
    assert value(results, "SELECT DISTINCT error FROM trials WHERE status = 'failed'") == (
        "ZeroDivisionError: float division by zero (mine.py, line 11)"
    )
    assert value(results, "SELECT count(*) FROM trials WHERE status = 'done'") == 9


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def score(self,", "def score(self,,", "mine.py, line 10"),
        ("from sweeps", "from swoops", "mine.py, line 1"),
        ('name = "endings"', "", "has no learner"),
        ('"endings"', '"gold"', "cannot be named"),
        ("scale: float = 10", "scale: float", "needs a default"),
        ("scale: float = 10", "scale: int = 0.5", "the default of scale is no int"),
        ("scale: float = 10", "scale: int | str = 1", "one simple type"),
        ("scale: float = 10", "tables = {'a/b': {'x': int}}", "cannot name a table"),
        ("scale: float = 10", "tables = {'t': {'x': complex}}", "cannot be stored"),
        ("scale: float = 10", "item_metrics = ['score']", "must be a dict"),
        ("scale: float = 10", "def cost(self, volume): return 3", r"must return Cost\(seconds, bytes\)"),
        ("scale: float = 10", "def cost(self, volume): return __import__('sweeps').Cost('1', 1)", "must return Cost"),
        ("scale: float = 10", "def cost(self, volume): return __import__('sweeps').Cost(-1, 1)", "must return Cost"),
        ("scale: float = 10", "def cost(self, volume): return __import__('sweeps').Cost(1)", "mine.py, line 8"),
        ("scale: float = 10", "def check(self, corpus): 1 / 0", "ZeroDivisionError.*mine.py, line 8"),
        ("scale: float = 10", "scale = 10", "annotation"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_starts(tmp_path, store, old, new, message):
    with pytest.raises(sweeps.InputError, match=message):
        run(own_spec(tmp_path, SCORER.replace(old, new)), store)
    assert not store.exists()


def test_a_segmenters_own_fit_need_not_make_the_table_of_errors(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from learners.segmenters.puddle import Puddle\nfrom sweeps import Segmenter\n"
        "class Mine(Segmenter):\n    name = 'random'\n    def fit(self, sample, rng):\n"
        "        fit = Puddle().fit(sample, rng)\n        del fit['word_errors']\n        return fit\n"
    )
    (tmp_path / "spec.toml").write_text(SPEC.format('file = "mine.py"'))
    assert value(run(tmp_path / "spec.toml", tmp_path / "store"), "SELECT count(*) FROM word_errors")


@pytest.mark.parametrize("name", ["endings", "random"])
def test_an_installed_package_offers_its_learner(tmp_path, store, name):
    (tmp_path / "site/lab-1.dist-info").mkdir(parents=True)
    (tmp_path / "site/lab.py").write_text(SCORER.replace('"endings"', f'"{name}"'))
    (tmp_path / "site/lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    (tmp_path / "site/lab-1.dist-info/entry_points.txt").write_text(
        f"[acquisition_sweeps.learners]\n{name} = lab:Endings"
    )
    (tmp_path / "spec.toml").write_text(SPEC.format(f'name = "{name}"'))
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert "lab:Endings" in finish(start("list", env=environment)).out
    ended = finish(start("run", tmp_path / "spec.toml", "--store", store, "--inline", env=environment))
    assert ended.status == 0, ended.err
    assert value(sweeps.open(store), "SELECT count(value) FROM scores WHERE metric = 'score'") == 4


def test_modules_named_like_ours_in_a_scripts_folder_break_nothing(tmp_path):
    for name in ("storage", "cluster", "learners"):
        (tmp_path / f"{name}.py").write_text("mine = True")
    (tmp_path / "mine.py").write_text(SCORER)
    (tmp_path / "spec.toml").write_text(SPEC.format('file = "mine.py"'))
    (tmp_path / "script.py").write_text(
        "import cluster, sweeps\nprint(cluster.mine, len(sweeps.run('spec.toml', cpus=1).sql('FROM scores').df()))"
    )
    ended = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=180)
    assert ended.stdout == "True 4\n", ended.stderr
