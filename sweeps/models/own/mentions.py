"""What a user's code names in its text. This is known without running it, and may be more or less than it reads."""

import ast
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.util import resolve_name

from sweeps.models.own.imports import ALIAS, Imports

MAX_PATH_CHARACTERS = 255
_READING = re.compile(r"open|read|load|fromfile|genfromtxt|connect|import_module|listdir|iterdir|glob$")
_UNSEEN_READERS = frozenset(
    {"duckdb", "h5py", "netCDF4", "parselmouth", "polars", "pyarrow", "soundfile", "tables", "torch", "xarray"}
    | {"concurrent", "joblib", "multiprocessing", "subprocess"}
)


class Mentions:
    def __init__(self, imports: Imports, is_own: Callable[[str], bool]) -> None:
        self._imports, self._is_own = imports, is_own
        self.own_modules: dict[str, str] = {}  # name: file
        self.libraries: set[str] = set()
        self.strings: set[str] = set()
        self._names: set[str] = set()

    @property
    def seems_to_read(self) -> bool:
        return self.may_read_unseen or any(map(_READING.match, self._names))

    @property
    def may_read_unseen(self) -> bool:
        """Whether it may open a file in a way that raises no audit event."""
        return bool(self.libraries & _UNSEEN_READERS)

    def scan(self, text: str | bytes, package: str) -> None:
        """Takes in one module, and those of the user's that it imports, also inside functions."""
        with suppress(SyntaxError, ValueError, RecursionError):  # running it says what is wrong
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.Import):
                    for alias in node.names:
                        self.follow(self._imports.aliased(alias.name))
                elif isinstance(node, ast.ImportFrom):
                    self._follow_members(node, package)
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    self.strings.add(node.value)
                elif isinstance(node, ast.Name | ast.Attribute):
                    self._names.add(node.id if isinstance(node, ast.Name) else node.attr)

    def _follow_members(self, node: ast.ImportFrom, package: str) -> None:
        with suppress(ImportError):
            members = [alias.name for alias in node.names]
            module = self._imports.aliased(resolve_name("." * node.level + (node.module or ""), package), members)
            for member in members:
                self.follow(f"{module}.{member}")

    def follow(self, name: str) -> None:
        parts = name.split(".")
        for length in range(1, len(parts) + 1):
            module = ".".join(parts[:length])
            place = self._imports.locate(module)
            if not place or not self._is_own(place):
                if length == 1 and not module.startswith(ALIAS):
                    self.libraries.add(module)
                return
            if module not in self.own_modules and os.path.isfile(place):
                self.own_modules[module] = place
                is_package = os.path.basename(place) == "__init__.py"
                self.scan(self._imports.content(place), module if is_package else module.rpartition(".")[0])


def named_files(strings: Iterable[str], folders: Iterable[str]) -> set[str]:
    """The files that these strings name from these folders, alone or as in `folder / "tables" / "cues.csv"`."""
    names = [text for text in strings if 0 < len(text) <= MAX_PATH_CHARACTERS and text.isprintable()]
    folders = set(folders)
    for _ in range(2):
        inner = {os.path.normpath(os.path.join(folder, name)) for folder in folders for name in names}
        folders |= set(filter(os.path.isdir, inner)) - {os.sep}
    paths = {os.path.normpath(os.path.join(folder, name)) for folder in folders for name in names}
    return set(filter(os.path.isfile, paths))
