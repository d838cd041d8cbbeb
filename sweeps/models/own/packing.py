"""A user's code on its way to other processes. Nothing goes along but what the code reads or names."""

import os
import uuid
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sweeps.models.own.code import UserCode, files_under
from sweeps.models.own.inputs import MODULE, PATTERN, matches
from sweeps.models.own.ownership import is_under
from sweeps.models.own.source import FOLDER_MARK, Source

MAX_SENT_BYTES = 100_000_000  # of one file
KEPT_ARRIVALS = 16
_ARRIVED: dict[str, UserCode] = {}


class Packed:
    """Each process loads it once, so the code's own caches last for a run and no longer."""

    def __init__(self, source: Source) -> None:
        self._source, self._token = source, uuid.uuid4().hex

    def unpacked(self) -> UserCode:
        if self._token not in _ARRIVED:
            _ARRIVED[self._token] = UserCode(self._source)
            for token in list(_ARRIVED)[:-KEPT_ARRIVALS]:
                del _ARRIVED[token]
        return _ARRIVED[self._token]


def pack(code: UserCode, shares_disk: bool, also: Iterable[str] = (), with_named_files: bool = False) -> Packed:
    """Modules always go by value, so that an edit during the run changes nothing. `also` names further inputs."""
    names = [*code.inputs.digests, *also]
    modules = _modules(code, [name.removeprefix(MODULE) for name in names if name.startswith(MODULE)])
    contents = {code.site.at_home(path): code.imports.content(path) for path in modules.values()}
    listings: list[str] = []
    if not shares_disk:
        files, listings = files_of(code, names, with_named_files)
        contents = dict(code.source.contents) | _contents(code, files) | contents
        if not code.source.entry_point:
            contents[code.source.path] = code.source.text.encode()
    # A module that only this process can find, as beside a script, is found there by its folder.
    found_in = [import_folder(name, path) for name, path in modules.items()]
    return Packed(
        replace(
            code.source,
            import_folders=tuple(dict.fromkeys(map(code.site.at_home, [*code.imports.folders, *found_in]))),
            contents=contents,
            whole_listings=(*code.source.whole_listings, *listings),
            read_so_far=dict(code.inputs.digests),
            shares_disk=shares_disk,
        )
    )


def files_of(code: UserCode, names: list[str], with_named_files: bool) -> tuple[list[str], list[str]]:
    """The files behind these inputs, apart from modules; and the listings of which they have every match."""
    listings = [name for name in names if PATTERN in name and not _lists_the_project(code, name)]
    files = _own_files(code)
    for name in names:
        if name in listings:
            folder = code.site.here(code.inputs.path_of(name))
            found = matches(folder, name.partition(PATTERN)[2])
            files += [os.path.normpath(os.path.join(folder, each)) for each in found]
        elif not name.startswith(MODULE) and PATTERN not in name:
            files.append(code.site.here(code.inputs.path_of(name)))
    if with_named_files:
        files += code.named_files(code.mentions)
    return files, listings


def _modules(code: UserCode, imported: list[str]) -> dict[str, str]:
    """The file of each module of the user's that the code has imported, or may."""
    for name in imported:
        code.mentions.follow(name)
    return code.mentions.own_modules


def import_folder(module: str, path: str) -> str:
    depth = module.count(".") + (os.path.basename(path) == "__init__.py")
    return str(Path(path).parents[depth])


def _lists_the_project(code: UserCode, name: str) -> bool:
    """Such a listing is not sent, so that the rest of the user's folder stays private."""
    project = (code.source.folder, code.source.working_folder)
    matches_all = not name.partition(PATTERN)[2].strip("*/")
    return matches_all and any(is_under(folder, code.inputs.path_of(name)) for folder in project)


def _own_files(code: UserCode) -> list[str]:
    """An installed package, or the files that mark the packages around a learner's file."""
    if code.source.entry_point:
        return files_under(code.path)
    depth = len(code.package.split(".")) if code.package else 0
    return [str(folder / "__init__.py") for folder in Path(code.path).parents[:depth]]


def _contents(code: UserCode, files: list[str]) -> dict[str, bytes]:
    sendable = [path for path in files if os.path.isfile(path) and os.path.getsize(path) <= MAX_SENT_BYTES]
    contents = {code.site.at_home(path): Path(path).read_bytes() for path in sendable if os.access(path, os.R_OK)}
    folders = {os.path.join(code.site.at_home(path), FOLDER_MARK): b"" for path in files if os.path.isdir(path)}
    return contents | folders
