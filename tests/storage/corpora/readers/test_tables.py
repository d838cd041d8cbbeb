"""Tables of utterances and of measurements, as R, pandas, Praat and Excel write them."""

import pytest
import xlsxwriter

from learners.errors import InputError
from tests.storage.corpora.examples import load, notes, words_of

SPEECH = "ə hɛn\nðə hɛn ræn\n"
VOWELS = "vowel,f1,f2\ne,450,2100\no,480,900\ne,470,2050\n"
VOWEL_ROWS = [["vowel", "f1", "f2"], ["e", 450, 2100], ["o", 480, 900], ["e", 470, 2050]]
VISITS = (
    "gloss,speaker_code,speaker_role,target_child_age\n"
    "uno,MOT,Mother,11.9\ndos,CHI,Target_Child,12.5\ntres,FAT,Father,12.5\ncuatro,MOT,Mother,13\ncinco,MOT,Mother,NA\n"
)


def save_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", ",said\n0,ə hɛn\n1,ðə hɛn ræn\n"),
        ("a.csv", ",0\n0,ə hɛn\n1,ðə hɛn ræn\n"),
        ("a.csv", "file,tmin,tmax,text\na.wav,0.1,0.9,ə hɛn\na.wav,1.5,2.2,ðə hɛn ræn\n"),
        ("a.csv", '"utterance"\n"ə hɛn"\nNA\n"ðə hɛn ræn"\n'),
        ("a.txt", "Speaker\tUtterance\nFAT\tə hɛn\nCHI\thɛn\nmother\tðə hɛn ræn\n"),
        ("a.txt", "id\tutterance\r\n1\tə hɛn\r\n2\tðə hɛn ræn\r\n".encode("utf-16")),
        ("a.txt", '"id" "utterance"\n"1" 7 "ə hɛn"\n"2" 8 "ðə hɛn ræn"\n'),
    ],
)
def test_utterances_are_found_in_a_table(tmp_path, name, content):
    assert load(tmp_path, name, content).key == load(tmp_path, "plain.txt", SPEECH).key


def test_a_title_is_counted(tmp_path):
    corpus = load(tmp_path, "a.csv", f"Vowels,,\nMay,,\n{VOWELS}")
    assert (len(corpus.data), "Rows above the header left out: 2." in notes(corpus)) == (3, True)


def test_na_is_speech_only_in_quotes_or_lower_case(tmp_path):
    corpus = load(tmp_path, "a.csv", 'utterance\n"NA"\nNA\nna\n')
    assert (words_of(corpus), list(corpus.account.skipped)) == (["NA", "na"], [3])


@pytest.mark.parametrize(
    ("reading", "heard"),
    [
        ({}, "uno tres cuatro cinco"),
        ({"speakers": ("chi", "Father")}, "dos tres"),
        ({"min_months": 12, "max_months": 12}, "tres"),
    ],
)
def test_a_table_honours_speakers_and_ages(tmp_path, reading, heard):
    assert words_of(load(tmp_path, "a.csv", VISITS, column="gloss", **reading)) == heard.split()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", VISITS, "key column"),
        ("a.csv", "duration,said\n0.8,ə hɛn\n0.9,ðə hɛn\n", "key column"),
        ("a.csv", "utterance,f1,f2\n1,450,2100\n1,480,900\n", "dimensions"),
        ("a.csv", SPEECH, "key column"),
        ("a.csv", "id,utterance\n1,ə hɛn, ræn\n2,ðə hɛn, ræn\n", "more cells than the header"),
        ("a.csv", "speaker,utterance\nCHI,ə hɛn\n,hɛn\n", "row 3: it has no speaker"),
        ("a.csv", "utterance\nə hɛn\nutterance\nhɛn\n", "row 3: it repeats the header"),
        ("a.csv", f"{VOWELS}Mean,467,1683\n", "row 5: .* summary"),
        ("a.csv", "f1;f2\n450;2.100\n480;900\n", "thousands or decimals"),
        ("a.csv", "word,vowel,f1\nday,e,450\nday,e,470\ngo,o,480\ngo,o,490\n", "named token"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, name, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '"vowel" "f1" "f2"\n"1" "e" 450 2100\n"2" "o" 480 900\n"3" "e" 470 2050\n'),
        ("a.tsv", "vowel\tf1\tf2\n1\te\t450\t2100\n2\to\t480\t900\n3\te\t470\t2050\n"),
        ("a.txt", "Time_s   vowel   F1   F2\n0.1   e   450   2100\n0.2   o   480   900\n0.4   e   470   2050\n"),
        ("a.csv", "X,subjectID,rep,age,vowel,f1,f2\n4,1,1,30,e,450,2100\n2,1,2,30,o,480,900\n9,2,1,41,e,470,2050\n"),
        ("a.csv", f"{VOWELS}o,500,0\n"),
    ],
)
def test_only_measurements_are_dimensions(tmp_path, name, content):
    assert load(tmp_path, name, content).key == load(tmp_path, "clean.csv", VOWELS).key


