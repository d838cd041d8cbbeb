"""The imports of a user's code: found beside it, always read from source, and seen by no other learner."""

import builtins
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from sweeps._siblings import ROOT, SIBLINGS
from sweeps.models.own.inputs import ABSENT, INSTALLED, MODULE, Inputs, digest_of
from sweeps.models.own.source import Site, Source

ALIAS = "_users_"  # goes before the name of a user's package that is called like one of ours


class Imports:
    def __init__(self, source: Source, site: Site, is_own: Callable[[str], bool], inputs: Inputs) -> None:
        self._site, self._is_own, self._inputs = site, is_own, inputs
        self._folders = [site.here(folder) for folder in source.import_folders]
        self._added_folders: list[str] = []  # by the code itself, to sys.path
        self._path_before: list[str] = []
        self._modules: dict[str, ModuleType] = {}
        self._others: set[str] = set()  # modules of the process that are known not to be the user's
        self._last_put: tuple[tuple[int, str] | None, list[str]] = None, []
        self.contents = dict(source.contents)  # once read, a module's text stays, whatever happens to its file

    @property
    def folders(self) -> list[str]:
        return [*self._added_folders, *self._folders]

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Modules that the user's script or another learner has imported are set aside, so each is read afresh."""
        set_aside, path = self._take_users_modules(), list(sys.path)
        self._put(self._modules)
        sys.meta_path.insert(0, self)
        self._path_before = path
        try:
            yield
        finally:
            self._added_folders = self._with_added_folders()
            sys.path[:] = path
            sys.meta_path.remove(self)
            self._modules = self._take_users_modules()
            self._put(set_aside)

    def _with_added_folders(self) -> list[str]:
        added = [os.path.abspath(folder) for folder in sys.path if folder not in self._path_before]
        return list(dict.fromkeys([*added, *self._added_folders]))

    def _put(self, modules: dict[str, ModuleType]) -> None:
        sys.modules.update(modules)
        self._last_put = _state_of_modules(), list(modules)

    def _take_users_modules(self) -> dict[str, ModuleType]:
        state, names = self._last_put
        if state == _state_of_modules():  # going through every module would cost more than a small trial
            return {name: sys.modules.pop(name) for name in names if name in sys.modules}
        places = {name: _place_of(sys.modules.get(name)) for name in sys.modules.keys() - self._others}
        # A compiled extension cannot be loaded twice, so its whole package stays.
        staying = {"__main__", "__mp_main__", "sweeps", *SIBLINGS}
        staying |= {_top(name) for name, place in places.items() if place.endswith(tuple(EXTENSION_SUFFIXES))}
        taken = {}
        for name, place in places.items():
            if place and _top(name) not in staying and self._is_own(place):
                taken[name] = sys.modules.pop(name)
            else:
                self._others.add(name)
        return taken

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        """Python calls this for each module that has not been imported yet."""
        spec = self._find(name, path, self._with_added_folders())
        if spec is None and self._is_asked_by_user():
            self._inputs.digests[MODULE + name] = ABSENT
        if spec is None or not self._is_own(_place_of_spec(spec)):
            return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FreshLoader(name, spec.loader.path, self)
        if spec.has_location and spec.origin:
            self._inputs.digests[MODULE + name] = digest_of(self.content(spec.origin))
        return spec

    def _is_asked_by_user(self) -> bool:
        frame: Any = sys._getframe(2)
        while frame and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        return bool(frame) and os.path.isabs(frame.f_code.co_filename) and self._is_own(frame.f_code.co_filename)

    def _find(self, name: str, path: Sequence[str] | None, added_folders: list[str]) -> ModuleSpec | None:
        folders = [*added_folders, *self._folders]
        if path is None and name.startswith(ALIAS):
            return _renamed(self._beside(name.removeprefix(ALIAS), folders), name)
        beside = None if path is not None or name in sys.stdlib_module_names else self._beside(name, folders)
        if beside and beside.has_location:
            return beside
        for finder in sys.meta_path:
            if not isinstance(finder, Imports) and (spec := finder.find_spec(name, path)):
                return beside if beside and not spec.origin else spec
        return beside

    def _beside(self, name: str, folders: list[str]) -> ModuleSpec | None:
        return _in_folders(name, [each for each in folders if name not in SIBLINGS or each != str(ROOT)])

    def locate(self, name: str) -> str | None:
        """The file or folder that an import of this name would read now. Nothing is run to find it."""
        top, *parts = name.split(".")
        spec = self._find(top, None, self._added_folders)
        for part in parts:
            spec = spec and _in_folders(part, list(spec.submodule_search_locations or ()))
        return _place_of_spec(spec) if spec else None

    def digest(self, name: str) -> str:
        place = self.locate(name)
        if place is None:
            return ABSENT
        return digest_of(self.content(place)) if self._is_own(place) and os.path.isfile(place) else INSTALLED

    def content(self, path: str) -> bytes:
        at_home = self._site.at_home(path)
        if at_home not in self.contents:
            self.contents[at_home] = Path(path).read_bytes()
        return self.contents[at_home]

    def aliased(self, name: str, members: Sequence[str] = ()) -> str:
        """The name under which to import this module: an alias if the user has their own `learners` or the like."""
        if _top(name) not in SIBLINGS or not (place := self.locate(ALIAS + name)):
            return name
        # A mere folder of that name may be no package of theirs.
        has_members = any(self.locate(f"{ALIAS}{name}.{member}") for member in members)
        return ALIAS + name if os.path.isfile(place) or has_members else name

    def prepare(self, module: ModuleType) -> None:
        """Lets a module of the user's reach their own package where it is called like one of ours."""
        if not any(self.locate(ALIAS + name) for name in SIBLINGS):
            return

        def import_own(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            return __import__(name if level else self.aliased(name, fromlist or ()), globals, locals, fromlist, level)

        vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_own}


