"""Sees what a user's code opens, lists and looks for, and tells its `Inputs`."""

import glob
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from importlib.util import source_from_cache
from itertools import takewhile
from pathlib import Path
from types import FrameType
from typing import Any

from sweeps.models.own.inputs import Inputs

_WATCHING: list[Inputs] = []
_LISTINGS = ("os.listdir", "os.scandir")
_GLOBS = ("glob.glob/2", "pathlib.Path.glob", "pathlib.Path.rglob")
_TEMPORARY = ("tempfile.mkdtemp", "tempfile.mkstemp")
_EVENTS = frozenset(["open", "os.mkdir", "sqlite3.connect", "subprocess.Popen", *_LISTINGS, *_GLOBS, *_TEMPORARY])
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_APPEND
# Asking whether a path is there raises no audit event, so these are wrapped.
_PROBES = {os.path: ("exists", "isfile", "isdir"), Path: ("exists", "is_file", "is_dir")}
# What these read is no input: the import system's searches, the lines of a traceback, a compiler's cache.
_BOOKKEEPERS = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "linecache", "numba.", "inspect")
_USER, _BOOKKEEPER = "user", "bookkeeper"


@contextmanager
def watching(inputs: Inputs) -> Iterator[None]:
    _install_hook()
    originals = [(owner, name, getattr(owner, name)) for owner, names in _PROBES.items() for name in names]
    for owner, name, original in originals:
        setattr(owner, name, _watched(original))
    _WATCHING.append(inputs)
    try:
        yield
    finally:
        _WATCHING.remove(inputs)
        for owner, name, original in originals:
            setattr(owner, name, original)


@cache
def _install_hook() -> None:
    """An audit hook cannot be removed, so there is one for the process, and only once a user's code has run."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and _WATCHING:
            with suppress(ValueError):  # a path that the system refuses too
                _hear(_WATCHING[-1], event, arguments, sys._getframe().f_back)

    sys.addaudithook(hook)


@cache
def _watched(probe: Callable[..., bool]) -> Callable[..., bool]:
    @wraps(probe)
    def watched(path: Any, **options: Any) -> bool:
        is_there = probe(path, **options)
        if not is_there and _WATCHING and (given := _as_text(path)):
            inputs = _WATCHING[-1]
            if _caller(inputs, sys._getframe().f_back) == _USER:
                inputs.note_absence(given)
        return is_there

    return watched


def _hear(inputs: Inputs, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
    caller = _caller(inputs, frame)
    given = "." if arguments[0] is None else _as_text(arguments[0])
    if not (caller and frame and given):
        return
    if caller == _BOOKKEEPER:
        if event == "open" and frame.f_code.co_name == "get_data":
            _hear_loading(inputs, given)
    elif event == "subprocess.Popen":
        _hear_command(inputs, arguments[1])
    elif event in _GLOBS:
        inputs.note_listing(*_folder_and_pattern(event, given, arguments))
    elif event in _LISTINGS:
        if not _is_globbing(frame):  # its pattern says more exactly what counts
            inputs.note_listing(given, "*")
    elif event in _TEMPORARY:
        inputs.note_temporary(given)
    elif event == "sqlite3.connect":
        inputs.note_file(given.removeprefix("file:").partition("?")[0])
    elif os.path.isdir(given):
        return
    elif event == "os.mkdir" or arguments[2] & _WRITING:
        inputs.note_output(given)
    else:
        inputs.note_file(given)


def _hear_loading(inputs: Inputs, given: str) -> None:
    """A module that is loaded by its path passes no finder, so it is seen here."""
    if given.endswith(".pyc") and (sys.pycache_prefix or "__pycache__") in given:
        if inputs.is_own(os.path.abspath(source_from_cache(given))):
            raise OSError("the bytecode may be stale")  # Python then reads the source
    elif given.endswith((".py", ".pyc")):
        inputs.note_file(given)


def _folder_and_pattern(event: str, given: str, arguments: tuple[Any, ...]) -> tuple[str, str]:
    if event != "glob.glob/2":
        return given, f"**/{arguments[1]}" if event.endswith("rglob") else str(arguments[1])
    *folders, last = Path(_as_text(arguments[2]) or "", given).parts
    plain = list(takewhile(lambda part: not glob.has_magic(part), folders))
    return str(Path(*plain)), str(Path(*folders[len(plain) :], last))


def _is_globbing(frame: FrameType) -> bool:
    module, function = frame.f_globals.get("__name__", ""), frame.f_code.co_name
    return module == "glob" or (module.startswith("pathlib") and function != "iterdir")


def _hear_command(inputs: Inputs, command: Any) -> None:
    """What another program opens is unseen, but the paths among its arguments are a fair guess."""
    arguments = [_as_text(each) for each in (command if isinstance(command, list | tuple) else [command])]
    for word in {part for each in arguments if each for part in (each, *each.split())}:
        if os.path.isfile(word):
            inputs.guess(word)
        elif not os.path.exists(word):
            inputs.note_output(word)


def _caller(inputs: Inputs, frame: FrameType | None) -> str | None:
    """Who is behind an event: the user's code, a bookkeeper on its behalf, or neither."""
    caller = _USER
    while frame:
        module, file = frame.f_globals.get("__name__") or "", frame.f_code.co_filename
        if module.startswith("sweeps."):  # our own reading, or the edge of the user's code
            return None
        if os.path.isabs(file) and inputs.is_own(file):
            return caller
        if module.startswith(_BOOKKEEPERS):
            caller = _BOOKKEEPER
        frame = frame.f_back
    return None


def _as_text(path: Any) -> str | None:
    return os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else None
