"""What a user's code has imported and opened, each with a digest of its content.

Names say how to find the same thing again, so a project that is moved keeps its results:

    import helper       a module
    data/cues.csv       a file, from the learner's folder
    cwd:cues.csv        a file, from the working folder
    data/               the listing of a folder
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from types import FrameType
from typing import Any

from sweeps.models.own.ownership import is_under
from sweeps.models.own.source import Site, Source

MODULE, WORKING_FOLDER = "import ", "cwd:"
ABSENT, INSTALLED = "absent", "installed"
# What these read is no input: the import system's searches, the lines of a traceback, a compiler's cache.
_BOOKKEEPERS = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "linecache", "numba.", "inspect")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def is_content(name: str) -> bool:
    """Whether a name in a folder is the user's work, and not hidden or made by Python."""
    return not name.startswith(".") and name != "__pycache__"


def digest_at(path: str, is_listing: bool = False) -> str:
    try:
        if is_listing:
            return digest_of(repr(sorted(filter(is_content, os.listdir(path)))).encode())
        if not os.path.isfile(path):  # reading a pipe would take its content from the learner
            return ABSENT
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return ABSENT


class Inputs:
    """The inputs add up over the life of the code, since what one trial has read the next may get from a cache."""

    def __init__(self, source: Source, site: Site, is_own: Callable[[str], bool]) -> None:
        self.digests: dict[str, str] = {}
        self._source, self._site, self._is_own = source, site, is_own
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._outputs: set[str] = set()  # files and folders that the code made itself

    def path_of(self, name: str) -> str:
        """The path of a file or listing, on the machine that read the spec."""
        start = self._source.working_folder if name.startswith(WORKING_FOLDER) else self._source.folder
        return os.path.normpath(os.path.join(start, name.removeprefix(WORKING_FOLDER)))

    def note(self, given: str, is_listing: bool = False) -> None:
        """Counts a path as read, if it is the user's."""
        path = os.path.abspath(given)
        if path == self._site.here(self._source.path) or not self._is_own(path) or self._is_output(path):
            return
        name = self._name_of(given) + ("/" if is_listing else "")
        if is_listing and self._is_partly_sent(path):
            self.digests[name] = ABSENT
            raise RuntimeError(f"this node has only a part of {name}. List a folder of its own, or use a shared disk")
        stamp = _stamp(path)
        if name not in self.digests or self._stamps.get(name) != stamp:
            self.digests[name], self._stamps[name] = digest_at(path, is_listing), stamp

    def _is_partly_sent(self, folder: str) -> bool:
        at_home = self._site.at_home(folder)
        return at_home != folder and not any(is_under(at_home, whole) for whole in self._source.whole_folders)

    def _name_of(self, given: str) -> str:
        if not os.path.isabs(given) and os.getcwd() == os.path.realpath(self._site.here(self._source.working_folder)):
            return WORKING_FOLDER + os.path.normpath(given)
        name = os.path.relpath(self._site.at_home(os.path.abspath(given)), self._source.folder)
        return f"./{name}" if name.startswith((MODULE, WORKING_FOLDER)) else name

    def _note_output(self, given: str) -> None:
        self._outputs.add(os.path.abspath(given))
        self.digests.pop(self._name_of(given), None)

    def _is_output(self, path: str) -> bool:
        while path not in self._outputs:
            if path == (parent := os.path.dirname(path)):
                return False
            path = parent
        return True

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        _WATCHING.append(self)
        try:
            yield
        finally:
            _WATCHING.remove(self)

    def hear(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        """Takes one of Python's audit events."""
        caller = self._caller(frame)
        if caller is None:
            return
        if event == "subprocess.Popen":
            self._note_command(arguments[1])
            return
        given = "." if arguments[0] is None else _as_text(arguments[0])
        if not given:
            return
        if caller == "bookkeeper":
            # Source that is loaded by its path passes no finder.
            if event == "open" and frame and frame.f_code.co_name == "get_data" and given.endswith((".py", ".pyc")):
                self.note(source_from_cache(given) if "__pycache__" in given else given)
        elif event.startswith("tempfile.") or (event == "open" and _is_for_writing(arguments[2])):
            self._note_output(given)
        elif event in ("os.listdir", "os.scandir"):
            self.note(given, is_listing=True)
        elif not os.path.isdir(given):
            self.note(given.removeprefix("file:").partition("?")[0] if event == "sqlite3.connect" else given)

    def _caller(self, frame: FrameType | None) -> str | None:
        """Who is behind an event: the "user", a "bookkeeper" on the user's behalf, or None of them."""
        caller = "user"
        while frame:
            module, file = frame.f_globals.get("__name__") or "", frame.f_code.co_filename
            if module.startswith("sweeps."):  # our own reading, or the edge of the user's code
                return None
            if os.path.isabs(file) and self._is_own(file):
                return caller
            if module.startswith(_BOOKKEEPERS):
                caller = "bookkeeper"
            frame = frame.f_back
        return None

    def _note_command(self, command: Any) -> None:
        """What another program opens is unseen, but the files among its arguments are a fair guess."""
        arguments = [_as_text(each) for each in (command if isinstance(command, list | tuple) else [command])]
        for word in {part for each in arguments if each for part in (each, *each.split())}:
            if os.path.isfile(word):
                self.note(word)
            elif not os.path.exists(word):
                self._outputs.add(os.path.abspath(word))


def _stamp(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    return None


def _as_text(path: Any) -> str | None:
    return os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else None


def _is_for_writing(flags: int) -> bool:
    return bool(flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_APPEND))


_WATCHING: list[Inputs] = []
_EVENTS = frozenset(
    ["open", "os.listdir", "os.scandir", "sqlite3.connect", "subprocess.Popen", "tempfile.mkdtemp", "tempfile.mkstemp"]
)


@cache
def _install_hook() -> None:
    """An audit hook cannot be removed, so there is one for the process, and only once a user's code has run."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and _WATCHING:
            with suppress(ValueError):  # a path that the system refuses too
                _WATCHING[-1].hear(event, arguments, sys._getframe().f_back)

    sys.addaudithook(hook)
