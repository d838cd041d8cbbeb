import numpy as np
import pytest

from learners.errors import InputError
from storage.corpora.builtin import english_vowels
from storage.corpora.corpus import Account
from tests.examples import run, value
from tests.storage.corpora.examples import load

CLEAN = "word,consonant,f1,f2,vowel\nbee,b,,,\nbee,,300.5,2200,i\noh,,500,900.25,o\nbee,b,,,\nbee,,310,2300,i\n"


@pytest.mark.parametrize("talkers", ["all", "men"])
def test_the_built_in_summaries_are_those_of_the_measurements(real_data, talkers):
    tokens, built_in = english_vowels.hillenbrand(talkers, Account()), english_vowels.inventory(talkers)
    assert len(tokens) == {"all": 1_658, "men": 540}[talkers]
    for vowel in range(12):
        values = tokens.values[tokens.labels == vowel]
        assert built_in.means[vowel] == pytest.approx(values.mean(axis=0), abs=0.051)
        assert built_in.covariances[vowel] == pytest.approx(np.cov(values.T, bias=True), abs=0.51)


def test_the_parental_words_have_the_expected_counts(real_data):
    generator = english_vowels.vowel_words("all")
    assert (len(generator.frequencies), generator.frequencies.sum()) == (15_762, 2_548_369)
    assert generator.draw(1, 5_000).volume == pytest.approx(6_400, rel=0.03)


def test_a_draw_follows_the_recipe_and_starts_every_larger_draw():
    generator = english_vowels.vowel_tokens("men")
    small, large = generator.draw(1, 50), generator.draw(1, 50_000)
    assert (small.values == large.values[:50]).all()
    assert np.bincount(large.labels) / 50_000 == pytest.approx(english_vowels.IN_TOKENS / 999, abs=0.007)
    assert np.cov(large.values[large.labels == 6].T) == pytest.approx(
        generator.inventory.covariances[6], rel=0.1, abs=150
    )
    assert np.bincount(english_vowels.vowel_lexicon("all").draw(1, 5_000).labels, minlength=12).min() >= 50


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace("bee,b", "Bee,b"),
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeffMy vowels,,,,\r\n\r\n" + CLEAN.replace("f1", "F1").replace("\n", "\r\n,,,,\r\n"),
        CLEAN.replace("b,,,", "b,NA,NA,NA").replace(",,", ",NA,"),
    ],
)
def test_measurements_as_people_save_them_read_like_clean_ones(tmp_path, content):
    saved, clean = (load(tmp_path, "a.csv", text).data for text in (content, CLEAN))
    assert saved.values.tolist() == clean.values.tolist() == [[300.5, 2200], [500, 900.25], [310, 2300]]
    assert (saved.frames, saved.frame_of.tolist(), saved.labels.tolist()) == ((("b", ""), ("",)), [0, 1, 0], [0, 1, 0])


def test_empty_rows_do_not_change_the_draws(tmp_path):
    assert load(tmp_path, "a.csv", "Title\n" + CLEAN.replace("\n", "\n\n")).key == load(tmp_path, "a.csv", CLEAN).key


def test_missing_measurements_are_counted(tmp_path):
    corpus = load(tmp_path, "a.csv", "f1,f2,talker\n1,2,1\n3,,1\n5,7,2\n")
    assert corpus.account.summary() == ["Dimensions: f1, f2. Not used: talker.", "Skipped 1 for a missing measurement."]
    assert corpus.account.skipped == {3: ("a missing measurement", "no f2")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("f1,f2\n1,2\n3,high\n5,7\n", 'row 3: "high" in column f2'),
        ("f1,f2\n1,2\n3,2\n", "row 2: column f2 is 2 here and in every row"),
        ("1,2\n3,4\n", "Put a row of names"),
        ("word,f1\nab,1\nab,2\nb,2\nab,3\nab,4\nab,5\n", "Add a column named token"),
    ],
)
def test_bad_measurements_are_named_with_their_row(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, "a.csv", content)


def test_ones_own_measurements_in_any_units_give_categories_and_onsets(tmp_path, store):
    rng = np.random.default_rng(0)
    rows = [f"{label},{rng.normal(centre, 1) * 1e-4}" for _ in range(100) for label, centre in [("x", 0), ("y", 12)]]
    (tmp_path / "own.csv").write_text("\n".join(["label,duration", *rows]))
    spec = {
        "data": {"corpus": tmp_path / "own.csv", "sizes": [2, 200], "replicates": 2},
        "learners": [{"name": "imm", "iterations": 200, "alpha_c": 1}],
        "items": {"x-y": {"contrast": ["x", "y"]}},
    }
    results = run(spec, store)
    assert value(results, "SELECT status FROM onsets") == "crossed"
    query = "SELECT vowel, round(mean[1] * 1e4) FROM categories WHERE size = 200 AND category <= 2 ORDER BY vowel"
    assert results.sql(query).fetchall() == [("x", 0), ("y", 12)]
