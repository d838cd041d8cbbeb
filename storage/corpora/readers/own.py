"""A user's corpus by its path: a file, a folder or a zip."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from learners.errors import InputError
from storage.corpora.corpus import Account, Corpus, Credit
from storage.corpora.readers.acoustics import SOUND_COLUMNS, read_sounds
from storage.corpora.readers.chat import read_chat
from storage.corpora.readers.notations import read_lines
from storage.corpora.reading import Reading
from storage.text import MAX_FILE_BYTES, decoded, read_text
from storage.user_tables import TABLE_SUFFIXES, read_table

UTTERANCE_COLUMNS = ("utterance", "utterances")


def read_own_corpus(name: str, folder: Path, reading: Reading) -> Corpus:
    path, account, credit = folder / Path(name).expanduser(), Account(), Credit("Your own corpus")
    notation, line_count = reading.notation, None
    if reading.format == "table" or (not reading.format and path.suffix.lower() in TABLE_SUFFIXES):
        table = read_table(path, [reading.column.lower()] if reading.column else [*UTTERANCE_COLUMNS, *SOUND_COLUMNS])
        if not (column := reading.column or table.find(UTTERANCE_COLUMNS)) or reading.dimensions:
            return Corpus(name, credit, read_sounds(table, reading.dimensions, account), account=account)
        lines = [""] * max(table.lines, default=0)
        for line, cell in zip(table.lines, table.column(column), strict=True):
            lines[line - 1] = cell
            if not cell:
                account.skipped[line] = "an empty cell", ""
        del table  # its other columns may be large
    else:
        files = list(_texts(path, account))
        if reading.format == "chat" or (not reading.format and all(_is_chat(*file) for file in files)):
            try:
                lines, languages = read_chat(files, reading, account)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            notation = notation or ("spelling" if reading.dictionary or languages <= {"eng", "en"} else "letters")
            if notation == "letters" and not reading.notation:
                account.notes.append(
                    "It is not all English, so letters stand for phones. A dictionary would do better."
                )
        else:
            lines = []
            for file, text in files:
                account.files += [(len(lines) + 1, file)] * (len(files) > 1)
                lines += text.removesuffix("\n").split("\n")
            line_count = len(lines)
    transcript = read_lines(lines, notation, reading, path, folder, account)
    return Corpus(name, credit, transcript.utterances, transcript.lines, line_count, account)


def _is_chat(name: str, text: str) -> bool:
    return name.lower().endswith(".cha") or text.lstrip().startswith(("@UTF8", "@Begin"))


def _texts(path: Path, account: Account) -> Iterator[tuple[str, str]]:
    if path.is_dir():
        sizes = {file.relative_to(path).as_posix(): file.stat().st_size for file in path.rglob("*") if file.is_file()}
        yield from ((name, read_text(path / name)) for name in _transcripts(path, sizes, account))
    elif path.suffix.lower() == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                sizes = {entry.filename: entry.file_size for entry in archive.infolist() if not entry.is_dir()}
                for name in _transcripts(path, sizes, account):
                    yield name, decoded(io.BytesIO(archive.read(name)), f"{name} in {path}")
        except (OSError, RuntimeError, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot read {path}: {error}. Unpack it and give the folder.") from error
    else:
        yield path.name, read_text(path)


def _transcripts(path: Path, sizes: dict[str, int], account: Account) -> list[str]:
    """The CHAT files, or if there are none the text files, in order of name."""
    visible = sorted(name for name in sizes if not any(part.startswith(".") for part in PurePosixPath(name).parts))
    for suffix in (".cha", ".txt"):
        if names := [name for name in visible if name.lower().endswith(suffix)]:
            break
    else:
        raise InputError(f"{path} has no .cha or .txt file. Give the folder that holds the transcripts.")
    if sum(sizes[name] for name in names) > MAX_FILE_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Use a part of it.")
    if others := sorted(set(visible) - set(names)):
        account.notes.append(
            f"Not read, being no {suffix} files: {', '.join(others[:10])}{', ...' * (len(others) > 10)}."
        )
    return names
