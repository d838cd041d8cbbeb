"""A parameter that names a file: a grammar of the adaptor's, or anything of a user's learner."""

import pickle

import pytest

from learners.errors import InputError
from learners.segmenters.adaptor.grammars.reading import built_in_text
from sweeps.plan.plan import make_plan
from sweeps.spec.spec import load_spec
from tests.examples import command, fit_count, run, value

UNIGRAM = built_in_text("U-T-Phon")
SPEC = '[data]\ncorpus = "nursery"\nsizes = [20]\nreplicates = 1\n[items]\nz = "-z"\n[[learners]]\n'
LISTED = """from sweeps import AffixScorer, TextFile


class Listed(AffixScorer):
    name = "listed"
    known: TextFile | None = None

    def score(self, words, affix, is_suffix):
        return len(self.known.text) / 10 if self.known else 0
"""


def spec_in(folder, learner, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text, newline="")
    (folder / "study.toml").write_text(SPEC + learner)
    return folder / "study.toml"


def test_grammars_are_swept_by_name_and_keyed_by_content(tmp_path, store):
    learner = 'name = "adaptor"\niterations = 2\ngrammar = ["a.lt", "b.lt", "u-t-phon"]\nwhere = "chains = 2"'
    spec = spec_in(tmp_path, learner, a_lt=UNIGRAM, b_lt="\ufeff" + UNIGRAM.replace("\n", "\r\n"))
    results = run(spec, store)
    assert value(results, "SELECT list(DISTINCT grammar ORDER BY grammar) FROM grammar_units") == [
        "U-T-Phon",
        "a.lt",
        "b.lt",
    ]
    assert fit_count(results) == 2

    (tmp_path / "b.lt").write_text(built_in_text("stem-suffix"))
    results = run(spec, store)
    assert fit_count(results) == 3
    assert value(results, "SELECT list(DISTINCT grammar) FROM grammar_units WHERE category = 'Stem'") == ["b.lt"]
    assert value(results, "SELECT learner_files['b.lt'] FROM sweeps") == built_in_text("stem-suffix")


def test_a_front_ends_grammar_travels_in_a_parcel(tmp_path):
    learner = 'name = "affix"\nwords = { name = "adaptor", grammar = "a.lt" }'
    spec = load_spec(spec_in(tmp_path, learner, a_lt=UNIGRAM))
    parcel = pickle.dumps(spec.parcel())
    (tmp_path / "a.lt").unlink()
    assert make_plan(pickle.loads(parcel).opened()).key == make_plan(spec).key


def test_a_users_learner_takes_a_file_in_the_same_way(tmp_path, store):
    spec = spec_in(tmp_path, 'file = "mine.py"\nknown = ["none", "words.txt"]', mine_py=LISTED, words_txt="abc")
    assert value(run(spec, store), "SELECT list(value ORDER BY known) FROM scores") == [0.3, 0]
    (tmp_path / "mine.py").write_text(LISTED.replace("| None = None", '= "words.txt"'))
    with pytest.raises(InputError, match="a file has no default"):
        load_spec(spec)


@pytest.mark.parametrize(
    ("grammar", "message"),
    [('"coloc"', 'no file "coloc".*Did you mean "colloc"'), ("3", "path of a file"), ('"a.lt"', r"a\.lt, line 8")],
)
def test_a_bad_grammar_is_refused_before_any_work(tmp_path, store, grammar, message):
    with pytest.raises(InputError, match=message):
        run(spec_in(tmp_path, f'name = "adaptor"\ngrammar = {grammar}', a_lt=UNIGRAM + "Word -> a"), store)
    assert not store.exists()


def test_the_segment_command_takes_a_grammar(tmp_path):
    (tmp_path / "text.txt").write_text("badi\ndiba\n")
    (tmp_path / "a.lt").write_text("1 1 S --> W\n1 1 S --> S W\nW --> b a\nW --> d i\n")
    settings = ["--set", f"grammar={tmp_path / 'a.lt'}", "--set", "category=W", "--set", "iterations=2"]
    assert command("segment", tmp_path / "text.txt", "--learner", "adaptor", *settings).out == "ba di\ndi ba\n"
