"""A user's learners, from one file or an installed package. Each is identified by its source."""

import copyreg
import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from learners.contract import Learner
from learners.errors import InputError
from learners.registry import LEARNERS
from learners.user_cache import cache_folder
from storage.text import read_text
from sweeps._siblings import SIBLINGS
from sweeps.models.vetting import check_learner
from sweeps.validation import one_of

ENTRY_POINT_GROUP = "acquisition_sweeps.learners"
MAX_ERROR_CHARACTERS = 2_000
_COLOUR = re.compile(r"\x1b\[\d*m")  # in Numba's messages
_OWN = "_sweeps_learner_"  # begins the name of a module made from a user's file


class SourceFile(NamedTuple):
    """It travels by value, to workers that have no such file."""

    path: str
    text: str

    @classmethod
    def read(cls, path: Path) -> "SourceFile":
        return cls(str(path.resolve()), read_text(path))


def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP) if entry.name not in LEARNERS}


def find_learner(name: Any) -> type[Learner]:
    if isinstance(name, str) and name.lower() in LEARNERS:
        return LEARNERS[name.lower()]
    entries = installed()
    return _load_entry(entries[one_of(name, [*LEARNERS, *entries])])


@cache
def _load_entry(entry: EntryPoint) -> type[Learner]:
    try:
        learner = entry.load()
    except Exception as error:
        raise InputError(f"{entry.value} does not load: {describe_error(error)}. Repair or uninstall it.") from error
    if not (isinstance(learner, type) and issubclass(learner, Learner)):
        raise InputError(f"{entry.value} is no Learner. Point the entry point at the class.")
    if getattr(learner, "name", None) != entry.name:
        raise InputError(f'{entry.value} must have its entry point\'s name. Set name = "{entry.name}" in the class.')
    _register(learner, "".join(file.read_text(encoding="utf-8") for file in _source_files(learner)))
    return learner


def packages_of(learners: Iterable[type[Learner]]) -> list[Path]:
    """What a cluster needs of this installation: our packages, and those of installed learners."""
    ours = [Path(import_module(name).__path__[0]) for name in ("sweeps", *SIBLINGS)]
    return list(
        dict.fromkeys([*ours, *(_package_of(each) for each in learners if not each.__module__.startswith(_OWN))])
    )


def _package_of(learner: type[Learner]) -> Path:
    """The folder, or the single file, of an installed learner."""
    top = Path(inspect.getfile(sys.modules[learner.__module__.partition(".")[0]]))
    return top.parent if top.name == "__init__.py" else top


def _source_files(learner: type[Learner]) -> list[Path]:
    package = _package_of(learner)
    return sorted(package.rglob("*.py")) if package.is_dir() else [package]


@cache
def learners_in(source: SourceFile) -> tuple[type[Learner], ...]:
    """The classes in the file that have a name."""
    digest = hashlib.sha256(source.text.encode()).hexdigest()[:16]
    module = ModuleType(_OWN + digest)
    module.__file__ = _on_disk(source, digest)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source.text, module.__file__, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise InputError(f"{describe_error(error, module.__file__)}. Correct it there.") from error
    found = [
        each
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Learner) and each.__module__ == module.__name__
        if "name" in vars(each)
    ]
    if not found:
        raise InputError(f'{source.path} has no learner. Subclass one, and give it a name, as in name = "mine".')
    for learner in found:
        _register(learner, source.text)
        copyreg.pickle(learner, lambda each: (_rebuild, (source, each.name, dict(each))))
    return tuple(found)


def _rebuild(source: SourceFile, name: str, parameters: dict[str, Any]) -> Learner:
    return next(learner for learner in learners_in(source) if learner.name == name).model_construct(**parameters)


def _on_disk(source: SourceFile, digest: str) -> str:
    """Debuggers and Numba's cache need a real file."""
    path = Path(source.path)
    if not (path.is_file() and read_text(path) == source.text) and (home := cache_folder("learners", digest)):
        path = home / path.name
        if not path.exists():
            path.write_text(source.text, encoding="utf-8")
    return str(path)


def _register(learner: type[Learner], text: str) -> None:
    check_learner(learner)
    inherited = [getattr(base, "version", 0) for base in learner.__mro__[1:]]
    learner.version = int(hashlib.sha256(f"{inherited}{text}".encode()).hexdigest()[:12], 16)


def describe_error(error: BaseException, own_file: str | None = None) -> str:
    """With the last line of the learner's own file that it passed through."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"SyntaxError: {error.msg} ({Path(error.filename).name}, line {error.lineno})"
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frames[-1], *(frame for frame in frames if frame.filename == own_file)][-1]
    message = " ".join(_COLOUR.sub("", str(error)).split())[:MAX_ERROR_CHARACTERS]
    return f"{type(error).__name__}: {message} ({Path(frame.filename).name}, line {frame.lineno})"


def file_of(learner: Learner) -> str | None:
    """Of a user's learner."""
    return None if LEARNERS.get(learner.name) is type(learner) else sys.modules[type(learner).__module__].__file__
