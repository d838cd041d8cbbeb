import pytest

from tests.storage.corpora.examples import load

TABLE = "word,f1,vowel\n{},310,i\noh,505,o\nbit,300,i\n"


@pytest.mark.parametrize("variant", ["BIT", "bit.", "ｂｉｔ"])
def test_a_word_typed_in_another_way_is_the_same_word(tmp_path, variant):
    corpus = load(tmp_path, "typed.csv", TABLE.format(variant))
    assert corpus.key == load(tmp_path, "clean.csv", TABLE.format("bit")).key
    assert "Words spelt like their other tokens: 1." in corpus.account.summary()


def test_letter_case_that_stands_for_another_vowel_is_kept(tmp_path):
    corpus = load(tmp_path, "sampa.csv", TABLE.format("bIt").replace("310,i", "310,I"))
    assert corpus.data.spellings == ("bIt", "oh", "bit")
