"""The text of a user's file."""

import io
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from learners.errors import InputError

MAX_FILE_BYTES = 500_000_000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes. Use a part of it.")
        with path.open("rb") as file:
            return decoded(file, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def decoded(file: BinaryIO, name: str) -> str:
    with suppress(UnicodeDecodeError), io.TextIOWrapper(file, encoding="utf-8-sig") as stream:
        if "\0" not in (text := stream.read()):
            return text
    raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.")
