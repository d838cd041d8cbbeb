"""A path as a user gave it."""

import os
from pathlib import Path

from learners.errors import InputError

SHOWN_CHARACTERS = 80


def user_path(given: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """The path from this folder, with ~ expanded. It need not exist, but the system must be able to look for it."""
    text = os.fspath(given)
    shown = text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}..."
    try:
        path = folder / Path(text).expanduser()
        path.stat()
    except RuntimeError as error:
        raise InputError(f'"{shown}" begins with the home folder of no user. Write ~/ for your own.') from error
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot use the path {shown!r}: {cause}. Correct it.") from error
    return path
