"""Transcripts in every format and notation."""

import os
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from learners.errors import InputError
from sweeps.spec.expectations import read_findings
from tests.examples import command, run, value
from tests.storage.corpora.examples import load, shown

CHAT = """@UTF8
@Begin
@Languages:\teng
@Participants:\tCHI Target_Child, MOT Mother, SIS Sister
@ID:\teng|test|CHI|{age}||||Target_Child|||
@ID:\teng|test|MOT|||||Mother|||
@ID:\teng|test|SIS|4;00.00||||Sister|||
*MOT:\tlook at <the the> [/] the
\tdog &=laughs . \x151_2\x15
%mor:\tbroken|||tier ~
*CHI:\tdog .
*SIS:\tthe dog !
*MOT:\txxx dog .
*MOT:\tthe wug ?
*MOT:\tdoggy [: dog] .
@End
"""
DICTIONARY = "look l ʊ k\nat æ t\nthe ð ə\ndog d ɔ g\ndoggy d ɔ g i\n"


@pytest.mark.parametrize(
    ("name", "content", "reading"),
    [
        ("a.txt", "tʃiz da\nda\n", {"phones": ("tʃ",)}),
        ("a.txt", "ˈtʃi.z da\nda\n", {"phones": ("tʃ",), "ignore": (".",)}),
        ("a.txt", "tʃ i ;esyll z ;eword d a ;eword\nd a ;eword\n", {}),
        ("a.txt", "tʃ i z # d a\nd a\n", {"word_separator": "#"}),
        ("a.csv", "id,Utterance\n1,tʃiz da\n2,da\n", {"phones": ("tʃ",)}),
        ("a.csv", "\ufeffMy corpus;\r\n;\r\nid;utterance\r\n1;tʃiz da \r\n\r\n2;da\r\n", {"phones": ("tʃ",)}),
        ("a.tsv", "who\tphon\nMOT\ttʃiz da\nMOT\tda\n", {"phones": ("tʃ",), "column": "Phon"}),
    ],
)
def test_formats_give_the_same_utterances(tmp_path, name, content, reading):
    assert shown(load(tmp_path, name, content, **reading)) == ["tʃ i z | d a", "d a"]


def test_parquet_is_read_like_csv(tmp_path):
    pq.write_table(pa.table({"utterance": ["ab c", None, "d"], "tags": [[1], [], []]}), tmp_path / "a.parquet")
    corpus = load(tmp_path, "a.parquet")
    assert shown(corpus) == ["a b | c", "d"]
    assert corpus.account.summary() == ["Skipped 1 for an empty cell."]


@pytest.mark.parametrize("content", ["DH AH0 | D AO1 G Z\n", "DH-AH0 D-AO1-G-Z\n", "dh ah0 ;eword d ao1 g z ;eword\n"])
def test_arpabet_loses_its_stress_and_knows_its_vowels(tmp_path, content):
    corpus = load(tmp_path, "a.txt", content)
    assert (shown(corpus), corpus.data.alphabet.vowels) == (["DH AX | D AO G Z"], ("AO", "AX"))


def test_klattese_keeps_letter_case_and_knows_its_vowels(tmp_path):
    corpus = load(tmp_path, "a.txt", "Dx dcg|z\n", notation="klattese", suffix_mark="|")
    assert (shown(corpus), corpus.data.alphabet.vowels) == (["D x | d c g z"], ("c", "x"))
    assert corpus.data.suffix_lengths.tolist() == [0, 1]


def test_text_without_words_can_be_segmented_but_not_scored(tmp_path, store):
    (path := tmp_path / "a.txt").write_text("b a d a\n\nk i b a d a\n" * 9)
    spec = {"data": {"corpus": path, "format": "prepared", "fractions": [1]}, "learners": [{"name": "tp"}]}
    assert value(run(spec, store), "SELECT count(value), (SELECT count(*) FROM segmentations) FROM scores") == (0, 18)
    ended = command("segment", path, "--format", "prepared", "--learner", "puddle")
    assert ended.out.replace(" ", "") == path.read_text().replace(" ", "")
    with pytest.raises(InputError, match="word boundaries"):
        run(spec | {"learners": [{"name": "affix"}]}, store)
    with pytest.raises(InputError, match="a space after every phone"):
        load(tmp_path, "a.txt")


