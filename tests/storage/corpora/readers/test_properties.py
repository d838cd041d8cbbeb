"""What holds of any input."""

import unicodedata
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from learners.errors import InputError
from storage.corpora.reading import FORMATS, NOTATIONS
from sweeps.cli.printing.corpus_facts import print_corpus
from tests.storage.corpora.examples import chat, load

FRAGMENTS = [
    *"aəʃɡgI İıक्ि\t\n\r,;.:?!'\"|#+-_/()[]<>@&$*%0159ˈːʰ˥↫\u0301\u0361\u200b\u200c\u200d\x15\x1c\x85",
    *[" ", "\n", " ;eword", ";esyll", "AH0 ", "K ", "tcl ", "spn", "xxx", "(en)", "NA", "1.5", "1e999", "'s", "@l"],
    *["utterance", "speaker", "months", "word", "phones", "vowel", "token", "consonant", "f1", "sep=;"],
    *["\n*MOT:\t", "\n@ID:\t", "\n@Participants:\t", "Target_Child", "1;02.", "[/]", "[x 2]", "[: ", "[- ", "@s"],
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=30).map("".join)
marks = st.sampled_from(["|", "+", "-", ".", "a", "tʃ", "]", "^", "\\", "ʰ"])
OPTIONS = {
    "format": st.sampled_from(FORMATS),
    "notation": st.sampled_from([each for each in NOTATIONS if each != "spelling"]),
    "phones": st.tuples(marks),
    "vowels": st.tuples(marks, marks),
    "ignore": st.tuples(marks),
    "suffix_mark": marks,
    "word_separator": marks | st.just(" "),
    "segmented": st.booleans(),
    "dictionary": st.just(("words.dict",)),
    "column": st.just("utterance"),
    "speakers": st.just(("all",)),
    "max_months": st.just(20),
}
readings = st.lists(st.sampled_from(sorted(OPTIONS)), max_size=2, unique=True).flatmap(
    lambda keys: st.fixed_dictionaries({key: OPTIONS[key] for key in keys})
)
STARTS = {
    "a.txt": "",
    "b.csv": "",
    "c.csv": "speaker,months,utterance\nMOT,9,",
    "d.csv": "word,vowel,f1\na,a,1\nb,i,2\n",
    "e.cha": "@Languages:\tspa\n*MOT:\t",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def read_or_refusal(folder, name, text, **reading):
    try:
        return load(folder, name, text, **reading)
    except InputError as error:
        return str(error)


def check_read_or_refused(outcome):
    if isinstance(outcome, str):
        assert outcome.endswith((".", "?"))
        return
    print_corpus(outcome, everything=True, heard=outcome.example)
    assert len(outcome.data) > 0
    assert all(symbol.strip() for symbol in outcome.data.alphabet.symbols)
    if outcome.lines is not None:
        assert outcome.data.words.lengths.min() > 0
        assert outcome.account.skipped.keys().isdisjoint(outcome.lines.tolist())


@pytest.mark.parametrize("name", STARTS)
@settings(max_examples=100)
@given(text=texts, reading=readings)
def test_any_text_is_read_or_refused_with_one_message(folder, name, text, reading):
    (folder / "words.dict").write_text("a AH0\ng JH IY1\n")
    check_read_or_refused(read_or_refusal(folder, name, STARTS[name] + text, **reading))


@settings(max_examples=100)
@given(entries=texts, name=st.sampled_from(["words.dict", "words.csv"]), start=st.sampled_from(["", "a ", "a\t"]))
def test_any_dictionary_is_read_or_refused_with_one_message(folder, entries, name, start):
    (folder / name).write_bytes(f"{start}{entries}".encode())
    check_read_or_refused(read_or_refusal(folder, "a.txt", "a\na's a+a\n", dictionary=(name,)))


@given(text=texts, notation=st.sampled_from(["ipa", "letters"]))
def test_no_line_of_a_text_is_lost_uncounted(folder, text, notation):
    lines = ["ə ʃa", *text.replace("\r", "").split("\n")]
    corpus = read_or_refusal(folder, "a.txt", "\n".join(lines), format="text", notation=notation)
    if isinstance(corpus, str):
        assert "a.txt" in corpus
    else:
        filled = {number for number, line in enumerate(lines, 1) if line.strip()}
        assert {*corpus.lines.tolist(), *corpus.account.skipped} == filled


# Every word has a consonant and then a vowel, so that none can be taken for a single phone.
syllables = st.tuples(st.sampled_from(["b", "ʃ", "ŋ", "ð"]), st.sampled_from(["ə", "i", "õ", "ɛː"]))
words = st.lists(syllables, min_size=1, max_size=3).map(lambda word: [phone for each in word for phone in each])
speeches = st.lists(st.lists(words, min_size=2, max_size=4), min_size=1, max_size=5)


def written(speech, between_phones="", between_words=" ", end=""):
    return [between_words.join(map(between_phones.join, utterance)) + end for utterance in speech]


@settings(max_examples=25)
@given(speech=speeches)
def test_the_same_speech_in_any_layout_has_one_hash(folder, speech):
    plain = written(speech)
    text = "\n".join(plain)
    files = [
        ("a.txt", text.encode("utf-16"), {}),
        ("a.txt", unicodedata.normalize("NFD", "\ufeff" + "\r\n\r\n".join(plain)), {}),
        ("a.txt", "\n".join(f"ˈ{line}!" for line in written(speech, between_words=", ")), {}),
        ("a.txt", "\n".join(written(speech, " ", " ;eword ", " ;eword")), {}),
        ("a.txt", "\n".join(written(speech, " ", " | ")), {}),
        ("a.txt", "\n".join(written(speech, " ", "  ")), {}),
        ("a.txt", "\n".join(written(speech, "_")), {}),
        ("a.txt", "\n".join(written(speech, "", "=")), {"word_separator": "="}),
        ("a.txt", text.upper(), {"notation": "letters"}),
        ("a.txt", "speaker\tutterance\n" + "\n".join(f"MOT\t{line}" for line in plain), {}),
        ("a.csv", ";text\n" + "\n".join(f'{row};"{line}"' for row, line in enumerate(plain)), {}),
        ("a.cha", chat(*written(speech, end=" .")), {"notation": "ipa"}),
        ("a.cha", chat(*written(speech, end=" .")), {"dictionary": ("words.dict",)}),
        ("a.parquet", None, {}),
        ("a.xlsx", None, {}),
        ("a.zip", None, {}),
    ]
    entries = (f"{''.join(word)}\t{' '.join(word)}\n" for utterance in speech for word in utterance)
    (folder / "words.dict").write_text("".join(entries), encoding="utf-8")
    pq.write_table(pa.table({"utterance": plain}), folder / "a.parquet")
    with xlsxwriter.Workbook(folder / "a.xlsx") as workbook:
        workbook.add_worksheet().write_column(0, 0, ["utterance", *plain])
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        for number, line in enumerate(plain):
            archive.writestr(f"{number}.txt", line)

    expected = load(folder, "plain.txt", text)
    assert expected.data.spelt() == [list(map(tuple, utterance)) for utterance in speech]
    for name, content, reading in files:
        assert load(folder, name, content, **reading).key == expected.key, (name, content)
