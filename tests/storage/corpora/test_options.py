"""An option is honoured or refused, for the catalogue too, and never ignored."""

from pathlib import Path

import numpy as np
import pytest

from learners.errors import InputError
from storage.corpora.reading import OPTIONS
from sweeps.spec.inputs.keys import Data
from sweeps.spec.inputs.shelf import Shelf
from sweeps.validation import validated
from tests.examples import command, finish, run, start, value
from tests.storage.corpora.examples import chat, load, notes, words_of

VALUES = {
    "format": "text",
    "notation": "letters",
    "phones": "tʃ",
    "vowels": "a",
    "suffix_mark": "|",
    "ignore": ".",
    "word_separator": "#",
    "segmented": False,
    "dictionary": "cmu",
    "column": "utterance",
    "sheet": "Main",
    "speakers": "MOT",
    "min_months": 0,
    "max_months": 12,
    "dimensions": "duration",
}
FILES = {
    "a.txt": "ə hɛn\nðə hɛn ræn\n",
    "arpabet.txt": "AH0 | HH EH1 N\n",
    "a.csv": "utterance\nə hɛn\n",
    "a.cha": chat("el pato ."),
    "vowels.csv": "vowel,f1\ne,450\no,480\n",
}
FOR_TRANSCRIPTS = ["notation", "phones", "vowels", "suffix_mark", "ignore", "word_separator", "segmented", "dictionary"]


def corpora(folder, **keys):
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    data = validated(Data, keys)
    return Shelf(folder).corpora(data.corpus, *data.readings, data.talkers)


@pytest.mark.parametrize(
    ("corpus", "key"),
    [
        *(("minimal-pairs", key) for key in OPTIONS),
        *(("nursery", key) for key in ["notation", "vowels", "suffix_mark"]),
        *(("vowels.csv", key) for key in [*FOR_TRANSCRIPTS, "speakers", "sheet"]),
        *(("a.txt", key) for key in ["speakers", "max_months", "column", "dimensions", "word_separator", "vowels"]),
        *(("a.csv", key) for key in ["speakers", "min_months", "sheet", "dimensions"]),
        *(("a.cha", key) for key in ["word_separator", "column"]),
        ("arpabet.txt", "phones"),
    ],
)
def test_an_option_that_cannot_apply_is_refused_by_name(tmp_path, corpus, key):
    with pytest.raises(InputError, match=f"^{key}"):
        corpora(tmp_path, corpus=corpus, **{key: VALUES[key]})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"notation": "ipa", "dictionary": "cmu"}, "dictionary cannot apply"),
        ({"format": "tagged"}, "no word is followed by ;eword"),
        ({"min_months": 9, "max_months": 6}, "min_months is above"),
        ({"suffix_mark": "+", "ignore": "+"}, "is the suffix_mark and is in ignore"),
        ({"corpus": "~nobody-at-all/x"}, "home folder"),
        ({"corpus": "a" * 5_000}, "Cannot use the path"),
        ({"dictionary": "~nobody-at-all/x"}, "home folder"),
    ],
)
def test_options_that_cannot_be_met_are_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        corpora(tmp_path, **{"corpus": "a.txt"} | keys)


def test_a_shared_option_passes_over_the_catalogue_and_says_so(tmp_path):
    listed, own = corpora(tmp_path, corpus=["nursery", "a.txt"], notation="letters", vowels="ə ɛ")
    assert listed.key == load(tmp_path, "nursery").key
    assert listed.account.summary() == ["Not applied to nursery: notation, vowels."]
    assert (own.data.alphabet.vowels, own.account.summary()) == (("ə", "ɛ"), [])


def test_vowels_for_ones_own_corpus_leave_the_catalogue_alone(tmp_path, real_data):
    italian, _ = corpora(tmp_path, corpus=["italian", "a.txt"], vowels="a ə ɛ")
    assert (italian.data.alphabet.vowels, notes(italian)) == (None, "Not applied to italian: vowels.")


def test_italian_takes_vowels_for_the_phonotactic_grammar(store, real_data):
    data = {"corpus": "italian", "vowels": "a e i o u", "sizes": [10], "replicates": 1}
    results = run({"data": data, "learners": [{"name": "adaptor", "grammar": "phonotactic", "iterations": 2}]}, store)
    assert value(results, "SELECT count(value) FROM scores WHERE metric = 'token_f'") == 1


def test_measured_vowels_take_dimensions(real_data):
    whole, second = load(Path(), "hillenbrand"), load(Path(), "hillenbrand", dimensions=("F2",)).data
    assert (second.dimensions, second.prior_mean.tolist()) == (("f2",), [1500])
    assert (second.values[:, 0] == whole.data.values[:, 1]).all()
    assert load(Path(), "hillenbrand", dimensions=("f1", "f2")).key == whole.key


def test_generated_vowels_take_dimensions():
    whole, second = load(Path(), "vowel-tokens").data, load(Path(), "vowel-tokens", dimensions=("f2",)).data
    sample = second.draw(1, 20_000)
    values = sample.values[sample.labels == 6]
    assert values.shape[1] == 1
    assert values.mean() == pytest.approx(whole.inventory.means[6, 1], rel=0.01)
    assert np.var(values) == pytest.approx(whole.inventory.covariances[6, 1, 1], rel=0.1)


def test_a_command_refuses_an_option_with_status_2():
    ended = command("corpus", "minimal-pairs", "--max-months", "12")
    assert (ended.status, "max_months cannot apply" in ended.err) == (2, True)


def test_a_repeated_option_adds_to_the_first(tmp_path):
    (tmp_path / "a.txt").write_text("tʃaɪ ɪn", encoding="utf-8")
    assert "tʃ aɪ   ɪ n" in command("corpus", tmp_path / "a.txt", "--phones", "tʃ", "--phones", "aɪ").out


def test_training_shares_its_phones_and_takes_no_option_that_is_not_for_it(tmp_path):
    corpus = load(tmp_path, "a.txt", "ðə bɪɡ tʃiz+χ\n", ignore=("+",))
    segment = ["segment", tmp_path / "a.txt", "--learner", "puddle", "--train", "nursery"]
    ended = command(*segment, "--ignore", "+")
    assert ended.out.replace(" ", "").strip() == words_of(corpus)[0].replace(" ", "").replace("ɡ", "g")
    assert "Phones that nursery lacks: χ\n" in ended.err
    assert "Not applied to nursery: ignore." in ended.err
    assert command(*segment, "--speakers", "MOT").status == 2


def test_help_lists_every_option_without_slow_imports(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    ended = finish(start("segment", "--help"))
    assert all(f"--{key.replace('_', '-')}" in ended.out for key in OPTIONS)
    imported = {line.rpartition("|")[2].strip() for line in ended.err.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"duckdb", "numpy", "pyarrow"})