def test_segment_can_learn_from_one_corpus_and_segment_another(tmp_path):
    (tmp_path / "heard.txt").write_text("bada\nkimi\nbada kimi\n")
    (tmp_path / "new.txt").write_text("kimibada\n\nzo\n")
    ended = command("segment", tmp_path / "new.txt", "--learner", "puddle", "--train", tmp_path / "heard.txt")
    assert ended.out == "kimi bada\n\nzo\n"


def test_unknown_words_are_counted_and_listed(tmp_path):
    (tmp_path / "words.txt").write_text(DICTIONARY)
    (tmp_path / "a.txt").write_text("Look at THE dog!\nthe wug, the wug\n")
    corpus = load(tmp_path, "a.txt", dictionary=("words.txt",))
    assert shown(corpus) == ["l ʊ k | æ t | ð ə | d ɔ g"]
    assert corpus.account.unknown_words == {"wug": 2}
    printed = command("corpus", tmp_path / "a.txt", "--dictionary", tmp_path / "words.txt").out
    assert "line 2   a word that the dictionary lacks  the wug, the wug" in printed


def test_english_spelling_goes_through_the_cmu_dictionary(tmp_path, real_data):
    assert shown(load(tmp_path, "a.txt", "The dog’s chasing\n", notation="spelling")) == ["ð ə | d ɔ g z | tʃ e s ɪ ŋ"]


@pytest.fixture
def chats(tmp_path):
    (tmp_path / "words.txt").write_text(DICTIONARY)
    (tmp_path / "chats").mkdir()
    with zipfile.ZipFile(tmp_path / "chats.zip", "w") as archive:
        for name, text in [
            ("a.cha", CHAT.format(age="0;09.10")),
            ("b.cha", CHAT.format(age="1;06.")),
            ("notes.cdc", ""),
        ]:
            (tmp_path / "chats" / name).write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
            archive.writestr(f"chats/{name}", text)
    return lambda name="chats", **reading: load(tmp_path, name, dictionary=("words.txt",), **reading)


def test_chat_gives_adults_speech_and_accounts_for_the_rest(chats):
    corpus = chats(max_months=12)
    assert shown(corpus) == ["l ʊ k | æ t | ð ə | d ɔ g", "d ɔ g"]
    assert [(corpus.account.place(line), reason) for line, (reason, _) in sorted(corpus.account.skipped.items())] == [
        ("a.cha, line 13", "unintelligible speech"),
        ("a.cha, line 14", "a word that the dictionary lacks"),
    ]
    assert all(part in " ".join(corpus.account.summary()) for part in ["notes.cdc", "b.cha", "SIS (Sister) 1"])


def test_chat_speakers_ages_folders_and_zips(chats):
    assert chats("chats.zip").key == chats().key
    assert [len(chats(speakers=who).data) for who in [(), ("chi",), ("children",), ("Sister", "MOT")]] == [4, 2, 4, 6]
    assert len(chats(min_months=18).data) == len(chats("chats/a.cha").data) == 2
    with pytest.raises(InputError, match="no utterance was chosen"):
        chats(speakers=("FAT",))


@pytest.mark.parametrize("name", ["brent-000917.cha", "jackson-thal"])
def test_real_chat_files_lose_no_main_tier_silently(real_data, name):
    path = Path(os.environ["SWEEPS_DATA"], "samples", name)
    corpus = load(path.parent, name, speakers=("all",))
    texts = [file.read_text() for file in ([path] if path.is_file() else path.glob("*.cha"))]
    assert len(corpus.data) + len(corpus.account.skipped) == sum(text.count("\n*") for text in texts)
    assert len(corpus.data) > len(corpus.account.skipped)


@pytest.mark.parametrize(
    "content",
    [
        "months,item,detected\n6.5,-z,true\n8,-ɪŋ,false\n",
        "\ufeffFindings;;\r\nDetected;Months;Item\r\nYES;6,5;'-z\r\n;;\r\nno;8; -ɪŋ \r\n",
        "months\titem\tdetected\tsource\n6.5\t-z\t1\tours\n8\t-ɪŋ\t0\t\n",
    ],
)
def test_findings_come_from_a_table_as_people_save_it(tmp_path, content):
    (tmp_path / "findings.csv").write_bytes(content.encode())
    assert [tuple(row.values()) for row in read_findings(tmp_path / "findings.csv")] == [
        (6.5, "-z", True),
        (8, "-ɪŋ", False),
    ]
