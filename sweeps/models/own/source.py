"""A user's learner as it travels to workers, and where its files are on arrival."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from learners.user_cache import cache_folder
from sweeps.models.own.ownership import is_under

FOLDER_MARK = ".folder"  # an empty file that stands for its folder


@dataclass(frozen=True, eq=False)
class Source:
    """Paths are absolute, and those of the machine that read the spec."""

    path: str  # the learner's file, or the folder or file of its installed package
    text: str  # of that file, or of all the package's Python files
    entry_point: str | None  # as in "package.module:Class"
    working_folder: str
    import_folders: tuple[str, ...]
    contents: Mapping[str, bytes] = field(default_factory=dict)  # of other files, by path
    whole_listings: tuple[str, ...] = ()  # inputs of which every match is among them
    read_so_far: Mapping[str, str] = field(default_factory=dict)  # the digests of its `Inputs`
    shares_disk: bool = True  # with the process that it is going to

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)


class Site:
    """Where a source's files are on this machine: at their own paths, or in a copy of their folder tree."""

    def __init__(self, source: Source) -> None:
        is_here = source.shares_disk or (
            os.path.isdir(source.working_folder)
            and all(_has_content(path, content) for path, content in source.contents.items())
        )
        self.copy: str | None = None if is_here else _unpacked(source)

    def here(self, path: str) -> str:
        return _within(self.copy, path) if self.copy else path

    def at_home(self, path: str) -> str:
        """The path on the machine that read the spec."""
        if self.copy and is_under(path, self.copy):
            return path.removeprefix(self.copy) or os.sep
        return path


def _within(copy: str, path: str) -> str:
    return os.path.normpath(os.path.join(copy, path.lstrip(os.sep)))


def _has_content(path: str, content: bytes) -> bool:
    if os.path.basename(path) == FOLDER_MARK:
        return os.path.isdir(os.path.dirname(path))
    try:
        return os.path.getsize(path) == len(content) and Path(path).read_bytes() == content
    except OSError:
        return False


def _unpacked(source: Source) -> str:
    digest = hashlib.sha256()
    for path, content in sorted(source.contents.items()):
        digest.update(os.fsencode(path) + hashlib.sha256(content).digest())
    copy = str(cache_folder("learners", digest.hexdigest()[:16]) or tempfile.mkdtemp(prefix="sweeps-"))
    os.makedirs(_within(copy, source.working_folder), exist_ok=True)
    for path, content in source.contents.items():
        if not _has_content(target := _within(copy, path), content):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            # Other workers of this node may be unpacking the same file.
            with tempfile.NamedTemporaryFile(dir=copy, delete=False) as partial:
                partial.write(content)
            os.replace(partial.name, target)
    return copy