def test_a_measurement_may_be_named_for_its_time_or_be_x(tmp_path):
    assert load(tmp_path, "a.csv", "f2_onset,x,y\n900,1,5\n950,2,4\n").data.dimensions == ("f2_onset", "x", "y")


def test_normal_forms_do_not_count(tmp_path):
    composed, decomposed = (f"word,f1,dur{e}e\nn{e},450,80\nb{e},480,90\n" for e in ("é", "e\u0301"))
    keys = {load(tmp_path, "a.csv", text, dimensions=("f1", "durée")).key for text in (composed, decomposed)}
    assert len(keys) == 1


@pytest.mark.parametrize(
    ("content", "lengths"),
    [
        ("speaker,word,f1\ns1,day,450\ns2,day,470\ns1,go,480\ns2,go,490\n", [1, 1, 1, 1]),
        ("word,f1\nday,450\nday,470\ngo,480\nday,490\n", [1, 1, 1, 1]),
        (
            "word,vowel,f1\nlady,e,450\nlady,i,300\nlady,e,460\nlady,i,310\ngo,o,480\nlady,e,470\nlady,i,320\n",
            [2, 2, 1, 2],
        ),
        ("word,vowel,f1\npapa,a,750\npapa,a,700\ngo,o,480\n", [2, 1]),
    ],
)
def test_a_word_token_is_one_saying_of_a_word(tmp_path, content, lengths):
    offsets = load(tmp_path, "a.csv", content).data.offsets
    assert (offsets[1:] - offsets[:-1]).tolist() == lengths


def test_a_workbook_is_read_like_csv_and_its_notes_are_named(tmp_path):
    save_workbook(tmp_path / "a.xlsx", About=[["Measured in May"]], Data=[[], *VOWEL_ROWS], Empty=[])
    corpus = load(tmp_path, "a.xlsx")
    assert corpus.key == load(tmp_path, "a.csv", VOWELS).key
    assert "Sheets not read: About." in notes(corpus)


def test_one_of_several_sheets_must_be_named(tmp_path):
    save_workbook(tmp_path / "a.xlsx", Pilot=VOWEL_ROWS[:3], Main=VOWEL_ROWS)
    with pytest.raises(InputError, match=r"Pilot, Main.*key sheet"):
        load(tmp_path, "a.xlsx")
    with pytest.raises(InputError, match='Did you mean "Main"'):
        load(tmp_path, "a.xlsx", sheet="man")
    assert len(load(tmp_path, "a.xlsx", sheet="main").data) == 3


def test_a_workbook_of_two_far_cells_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "utterance")
        sheet.write("XFD60000", "a")
    with pytest.raises(InputError, match="limit"):
        load(tmp_path, "a.xlsx")
