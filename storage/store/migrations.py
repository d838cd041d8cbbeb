"""From each released format of the manifest to the next.

A migration is a pure function of the manifest, applied whenever one is read. It rewrites no Parquet file, so an old
store opens read-only, and moves to the new format in one atomic write. A column that an old file lacks reads as NULL.
"""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def _from_1(manifest: Fields) -> Fields:
    """Format 1 had one column for each parameter's name in all sweeps, and no earlier definitions or likelihoods."""
    for sweep in manifest["sweeps"].values():
        columns = sweep["columns"]
        sweep["columns"] = {name: columns[name] for name in ("learner", "corpus", "talkers", "scheme", "seed")}
        sweep["parameters"] = [
            {"name": name, "kind": kind, "stored_as": name, "front_end": "words" if name.startswith("words_") else None}
            for name, kind in columns.items()
            if name not in sweep["columns"]
        ]
        sweep["defined"] = sweep["started"]
        sweep["lacks_likelihoods"] = True
    return manifest


MIGRATIONS: dict[int, Callable[[Fields], Fields]] = {1: _from_1}
"""By the format that each starts from."""

FORMAT_VERSION = len(MIGRATIONS) + 1


def migrated(manifest: Fields) -> Fields:
    for version in range(manifest["format"], FORMAT_VERSION):
        manifest = MIGRATIONS[version](manifest) | {"format": version + 1}
    return manifest
