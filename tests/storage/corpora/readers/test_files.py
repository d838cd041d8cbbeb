"""Folders, zips, encodings, and files that hold more than speech."""

import zipfile

import pytest

from learners.errors import InputError
from tests.storage.corpora.examples import chat, load, notes, words_of


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(tmp_path, encoding):
    assert words_of(load(tmp_path, "a.txt", "\ufeffə hɛn\r\nhɛn\r\n".encode(encoding))) == ["ə hɛn", "hɛn"]


def test_files_about_a_corpus_are_named_and_not_read(tmp_path):
    about = {"c/00_ReadMe_first.txt": "see notes", "c/notes.txt": "none", "c/words.txt": "hen h ɛ n"}
    save(tmp_path, about | {"c/day1/about_birds.txt": "hen hen", "c/.hidden.txt": "owl", "c/a.wav": ""})
    corpus = load(tmp_path, "c", dictionary=("c/words.txt",))
    assert words_of(corpus) == ["hɛn hɛn"]
    assert all(name in notes(corpus) for name in ["00_ReadMe_first.txt", "notes.txt", "words.txt", "a.wav"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("These were made in May.\n", "ordinary writing"),
        ("speaker\tage\nMOT\t30\n", "is a table"),
        ("MOT: ə hɛn\nCHI: hɛn\n", "names a speaker"),
        ("MOT\tə hɛn\nCHI\thɛn\n", "columns"),
        ("0.5 ə hɛn\n1.2 hɛn\n3.0 hɛn\n", "columns"),
        ('File type = "ooTextFile"\nə\n', "format that is not read"),
        (chat("ya ."), "beside plain text"),
    ],
)
def test_a_file_that_may_be_no_speech_is_refused(tmp_path, text, message):
    save(tmp_path, {"c/a.txt": "ə hɛn\n", "c/b.txt": text})
    with pytest.raises(InputError, match=f"{message}.*format"):
        load(tmp_path, "c")


def test_a_declared_format_wins(tmp_path):
    assert words_of(load(tmp_path, "a.txt", "utterance\nab c\n", format="text")) == ["utterance", "ab c"]


def test_linked_folders_are_read_once(tmp_path):
    save(tmp_path, {"c/a.txt": "ə hɛn\n", "elsewhere/b.txt": "hɛn\n"})
    (tmp_path / "c/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "c/self").symlink_to(tmp_path / "c")
    assert words_of(load(tmp_path, "c")) == ["ə hɛn", "hɛn"]


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx"])
def test_an_archive_that_would_swell_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "a\n" * 6_000_000)
    with pytest.raises(InputError, match="unpacks to 12,000,000 bytes"):
        load(tmp_path, name)


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx", "a.parquet"])
def test_a_damaged_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot read"):
        load(tmp_path, name, "PK, but no more")
