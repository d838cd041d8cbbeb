"""The text of a user's file, and the limits on its size."""

import unicodedata
import zipfile
from collections.abc import Sequence
from pathlib import Path

import webencodings

from learners.errors import InputError

MAX_FILE_BYTES = 500_000_000
# Speech packs to about a fifth of its size, and a workbook to about a twentieth.
MAX_PACKING_RATIO = 100
ANY_RATIO_BELOW_BYTES = 10_000_000
SHOWN_CHARACTERS = 60
SMALL_FILE_BYTES = 5_000_000


def read_text(path: Path) -> str:
    try:
        check_size(path, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return decoded(content, str(path))


def small_content(path: Path) -> bytes | None:
    """None unless it is a file that can be read, and is small enough for a store to keep."""
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= SMALL_FILE_BYTES else None
    except OSError:
        return None


def decoded(content: bytes, name: str) -> str:
    """UTF-8, or UTF-16 behind a byte order mark. Every line ends in a line feed."""
    refusal = InputError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    try:
        text, _ = webencodings.decode(content, "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        raise refusal from error
    if "\0" in text:
        raise refusal
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Use a part of it.")


def check_unpacked_size(path: Path, entries: Sequence[zipfile.ZipInfo]) -> None:
    """Refuses a zip or workbook that would swell far beyond its own size, before any of it is unpacked."""
    size = sum(entry.file_size for entry in entries)
    check_size(path, size)
    if size > max(ANY_RATIO_BELOW_BYTES, MAX_PACKING_RATIO * path.stat().st_size):
        raise InputError(
            f"{path} unpacks to {size:,} bytes, and the limit is {MAX_PACKING_RATIO} times its size. "
            "Give what it holds as plain files."
        )


def composed(text: str) -> str:
    """The text in Unicode's normal form C, in which everything is compared."""
    return unicodedata.normalize("NFC", text)


def quoted(text: str) -> str:
    """A piece of a user's text, cut short enough for a message."""
    text = " ".join(text.split())
    return f'"{text}"' if len(text) <= SHOWN_CHARACTERS else f'"{text[:SHOWN_CHARACTERS]}..."'


def plain_name(name: str) -> str:
    """The form in which names are compared, so that "Ann", "ANN" and "Ann." are one."""
    return unicodedata.normalize("NFKC", name).lower().rstrip(".,")
