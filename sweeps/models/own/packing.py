"""A user's code on its way to other processes. Nothing goes along but what the code reads or names."""

import os
import uuid
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sweeps.models.own.code import UserCode, files_under
from sweeps.models.own.inputs import MODULE
from sweeps.models.own.ownership import is_under
from sweeps.models.own.source import Source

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
    whole_folders: list[str] = []
    if not shares_disk:
        whole_folders = _listed_folders(code, names)
        paths = [code.inputs.path_of(name) for name in names if not name.startswith(MODULE) and not name.endswith("/")]
        files = [*map(code.site.here, paths), *_own_files(code)]
        files += [path for folder in whole_folders for path in files_under(code.site.here(folder))]
        if with_named_files:
            files += code.named_files(code.mentions)
        contents = dict(code.source.contents) | _contents(code, files) | contents
        if not code.source.entry_point:
            contents[code.source.path] = code.source.text.encode()
    # A module that only this process can find, as beside a script, is found there by its folder.
    found_in = [_import_folder(name, path) for name, path in modules.items()]
    return Packed(
        replace(
            code.source,
            import_folders=tuple(dict.fromkeys(map(code.site.at_home, [*code.imports.folders, *found_in]))),
            contents=contents,
            whole_folders=(*code.source.whole_folders, *whole_folders),
            read_so_far=tuple(code.inputs.digests),
            shares_disk=shares_disk,
        )
    )


def _modules(code: UserCode, imported: list[str]) -> dict[str, str]:
    """The file of each module of the user's that the code has imported, or may."""
    for name in imported:
        code.mentions.follow(name)
    return code.mentions.own_modules


def _import_folder(module: str, path: str) -> str:
    depth = module.count(".") + (os.path.basename(path) == "__init__.py")
    return str(Path(path).parents[depth])


def _listed_folders(code: UserCode, names: list[str]) -> list[str]:
    """Those that the code lists, unless they hold the whole project, of which the rest stays private."""
    project = (code.source.folder, code.source.working_folder)
    listed = [code.inputs.path_of(name) for name in names if name.endswith("/")]
    return [folder for folder in listed if not any(is_under(each, folder) for each in project)]


def _own_files(code: UserCode) -> list[str]:
    """An installed package, or the files that mark the packages around a learner's file."""
    if code.source.entry_point:
        return files_under(code.path)
    depth = len(code.package.split(".")) if code.package else 0
    return [str(folder / "__init__.py") for folder in Path(code.path).parents[:depth]]


def _contents(code: UserCode, files: list[str]) -> dict[str, bytes]:
    sendable = [path for path in files if os.path.isfile(path) and os.path.getsize(path) <= MAX_SENT_BYTES]
    return {code.site.at_home(path): Path(path).read_bytes() for path in sendable if os.access(path, os.R_OK)}
