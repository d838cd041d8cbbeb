"""Ordinary writing, read as letters or through a dictionary."""

import pytest

from learners.errors import InputError
from tests.storage.corpora.examples import chat, load, notes, shown, words_of

ENGLISH = "a AH0\na. EY1\nb B IY1\nduck D AH1 K\nfish F IH1 SH\ngold G OW1 L D\nhen HH EH1 N\nhens HH EH1 N Z\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("दूध पियो।", "दूध पियो"),
        ("น้ำ ดื่ม", "น้ำ ดื่ม"),
        ("ទឹក\u200bដោះ", "ទឹក ដោះ"),
        ("گل\u200cها، بيا؟", "گلها بيا"),
        ("Işık İki", "ışık iki"),
        ("Ihr Eis", "ihr eis"),
        ("L’ós,col·la arc-en-ciel", "lós colla arcenciel"),
        ("por_favor ya", "porfavor ya"),
    ],
)
def test_words_keep_their_marks_in_any_script(tmp_path, text, words):
    assert words_of(load(tmp_path, "a.txt", text, notation="letters")) == [words]


def test_a_vowel_sign_is_a_letter_and_a_virama_is_none(tmp_path):
    assert shown(load(tmp_path, "a.txt", "बिल्ली", notation="letters")) == ["ब ि ल् ल ी"]


def test_letters_honour_a_suffix_mark(tmp_path):
    corpus = load(tmp_path, "a.txt", "los pato-s", notation="letters", suffix_mark="-")
    assert (words_of(corpus), corpus.data.suffix_lengths.tolist()) == (["los patos"], [0, 1])


def test_what_is_no_spelling_costs_its_utterance(tmp_path):
    corpus = load(tmp_path, "a.txt", "hay 2 patos\nya [risa]\nxxx ya\nya\n", notation="letters")
    assert (words_of(corpus), list(corpus.account.skipped)) == (["ya"], [1, 2, 3])


def pronounced(folder, text, dictionary, name="words.dict", corpus="a.txt", **reading):
    (folder / name).write_text(dictionary, encoding="utf-8")
    return load(folder, corpus, text, dictionary=(name,), **reading)


@pytest.mark.parametrize(
    ("name", "dictionary"),
    [
        ("d.dict", "a ə\nhen hɛn\n"),
        ("d.dict", "a ə\nə h\nhen h ɛ n\n"),
        ("d.dict", "a\t0.1\t0.2\t1.0\t1.1\te\na\t0.9\t0.2\t1.0\t1.1\tə\nhen\th ɛ n\n"),
        ("d.dict", "a 1.0 ə\nhen 0.5 h ɛ n\n"),
        ("d.dict", "a\t/ə/, /ˈe/\nhen\t/ˈhɛn/\n"),
        ("d.dict", "a\tə\nhen\th ɛ n, h ɪ n\n"),
        ("d.dict", "hen house\th ɛ n h aʊ s\na\tə\nhen\th ɛ n\n"),
        ("d.dict", ";;; mine\nA(1)  AH0\nA(2)  EY1\nHEN  HH EH1 N # a bird\n"),
        ("d.dict", "<unk>\tspn\na\tAH0\nhen\tHH EH1 N\nowl\tAW1 LL\n"),
        ("d.txt", "phones\tword\nə\ta\nh ɛ n\then\n"),
        ("d.txt", '"a"\t"ə"\n"hen"\t"h ɛ n"\n'),
        ("d.tsv", "a\tə\nhen\th ɛ n\n"),
        ("d.csv", ",Word,count,IPA\n0,a,9,ə\n1,hen,2,hɛn\n"),
    ],
)
def test_dictionaries_in_the_common_layouts_agree(tmp_path, name, dictionary):
    assert shown(pronounced(tmp_path, "A hen.", dictionary, name)) == ["ə | h ɛ n"]


def test_unusable_entries_are_named_and_their_words_are_unknown(tmp_path):
    corpus = pronounced(tmp_path, "a hen\nan owl\nhen mew\n", f"{ENGLISH}an AE1 N\nowl AW1 LL\nmew spn\n")
    assert corpus.account.unknown_words == {"owl": 1, "mew": 1}
    assert 'no ARPAbet: "owl"' in notes(corpus)
    assert corpus.data.alphabet.vowels == ("ə", "ɛ")


def test_a_further_column_is_refused_rather_than_pronounced(tmp_path):
    with pytest.raises(InputError, match="line 1: it is not clear which column"):
        pronounced(tmp_path, "hen", "hen\tnoun\th ɛ n\n")


def test_when_nothing_is_left_the_error_says_why(tmp_path):
    with pytest.raises(InputError, match=r'Skipped 1 for a word that the dictionary lacks.*"owl"'):
        pronounced(tmp_path, "an owl", ENGLISH)


def test_a_dictionary_may_mark_suffixes(tmp_path):
    corpus = pronounced(tmp_path, "a hens", "a AH0\nhens HH EH1 N | Z\n", suffix_mark="|")
    assert (shown(corpus), corpus.data.suffix_lengths.tolist()) == (["ə | h ɛ n z"], [0, 1])


def test_english_possessives_are_built_from_their_stems(tmp_path):
    corpus = pronounced(tmp_path, "hen's duck’s fish's", ENGLISH)
    assert words_of(corpus) == ["hɛnz dʌks fɪʃɪz"]
    assert "built from their stems: 3" in notes(corpus)
    with pytest.raises(InputError, match="auto's"):
        pronounced(tmp_path, "auto's", "auto ʌu t o\n")


def test_compounds_and_letters_of_chat_are_one_word_each(tmp_path):
    text = chat("a gold+fish gold_hen hen-s .", "a@l ba@k b@ls a_b .", "duck@u .", languages="eng")
    corpus = pronounced(tmp_path, text, ENGLISH, corpus="a.cha")
    assert words_of(corpus) == ["ə goldfɪʃ goldhɛn hɛnz", "e bie biz ebi"]
    assert corpus.account.unknown_words == {"duck@u": 1}
