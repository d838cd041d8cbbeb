"""What a user's code has imported and opened, each with a digest of its content.

Names say how to find the same thing again, so a project that is moved keeps its results:

    import helper       a module
    data/cues.csv       a file, from the learner's folder
    cwd:cues.csv        a file, from the working folder
    data//*.csv         the names in a folder that match a pattern
"""

import glob
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress

from storage.store.places.folder import LOCK
from sweeps.models.own.ownership import is_under
from sweeps.models.own.source import Site, Source

MODULE, WORKING_FOLDER, PATTERN = "import ", "cwd:", "//"

# In place of a digest.
ABSENT, INSTALLED, NOT_SENT = "absent", "installed", "not sent"
WRITTEN = "written"  # a file that was guessed to be an input has proved to be an output
# Before a digest. Unlike a file that was simply read, these may change during a run.
GUESS = "~"  # the code only names the file, or looked for it in vain
READ_BACK = "+"  # the code wrote the file, and then read it


def is_firm(digest: str) -> bool:
    return not digest.startswith((GUESS, READ_BACK, WRITTEN))


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def file_digest(path: str) -> str:
    if os.path.isfile(path):  # reading a pipe would take its content from the learner
        with suppress(OSError), open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ABSENT


def matches(folder: str, pattern: str) -> list[str]:
    """The names that match, apart from hidden ones, Python's caches and stores of results."""
    found = glob.glob(pattern, root_dir=folder, recursive=True)
    return sorted(
        name for name in found if "__pycache__" not in name and not os.path.exists(os.path.join(folder, name, LOCK))
    )


def listing_digest(folder: str, pattern: str) -> str:
    names = matches(folder, pattern)
    return digest_of(repr(names).encode()) if names else ABSENT


class Inputs:
    """The inputs add up over the life of the code, since what one trial has read the next may get from a cache."""

    def __init__(self, source: Source, site: Site, is_own: Callable[[str], bool]) -> None:
        self.digests: dict[str, str] = {}
        self._source, self._site, self.is_own = source, site, is_own
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._outputs: set[str] = set()  # files and folders that the code made itself
        self._temporary: set[str] = set()

    def path_of(self, name: str) -> str:
        """The path of a file, or of a pattern's folder, on the machine that read the spec."""
        start = self._source.working_folder if name.startswith(WORKING_FOLDER) else self._source.folder
        return os.path.normpath(os.path.join(start, name.removeprefix(WORKING_FOLDER).partition(PATTERN)[0]))

    def note_file(self, given: str) -> None:
        path, name = os.path.abspath(given), self._name_of(given)
        if self._is_input(path) and self._is_news(name, path):
            self.digests[name] = (READ_BACK if _is_among(path, self._outputs) else "") + file_digest(path)

    def note_listing(self, given: str, pattern: str) -> None:
        path, name = os.path.abspath(given), self._name_of(given) + PATTERN + pattern
        if not self._is_input(path) or _is_among(path, self._outputs):
            return
        if self._site.at_home(path) != path and name not in self._source.whole_listings:
            self.digests[name] = NOT_SENT
            raise RuntimeError(f"this node was not sent all of {name}. List it when the file loads, or share a disk")
        if self._is_news(name, path):
            self.digests[name] = listing_digest(path, pattern)

    def guess(self, given: str) -> None:
        """Counts a file that the code may read in a way that cannot be seen."""
        path, name = os.path.abspath(given), self._name_of(given)
        if name not in self.digests and self._is_input(path) and not _is_among(path, self._outputs):
            self.digests[name] = GUESS + file_digest(path)

    def note_absence(self, given: str) -> None:
        """Counts a path in the project that the code looked for in vain. It may come to be a file or a folder."""
        path, name = os.path.abspath(given), self._name_of(given)
        project = (self._site.here(self._source.folder), self._site.here(self._source.working_folder))
        if any(is_under(path, folder) for folder in project) and self._is_input(path) and not os.path.lexists(path):
            for each in _as_file_or_folder(name):
                self.digests.setdefault(each, GUESS + ABSENT)

    def note_output(self, given: str) -> None:
        self._outputs.add(os.path.abspath(given))
        for name in _as_file_or_folder(self._name_of(given)):
            if self.digests.get(name, "").startswith(GUESS):
                self.digests[name] = WRITTEN
            elif name in self.digests and is_firm(self.digests[name]):  # as with a cache that is kept up to date
                self.digests[name] = WRITTEN if self.digests[name] == ABSENT else READ_BACK + self.digests[name]

    def note_temporary(self, given: str) -> None:
        self._temporary.add(os.path.abspath(given))

    def _is_input(self, path: str) -> bool:
        is_learner = path == self._site.here(self._source.path)  # its text is in the version
        return not is_learner and self.is_own(path) and not _is_among(path, self._temporary)

    def _is_news(self, name: str, path: str) -> bool:
        """Whether the path may hold something else than when it was last read."""
        stamp = None
        with suppress(OSError):
            status = os.stat(path)
            stamp = status.st_size, status.st_mtime_ns
        is_news = name not in self._stamps or self._stamps[name] != stamp
        self._stamps[name] = stamp
        return is_news

    def _name_of(self, given: str) -> str:
        if not os.path.isabs(given) and os.getcwd() == os.path.realpath(self._site.here(self._source.working_folder)):
            return WORKING_FOLDER + os.path.normpath(given)
        name = os.path.relpath(self._site.at_home(os.path.abspath(given)), self._source.folder)
        return f"./{name}" if name.startswith((MODULE, WORKING_FOLDER)) else name


def _as_file_or_folder(name: str) -> tuple[str, str]:
    return name, f"{name}{PATTERN}."


def _is_among(path: str, folders: set[str]) -> bool:
    """Whether the path is one of these, or lies in one."""
    while folders and path not in folders:
        if path == (parent := os.path.dirname(path)):
            return False
        path = parent
    return bool(folders)
