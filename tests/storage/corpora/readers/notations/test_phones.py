"""Text in phones: which characters are marks, and what parts words and phones."""

import pytest

from learners.data.items import Affix
from learners.errors import InputError
from tests.storage.corpora.examples import load, notes, shown


@pytest.mark.parametrize(
    ("text", "expected", "counted"),
    [
        ("ˈfɪ.ʃi ɪn", "f ɪ ʃ i | ɪ n", "Syllable breaks dropped: 1"),
        ("“fɪʃ”, … ɪn?", "f ɪ ʃ | ɪ n", "Punctuation marks dropped: 5"),
        ("/fɪʃ ɪn/", "f ɪ ʃ | ɪ n", "Punctuation marks dropped: 2"),
        ("[fɪʃ ɪn]", "f ɪ ʃ | ɪ n", "Punctuation marks dropped: 2"),
        ("fɪʃ | ɪn ‖", "f ɪ ʃ | ɪ n", "Punctuation marks dropped: 2"),
        ("aɪn (en-us)fɪʃ(de)", "a ɪ n | f ɪ ʃ", "Language flags dropped: 2"),
        ("fɪ\u00adʃ \ufeffɪn", "f ɪ ʃ | ɪ n", "Invisible characters dropped: 2"),
        ("fɪ\x1cʃ ;eword ɪn ;eword tu ;eword ði ;eword", "f ɪ ʃ | ɪ n | t u | ð i", "Invisible characters dropped: 1"),
        ("ʃa55 ni214", "ʃ a55 | n i214", "as tones: 2"),
        ("dʒ_ˈʌ_g ɪ_n", "dʒ ʌ g | ɪ n", 'Phones are parted by "_"'),
        ("dʒ ʌ g  ɪ n", "dʒ ʌ g | ɪ n", "two spaces"),
        ("dʒ ʌ g | ɪ n |", "dʒ ʌ g | ɪ n", 'Words are parted by "|"'),
        ("fɪʃ|ɪz ɪn", "f ɪ ʃ | ɪ z | ɪ n", "Read as phones: |"),
    ],
)
def test_marks_are_no_phones_and_are_counted(tmp_path, text, expected, counted):
    corpus = load(tmp_path, "a.txt", text)
    assert shown(corpus) == [expected]
    assert counted in notes(corpus)


@pytest.mark.parametrize(
    ("word", "phones"),
    [
        ("tʰikʷʼ", "tʰ i kʷʼ"),
        ("ᵐbaⁿdi", "ᵐb a ⁿd i"),
        ("ni˨˩˦ha⁵¹", "n i˨˩˦ h a⁵¹"),
        ("ʃi:p", "ʃ i: p"),
        ("t\u200dʃɜ˞", "t͡ʃ ɜ˞"),
        ("(a.b,#?'5", "( a . b , # ? ' 5"),
    ],
)
def test_modifiers_join_their_phone_and_ascii_keeps_every_character(tmp_path, word, phones):
    assert shown(load(tmp_path, "a.txt", word)) == [phones]


@pytest.mark.parametrize(
    ("text", "key", "reading", "expected"),
    [
        ("kɪ?n ɪn", "phones", {"phones": ("?",)}, "k ɪ ? n | ɪ n"),
        ("'fɪʃ ɪn", "ignore", {"ignore": ("'",)}, "f ɪ ʃ | ɪ n"),
        ("fɪʃ (ɪn)", "ignore", {"ignore": ("(", ")")}, "f ɪ ʃ | ɪ n"),
        ("fɪʃ # ɪn", "word_separator", {"word_separator": "#"}, "f ɪ ʃ | ɪ n"),
        ("f ɪ ʃ|ɪ n", "word_separator", {"word_separator": "|"}, "f ɪ ʃ | ɪ n"),
        ("sh ii p | ii n", "word_separator", {"word_separator": "|"}, "sh ii p | ii n"),
        ("tʃ aɪ | aʊ dʒ", "word_separator", {"word_separator": "|"}, "tʃ aɪ | aʊ dʒ"),
        ("tS_i_p i_n", "ignore", {"ignore": ("_",)}, "tS i p | i n"),
        ("ð ə tʃ i p f ɪ ʃ ɪ n", "segmented", {"segmented": False}, "ð ə tʃ i p f ɪ ʃ ɪ n"),
    ],
)
def test_a_guess_is_refused_with_the_key_that_settles_it(tmp_path, text, key, reading, expected):
    with pytest.raises(InputError, match=key):
        load(tmp_path, "a.txt", text)
    assert shown(load(tmp_path, "a.txt", **reading)) == [expected]


def test_a_declared_phone_is_no_mark_and_keeps_its_modifiers(tmp_path):
    assert shown(load(tmp_path, "a.txt", "tʃʰa.ɪʷ", phones=("tʃ", ".", "ʷ"))) == ["tʃʰ a . ɪ ʷ"]


def test_a_vowel_stays_one_under_any_tone(tmp_path):
    corpus = load(tmp_path, "a.txt", "ni˥ ni˩ niː", vowels=("i", "u"))
    assert corpus.data.alphabet.vowels == ("i˥", "i˩")
    assert "not in the corpus: u" in notes(corpus)
    assert "does not list them: iː" in notes(corpus)


def test_a_line_of_marks_alone_is_counted(tmp_path):
    corpus = load(tmp_path, "a.txt", "fɪʃ ɪn\n\n?!\nxxx ɪn\n")
    assert corpus.account.skipped == {3: ("having no words", "?!"), 4: ("unintelligible speech", "xxx ɪn")}


def test_the_two_shapes_of_g_are_one_phone(tmp_path):
    assert load(tmp_path, "a.txt", "ɛg ɡo").key == load(tmp_path, "a.txt", "ɛg go").key
    alphabet = load(tmp_path, "a.txt", "ɛɡ ɡo").data.alphabet
    assert "ɡ" in alphabet.symbols
    assert Affix.read("-g", alphabet) == Affix.read("-ɡ", alphabet)


def test_klattese_has_its_syllabic_consonants_for_vowels(tmp_path):
    assert load(tmp_path, "a.txt", "kItN lItL sIstX", notation="klattese").data.alphabet.vowels == tuple("ILNX")


@pytest.mark.parametrize(
    "text",
    [
        "AH0 | CH IH1 K | AH1 P",
        "ax | ch ih k | ah p",
        "h# ax | tcl ch ih kcl k | pau | ah pcl h#",
        "AH0   CH IH1 K   AH1 P !",
        "AH0 CH-IH1-K AH1-P",
    ],
)
def test_arpabet_is_recognised_as_its_tools_write_it(tmp_path, text):
    assert shown(load(tmp_path, "a.txt", text)) == ["AX | CH IH K | AH P"]


def test_a_typing_error_does_not_hide_arpabet(tmp_path):
    with pytest.raises(InputError, match='line 2: "KK" is no ARPAbet'):
        load(tmp_path, "a.txt", "AH0 | CH IH1 K\nAH0 | D AH1 KK\n")
