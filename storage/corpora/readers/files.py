"""The transcripts in a folder or a zip."""

import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from lzma import LZMAError
from pathlib import Path, PurePosixPath

from learners.errors import InputError
from storage.corpora.corpus import Account, first_few
from storage.text import check_size, check_unpacked_size, composed, decoded, read_text

# The names of text files that are about a corpus. The second kind could be part of a transcript's name.
_ANYWHERE_IN_NAME = re.compile(
    r"(?<![a-z])(?:read.?me|liesmich|lisez.?moi|l[eé]eme|licen[cs]e|copyright|change.?log|citation|metadata|codebook|"
    r"documentation|manifest|checksums|md5sums?)(?![a-z])"
)
_WHOLE_NAME = re.compile(
    r"[\W\d_]*(?:corpus.)?(?:about|authors|changes|contents|copying|credits|description|dictionary|info|lexicon|log|"
    r"notes|notice|requirements|todo)[\W\d_]*"
)
_ZIP_ERRORS = (OSError, RuntimeError, EOFError, UnicodeDecodeError, LZMAError, zlib.error, zipfile.BadZipFile)


def folder_texts(path: Path, suffixes: Iterable[str], others: Collection[Path], account: Account) -> dict[str, str]:
    """The text of each transcript, by its name. `others` are files known to be none, such as a dictionary."""
    try:
        files = {file.relative_to(path).as_posix(): file for file in _files_below(path)}
        excluded = {name for name, file in files.items() if others and file.resolve() in others}
        names = _transcripts(path, files, suffixes, excluded, account)
        check_size(path, sum(files[name].stat().st_size for name in names))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from error
    return {name: read_text(files[name]) for name in names}


def _files_below(path: Path) -> list[Path]:
    """Linked folders are followed, each once. A folder that cannot be listed is an error, and no empty one."""

    def fail(error: OSError) -> None:
        raise error

    files, visited = [], set()
    for folder, inner_folders, names in os.walk(path, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            inner_folders.clear()
            continue
        visited.add(real)
        inner_folders[:] = sorted(name for name in inner_folders if not name.startswith("."))
        files += [Path(folder, name) for name in names]
    return files


def zip_texts(path: Path, suffixes: Iterable[str], account: Account) -> dict[str, str]:
    """The text of each transcript, by its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            entries = {entry.filename: entry for entry in archive.infolist() if not entry.filename.endswith("/")}
            names = _transcripts(path, entries, suffixes, (), account)
            check_unpacked_size(path, [entries[name] for name in names])
            return {name: decoded(_unpacked(archive, entries[name]), f"{name} in {path}") for name in names}
    except _ZIP_ERRORS as error:
        raise InputError(f"Cannot read {path}: {error}. Unpack it and give the folder.") from error


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)  # with no size, it would unpack however much a false entry holds


def _transcripts(
    path: Path, names: Iterable[str], suffixes: Iterable[str], excluded: Collection[str], account: Account
) -> list[str]:
    """The files with the first of the suffixes that any has, in order of name. The others are named in the account."""
    visible = sorted((name for name in names if not _is_hidden(name)), key=composed)
    no_speech = {name for name in visible if name in excluded or _is_about_the_corpus(name)}
    for suffix in suffixes:
        if chosen := [name for name in visible if name.lower().endswith(suffix) and name not in no_speech]:
            break
    else:
        raise InputError(
            f"{path} has no transcript in a .cha or .txt file. Give the folder that holds them, or a single file."
        )
    if others := [name for name in visible if not name.lower().endswith(suffix)]:
        account.notes.append(f"Not read, being no {suffix} files: {first_few(others)}.")
    if about := [name for name in visible if name.lower().endswith(suffix) and name in no_speech]:
        account.notes.append(f"Not read, being about the corpus: {first_few(about)}.")
    return chosen


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$")) for part in PurePosixPath(name).parts)


def _is_about_the_corpus(name: str) -> bool:
    file = PurePosixPath(composed(name).lower())
    return file.suffix == ".txt" and bool(_ANYWHERE_IN_NAME.search(file.stem) or _WHOLE_NAME.fullmatch(file.stem))
