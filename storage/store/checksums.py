"""Checks files, and remembers which version of each was written or found sound, so that it is not read again."""

import json
from collections.abc import Iterable
from contextlib import suppress

from learners.errors import InputError
from learners.user_cache import cache_path
from storage.store.manifest import DATA, StoredFile
from storage.store.places.folder import SOUND_VERSIONS, Place, StoreError, md5_of

SUSPECT = "suspect"
DAMAGED = ""  # in place of a version


class Checksums:
    """A writer keeps the versions in the store, and a reader in the user's cache.

    Decay changes no version, so a file that is found damaged is also marked in SUSPECT, which overrules all memory.
    """

    def __init__(self, place: Place) -> None:
        self._place = place
        self._cached = cache_path("checked", md5_of(f"{type(place).__name__} {place.path}".encode(errors="replace")))
        self._found: dict[str, str] = {}  # the version of each file that was read, or DAMAGED
        self._cleared: set[str] = set()  # marked, and since found sound

    def faults(self, files: Iterable[StoredFile], from_memory: bool) -> dict[str, str]:
        listing, marked, faults = self._place.listing(DATA), self._marked(), {}
        trusted = self._trusted(marked) if from_memory else set()
        for file in files:
            if file.name not in listing:
                faults[file.name] = "missing"
            elif (file.name, listing[file.name].version) not in trusted:
                is_sound = md5_of(self._place.read(file.name) or b"") == file.md5
                self._found[file.name] = listing[file.name].version if is_sound else DAMAGED
                if not is_sound:
                    faults[file.name] = "damaged"
                elif file.name in marked:
                    self._cleared.add(file.name)
        return faults

    def note(self, name: str, version: str) -> None:
        self._found[name] = version

    def _trusted(self, marked: set[str]) -> set[tuple[str, str]]:
        own = self._in_cache() | self._found
        suspects = marked | {name for name, version in own.items() if version == DAMAGED}
        memories = (self._in_store(), self._place.written, own)
        return {(name, version) for memory in memories for name, version in memory.items() if name not in suspects}

    def _in_store(self) -> dict[str, str]:
        with suppress(ValueError, TypeError, StoreError):
            return _versions_in(self._place.read(SOUND_VERSIONS) or b"")
        return {}

    def _in_cache(self) -> dict[str, str]:
        with suppress(ValueError, TypeError, OSError):
            return _versions_in(self._cached.read_bytes())
        return {}

    def _marked(self) -> set[str]:
        return {name.replace(SUSPECT, DATA, 1) for name in self._place.listing(SUSPECT)}

    def mark(self, names: Iterable[str]) -> None:
        """This needs no lock, since each mark is a file of its own."""
        for name in names:
            self._place.write(name.replace(DATA, SUSPECT, 1), b"")

    def save_in_cache(self, files: Iterable[StoredFile]) -> None:
        if self._found and (content := _updated(self._in_cache(), self._found, files)):
            with suppress(OSError):  # the files are then read again, and so they are if this write is torn
                self._cached.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._cached.write_bytes(content)

    def save_in_store(self, files: list[StoredFile]) -> None:
        self.save_in_cache(files)
        with suppress(StoreError, InputError):
            damaged = {name for name, version in self._found.items() if version == DAMAGED}
            kept, marked = {file.name for file in files}, self._marked()
            self.mark((damaged & kept) - marked)
            for name in (marked - kept) | (self._cleared - damaged):
                self._place.delete(name.replace(DATA, SUSPECT, 1))
            self._cleared.clear()
            if content := _updated(self._in_store(), self._place.written | self._found, files):
                self._place.write(SOUND_VERSIONS, content)


def _versions_in(content: bytes) -> dict[str, str]:
    return {name: str(version) for name, version in dict(json.loads(content)).items()}


def _updated(versions: dict[str, str], news: dict[str, str], files: Iterable[StoredFile]) -> bytes | None:
    """What to remember of these files, or None if that has not changed."""
    merged = versions | news
    kept = {file.name: merged[file.name] for file in files if file.name in merged}
    return None if kept == versions else json.dumps(kept).encode()
