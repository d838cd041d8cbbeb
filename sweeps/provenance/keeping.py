"""The user's files that a sweep keeps in its store, each with the place that it is to have beside the spec."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from storage.corpora.catalogue import CATALOGUE
from storage.paths import user_path
from storage.text import small_content
from sweeps.models.own.code import UserCode, package_root
from sweeps.models.own.inputs import MODULE, WORKING_FOLDER, is_firm
from sweeps.models.own.ownership import is_under
from sweeps.models.own.packing import files_of, import_folder
from sweeps.spec.spec import Spec

MAX_BYTES = 20_000_000  # of one sweep
MAX_FILES = 2_000


class Kept(NamedTuple):
    path: str  # from the spec's folder, and never outside it
    named: str | None  # as the spec writes it, if it does
    content: bytes
    is_read: bool = True  # or else the code only names it


def is_inside(path: str) -> bool:
    """Whether a path stays in the folder that it starts from, on any system."""
    parts = PurePosixPath(path.replace("\\", "/")).parts
    return (
        bool(parts)
        and ".." not in parts
        and not path.startswith(("/", "\\", "~"))
        and ":" not in parts[0]
        and "\0" not in path
    )


class Layout:
    """Gives files their places, so that no two want one."""

    def __init__(self) -> None:
        self.files: list[Kept] = []
        self._contents: dict[str, bytes] = {}

    def add(self, tree: list[Kept]) -> None:
        """Files that find each other by their paths stay together: in place, or else in a folder of their own."""
        prefix, number = "", 0
        while any(self._contents.get((prefix + each.path).casefold(), each.content) != each.content for each in tree):
            prefix = f"files-{(number := number + 1)}/"
        for each in tree:
            self._contents[(prefix + each.path).casefold()] = each.content
            self.files.append(each._replace(path=prefix + each.path))

    def add_named(self, contents: Mapping[str, bytes]) -> None:
        """Each keeps its path if it can, since columns show that."""
        for name in sorted(contents, key=lambda name: not is_inside(name)):
            path = os.path.normpath(name) if is_inside(name) else os.path.basename(name)
            self.add([Kept(Path(path).as_posix(), name, contents[name])])


def files_to_keep(spec: Spec, read: Mapping[str, Collection[str]]) -> list[Kept]:
    """`read` has the inputs that the trials of each of the user's learners have read, as far as is known."""
    layout, home = Layout(), spec.finder.folder.resolve()
    corpora = [name for table in spec.tables for name in table.data.corpus if name.lower() not in CATALOGUE]
    reader = _Reader([os.path.realpath(user_path(name, home)) for name in corpora])
    layout.add_named({name: text.encode() for name, text in spec.finder.texts.items()} | spec.shelf.small_files)
    for name, code in spec.finder.files.items():
        inputs = {each for learner in code.learners for each in read.get(learner.name, ())}
        inputs |= {each for each, digest in code.inputs.digests.items() if is_firm(digest)}
        beside, in_working_folder = _files_of_code(name, code, inputs, str(home), reader)
        layout.add(beside)
        layout.add(in_working_folder)
    return layout.files


class _Reader:
    """Reads files while they are few and small. Never a corpus, whose licence may forbid passing it on."""

    def __init__(self, corpora: list[str]) -> None:
        self._corpora, self._bytes_left, self._files_left = corpora, MAX_BYTES, MAX_FILES

    def content(self, path: str) -> bytes | None:
        if not self._files_left or any(is_under(os.path.realpath(path), each) for each in self._corpora):
            return None
        if (content := small_content(Path(path))) is None or len(content) > self._bytes_left:
            return None
        self._bytes_left, self._files_left = self._bytes_left - len(content), self._files_left - 1
        return content


def _files_of_code(
    name: str, code: UserCode, inputs: set[str], home: str, reader: _Reader
) -> tuple[list[Kept], list[Kept]]:
    """Those that the code finds from its own place, and those that it finds from the working folder."""
    source = code.source
    for each in inputs:
        if each.startswith(MODULE):
            code.mentions.follow(each.removeprefix(MODULE))
    modules = {module: code.site.at_home(path) for module, path in code.mentions.own_modules.items()}
    working = {each for each in inputs if each.startswith(WORKING_FOLDER)}
    read, named = _paths(code, inputs - working), _paths(code, [], with_named_files=True)
    read_there = _paths(code, working) - _paths(code, [])
    named = {path for path in named - read - read_there if is_under(path, home) or is_under(path, source.folder)}

    # A module that only Python's own path leads to goes beside the learner.
    searched = {source.folder, str(package_root(Path(source.folder))), *code.imports.folders} - {home}
    in_reach = [path for module, path in modules.items() if import_folder(module, path) in searched]
    tree = [source.path, *in_reach, *_near(read, code, home), *_near(named, code, home)]
    is_at_home = all(is_under(path, home) for path in tree)
    root = home if is_at_home else os.path.commonpath([os.path.dirname(path) for path in tree])
    files = [Kept(_relative(source.path, root), name, source.text.encode())]
    for module, path in modules.items():
        start = import_folder(module, path)
        stays = start in searched or (is_at_home and start == home)
        place = path if stays else os.path.join(source.folder, os.path.relpath(path, start))
        files.append(Kept(_relative(place, root), None, code.imports.content(code.site.here(path))))
    others = [path for path in dict.fromkeys(tree) if path != source.path and path not in modules.values()]
    files += _read(others, root, code, reader, named)
    near = [path for path in sorted(read_there) if is_under(path, source.working_folder)]
    return files, list(_read(near, source.working_folder, code, reader, ()))


def _paths(code: UserCode, inputs: Iterable[str], with_named_files: bool = False) -> set[str]:
    return {code.site.at_home(path) for path in files_of(code, list(inputs), with_named_files)[0]}


def _near(paths: set[str], code: UserCode, home: str) -> list[str]:
    """A file that the code names in full, or that lies outside the project, would not be looked for in a copy."""
    root = package_root(Path(code.source.folder))
    project = root if is_under(os.path.expanduser("~"), str(root.parent)) else root.parent
    spelt_out = [text for text in code.mentions.strings if os.path.isabs(text) and os.path.dirname(text) != text]
    near = [path for path in sorted(paths) if is_under(path, str(project)) or is_under(path, home)]
    return [path for path in near if not any(is_under(path, text) for text in spelt_out)]


def _read(paths: list[str], root: str, code: UserCode, reader: _Reader, named: Collection[str]) -> Iterator[Kept]:
    """Hidden files are left, since they are where passwords live."""
    for path in paths:
        place = _relative(path, root)
        is_hidden = any(part.startswith(".") for part in place.split("/"))
        if not is_hidden and (content := reader.content(code.site.here(path))) is not None:
            yield Kept(place, None, content, path not in named)


def _relative(path: str, root: str) -> str:
    return Path(os.path.relpath(path, root)).as_posix()
