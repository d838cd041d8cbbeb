from itertools import pairwise

import pytest

from tests.storage.corpora.examples import load


def marked(corpus):
    data, ends = corpus.data, corpus.marks["syllable_ends"].tolist()
    phones = [data.alphabet.symbols[phone] + "." * end for phone, end in zip(data.words.values, ends, strict=True)]
    return " ".join("".join(phones[start:end]) for start, end in pairwise(data.words.offsets))


@pytest.mark.parametrize(
    ("text", "reading", "expected"),
    [
        ("ðə bəˈnæ.nə. ˈkɪt.i", {}, "ðə. bə.næ.nə. kɪt.i."),
        ("ðə t͡ʃɪ.kʰə̃n|z, (en)ə.wˈe", {"suffix_mark": "|"}, "ðə. t͡ʃɪ.kʰə̃nz. ə.w.e."),
        ("b ʌ n ;esyll i ;esyll ;eword t a t a ;esyll ;eword", {}, "bʌn.i. tata."),
        ("bʌn;esylli;esyll;eword ə;esyll;eword", {}, "bʌn.i. ə."),
        ("B AH1 N ;esyll IY0 ;esyll ;eword AH0 ;esyll ;eword", {}, "BAHN.IY. AX."),
        ("B AH1 . N IY0 | AH0", {}, "BAH.NIY. AX."),
        ("Ho;esyllla;esyll;eword sí;esyll;eword", {"notation": "letters"}, "ho.la. sí."),
        ("ðə bʌ.ni kɪti pʌpi", {}, "ðə bʌ.ni. kɪti pʌpi"),
    ],
)
def test_marks_are_kept_beside_the_data(tmp_path, text, reading, expected):
    assert marked(load(tmp_path, "a.txt", text, **reading)) == expected


def test_marks_change_no_key_and_punctuation_is_no_mark(tmp_path):
    plain = load(tmp_path, "a.txt", "ðə bʌˈni.\n")
    assert (plain.marks, plain.key) == ({}, load(tmp_path, "b.txt", "ðə bʌ.ni\n").key)
    assert not load(tmp_path, "c.txt", "ðə bʌ.ni\n", ignore=(".",)).marks


def test_a_dictionary_may_mark_them(tmp_path):
    (tmp_path / "words.dict").write_text("bunny\t/ˈbʌn.i/\nthe\t/ðə/\n")
    assert marked(load(tmp_path, "a.txt", "the bunny", dictionary=("words.dict",))) == "ðə. bʌn.i."
