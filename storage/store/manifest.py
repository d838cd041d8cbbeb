"""The list of a store's files. A file counts only once the manifest names it."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from learners.errors import InputError

FORMAT_VERSION = 1
MANIFEST, SPARE_MANIFEST = "manifest.json", "manifest.spare.json"
_PRODUCT = "acquisition-sweeps"


class StoredFile(BaseModel):
    name: str
    size: int
    md5: str


Segment = dict[str, StoredFile]
"""Files that were written together, by table. All rows of one fit are in one segment."""


class SweepRecord(BaseModel):
    key: str  # of everything that the sweep's views depend on
    spec: dict[str, Any]
    corpora: list[dict[str, Any]]
    columns: dict[str, str]  # setting columns: kind
    weights: dict[str, list[str]]  # by learner, in the order of their tableaux
    learners: dict[str, str]  # name: summary
    fit_tables: list[str]
    learner_files: dict[str, str]  # the source of the user's own
    versions: dict[str, str]
    started: float
    finished: float | None = None
    files: Segment = {}


class Manifest(BaseModel):
    product: str = _PRODUCT
    format: int = FORMAT_VERSION
    revision: int = 0
    sweeps: dict[str, SweepRecord] = {}
    segments: list[Segment] = []
    fit_tables: dict[str, tuple[str, dict[str, str]]] = {}  # id: name and columns
    retired: dict[str, float] = {}  # files that a running query may still need, with their time

    @classmethod
    def parse(cls, content: bytes, store: str) -> "Manifest | None":
        """None if it is damaged, or not ours."""
        try:
            fields = json.loads(content)
            if fields["product"] != _PRODUCT:
                raise ValueError(fields["product"])
            if fields["format"] <= FORMAT_VERSION:
                return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            return None
        raise InputError(
            f"{store} has store format {fields['format']}, and this version reads up to {FORMAT_VERSION}. "
            f"Upgrade {_PRODUCT}."
        )

    def groups(self) -> list[Segment]:
        return [*self.segments, *(sweep.files for sweep in self.sweeps.values())]

    def files(self, table: str | None = None) -> Iterator[StoredFile]:
        for group in self.groups():
            yield from (file for name, file in group.items() if table in (None, name))
