"""Imports our other packages from beside this one, even where a user's module has the same name.

What a script then asks of `learners`, `storage` or `cluster` and we lack comes from the user's own.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

ROOT = Path(__file__).parents[1]
SIBLINGS = ("cluster", "learners", "storage")


def our_packages() -> list[Path]:
    return [Path(import_module(name).__path__[0]) for name in ("sweeps", *SIBLINGS)]


class _Namesake:
    """A user's module with the name of one of ours. Unless it is loaded already, it waits until it is needed."""

    def __init__(self, ours: ModuleSpec, theirs: ModuleSpec, loaded: ModuleType | None) -> None:
        self.name, self._file, self._module = ours.name, theirs.origin, loaded
        self.folders = list(theirs.submodule_search_locations or ())
        self._our_folders = list(ours.submodule_search_locations or ())

    def member(self, name: str) -> Any:
        is_submodule = PathFinder.find_spec(name, [*self._our_folders, *self.folders]) is not None
        is_special = name.startswith("__") and name != "__all__"
        if self._module is None and self._file and not (is_submodule or is_special):
            self._load()
        if is_special or not hasattr(self._module, name):
            raise AttributeError(f"module '{self.name}' has no attribute '{name}'")
        return getattr(self._module, name)

    def _load(self) -> None:
        spec = spec_from_file_location(self.name, self._file)
        if spec and spec.loader:
            self._module = module_from_spec(spec)
            spec.loader.exec_module(self._module)


def _namesakes(ours: ModuleSpec, their_folders: list[str]) -> list[_Namesake]:
    """Takes the user's module of this name, and its submodules with names like ours, out of Python's sight."""
    loaded = sys.modules.get(ours.name)
    if loaded and getattr(loaded, "__file__", None) == ours.origin:
        return []
    sys.modules.pop(ours.name, None)
    theirs = getattr(loaded, "__spec__", None) or PathFinder.find_spec(ours.name.rpartition(".")[2], their_folders)
    if theirs is None or theirs.origin == ours.origin:
        return []
    found = [_Namesake(ours, theirs, loaded)]
    for module in iter_modules(ours.submodule_search_locations or []):
        if inner := PathFinder.find_spec(f"{ours.name}.{module.name}", ours.submodule_search_locations):
            found += _namesakes(inner, found[0].folders)
    return found


def _import_ours() -> None:
    elsewhere = [folder for folder in sys.path if Path(folder).resolve() != ROOT.resolve()]
    namesakes = []
    for name in SIBLINGS:
        ours = PathFinder.find_spec(name, [str(ROOT)])
        if ours and ours.loader:
            namesakes += _namesakes(ours, elsewhere)
            if name not in sys.modules:
                sys.modules[name] = module_from_spec(ours)
                ours.loader.exec_module(sys.modules[name])
    for namesake in namesakes:
        module = import_module(namesake.name)
        module.__path__ = [*getattr(module, "__path__", ()), *namesake.folders]
        vars(module)["__getattr__"] = namesake.member


_import_ours()