class _FreshLoader(SourceFileLoader):
    """Uses no bytecode cache, which misses an edit that keeps a file's size within one second."""

    def __init__(self, name: str, path: str, imports: Imports) -> None:
        super().__init__(name, path)
        self._imports = imports

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._imports.content(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        self._imports.prepare(module)
        super().exec_module(module)


def _in_folders(name: str, folders: list[str]) -> ModuleSpec | None:
    """Looks afresh, since Python's own finders remember a folder's listing."""
    for folder in folders:
        if finder := sys.path_importer_cache.get(folder):
            getattr(finder, "invalidate_caches", list)()
        else:
            sys.path_importer_cache.pop(folder, None)
    spec = PathFinder.find_spec(name, folders)
    if spec and not spec.origin:  # a folder without __init__.py, whose path would otherwise follow sys.path
        spec.submodule_search_locations = list(spec.submodule_search_locations or ())
    return spec


def _renamed(spec: ModuleSpec | None, name: str) -> ModuleSpec | None:
    if spec:
        spec.name = name
    return spec


def _state_of_modules() -> tuple[int, str]:
    """It changes with every import, since a dict adds at its end."""
    return len(sys.modules), next(reversed(sys.modules))


def _top(name: str) -> str:
    return name.partition(".")[0]


def _place_of_spec(spec: ModuleSpec) -> str:
    """The module's file or folder, or "" if it has neither."""
    if spec.has_location and spec.origin:
        return os.path.abspath(spec.origin)
    return next(map(os.path.abspath, spec.submodule_search_locations or ()), "")


def _place_of(module: ModuleType | None) -> str:
    # Not through getattr, since a lazy module would load on being asked.
    attributes = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
    if isinstance(file := attributes.get("__file__"), str):
        return file if os.path.isabs(file) else ""
    spec = attributes.get("__spec__")
    return _place_of_spec(spec) if isinstance(spec, ModuleSpec) else ""
