"""A user's corpus by its path: which format it is in, and so which reader takes it."""

import re
from itertools import islice
from pathlib import Path

from learners.errors import InputError
from storage.corpora.corpus import Account, Corpus, Credit, first_few
from storage.corpora.readers.acoustics import read_sounds
from storage.corpora.readers.chat import is_chat, read_chat
from storage.corpora.readers.columns import UTTERANCES, header_names, names_of_no_speech, utterance_column
from storage.corpora.readers.files import folder_texts, zip_texts
from storage.corpora.readers.notations.layout import Layout, are_phones
from storage.corpora.readers.notations.lines import read_lines
from storage.corpora.readers.notations.marks import has_ipa_letters
from storage.corpora.readers.utterance_tables import utterance_lines
from storage.corpora.reading import Reading, Scope
from storage.paths import user_path
from storage.text import read_text
from storage.user_tables import TABLE_SUFFIXES, WORKBOOK_SUFFIX, Table, cells_of_text, has_header, read_table, table_of

_CREDIT = Credit("Your own corpus")
_GLIMPSE_CHARACTERS = 20_000
_FOREIGN_FORMAT = re.compile(r'\s*(?:File type = "ooTextFile|<\?xml|<!DOCTYPE|<html|\{\\rtf|WEBVTT|\[?\s*\{\s*")')
_SPEAKER_LABEL = re.compile(r"\*?[A-Z][A-Za-z0-9_]{1,15}:\s")
_NUMBER = re.compile(r"\d[\d.,:]*")
_PROSE = re.compile(r"\b[A-Z][a-z]+ [a-z]+")


def read_own_corpus(name: str, folder: Path, reading: Reading) -> Corpus:
    path, account = user_path(name, folder), Account(scopes={Scope.OWN_FILES})
    if _is_table_file(path, reading):
        if path.suffix.lower() == WORKBOOK_SUFFIX:
            account.scopes.add(Scope.WORKBOOKS)
        return _from_table(name, read_table(path, header_names(reading), reading.sheet), folder, reading, account)

    texts = _texts(path, folder, reading, account)
    chats = [file for file, text in texts.items() if is_chat(file, text)]
    if reading.format == "chat" or (not reading.format and chats):
        if not reading.format and len(chats) < len(texts):
            raise InputError(f"{path} has CHAT, as in {chats[0]}, beside plain text. Keep one kind, or give format.")
        return _from_chat(name, texts, folder, reading, account)

    is_one_file = not path.is_dir() and path.suffix.lower() != ".zip"
    may_be_table = is_one_file and (not reading.format or reading.column)
    if may_be_table and has_header(texts[path.name], names_of_no_speech(reading)):
        known = header_names(reading)
        table = table_of(path, cells_of_text(path, texts.pop(path.name), known), known)
        return _from_table(name, table, folder, reading, account)
    if not reading.format:
        _check_plain_texts(path, texts, reading)
    return _from_plain_texts(name, texts, folder, reading, account)


def _is_table_file(path: Path, reading: Reading) -> bool:
    """With `column`, the formats text, tagged and prepared say how the cells of a table are written."""
    has_table_suffix = path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir()
    if reading.format in (None, "table"):
        return has_table_suffix or reading.format == "table"
    return has_table_suffix and reading.format != "chat" and bool(reading.column)


def _texts(path: Path, folder: Path, reading: Reading, account: Account) -> dict[str, str]:
    suffixes = [".cha", ".txt"] if reading.format in (None, "chat") else [".txt", ".cha"]
    if path.is_dir():
        dictionaries = {user_path(name, folder).resolve() for name in reading.dictionary}
        return folder_texts(path, suffixes, dictionaries, account)
    if path.suffix.lower() == ".zip":
        return zip_texts(path, suffixes, account)
    return {path.name: read_text(path)}


def _from_table(name: str, table: Table, folder: Path, reading: Reading, account: Account) -> Corpus:
    account.changes["Rows above the header left out"] += table.title_row_count
    if table.unread_sheets:
        account.notes.append(f"Sheets not read: {first_few(table.unread_sheets)}.")
    column = utterance_column(table, reading)
    if column is None:
        return Corpus(name, _CREDIT, read_sounds(table, reading.dimensions, account), account=account)
    if not reading.column and column not in UTTERANCES:
        account.notes.append(f'The utterances are those of the column "{column}".')
    lines = utterance_lines(table, column, reading, account)
    table.columns.clear()  # the other columns may be large
    transcript = read_lines(lines, reading, table.path, folder, account)
    return Corpus(name, _CREDIT, transcript.utterances, transcript.lines, account=account)


def _from_chat(name: str, texts: dict[str, str], folder: Path, reading: Reading, account: Account) -> Corpus:
    path = user_path(name, folder)
    try:
        lines, reading = read_chat(texts.items(), reading, account)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    texts.clear()  # they may be large
    transcript = read_lines(lines, reading, path, folder, account, Layout())
    return Corpus(name, _CREDIT, transcript.utterances, transcript.lines, account=account)


def _from_plain_texts(name: str, texts: dict[str, str], folder: Path, reading: Reading, account: Account) -> Corpus:
    lines: list[str] = []
    for file, text in texts.items():
        if len(texts) > 1:
            account.files.append((len(lines) + 1, file))
        lines += text.removesuffix("\n").split("\n")
    texts.clear()  # they may be large
    transcript = read_lines(lines, reading, user_path(name, folder), folder, account)
    return Corpus(name, _CREDIT, transcript.utterances, transcript.lines, len(lines), account)


def _check_plain_texts(path: Path, texts: dict[str, str], reading: Reading) -> None:
    """Refuses a file that has more than speech in it."""
    starts = {file: text[:_GLIMPSE_CHARACTERS] for file, text in texts.items()}
    is_ipa = any(map(has_ipa_letters, starts.values()))
    for file, start in starts.items():
        doubt: str | None
        if is_ipa and not has_ipa_letters(start) and _PROSE.search(start):
            doubt = "is ordinary writing beside files in the IPA. Move it away"
        elif has_header(start, names_of_no_speech(reading)):
            doubt = "is a table. Give it as a corpus of its own"
        else:
            doubt = _doubt(start, reading)
        if doubt:
            place = path if file == path.name else f"{file} in {path}"
            raise InputError(f'{place} {doubt}, or give format = "text" if all of it is speech.')


def _doubt(text: str, reading: Reading) -> str | None:
    """What makes a text look like more than an utterance a line, and what to do about it."""
    if _FOREIGN_FORMAT.match(text.lstrip()):
        return "is in a format that is not read. Export it as a table or as plain text"
    lines = list(islice(filter(None, map(str.strip, text.split("\n"))), 100))
    if len(lines) < 2:
        return None
    if sum(bool(_SPEAKER_LABEL.match(line)) for line in lines) >= 0.8 * len(lines):
        return "names a speaker on each line. Make it a table with the columns speaker and utterance"
    add_header = 'seems to have columns. Give them a header and name one with column, with format = "table"'
    firsts = [line.split(None, 1)[0] for line in lines[1:]]
    if all(map(_NUMBER.fullmatch, firsts)) and len(set(firsts)) == len(firsts) > 1:
        return add_header
    rows = [line.split("\t") for line in lines]
    has_columns = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1 and reading.word_separator != "\t"
    has_phrases = any(" " in cell.strip() for row in rows for cell in row)
    if has_columns and has_phrases and not are_phones(text.split()):
        return add_header
    return None
