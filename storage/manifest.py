"""The list of a store's files. A file counts only once the manifest names it."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from learners.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_PRODUCT = "acquisition-sweeps"


class StoredFile(BaseModel):
    name: str
    size: int
    crc32: int


Segment = dict[str, StoredFile]
"""Files that were written together, by table. All rows of one fit are in one segment."""


class SweepRecord(BaseModel):
    key: str  # of everything that the sweep's views depend on
    spec: dict[str, Any]
    corpora: list[dict[str, Any]]
    columns: dict[str, str]  # setting columns: kind
    versions: dict[str, str]
    started: float
    finished: float | None = None
    files: Segment = {}


class Manifest(BaseModel):
    product: str = _PRODUCT
    format: int = FORMAT_VERSION
    sweeps: dict[str, SweepRecord] = {}
    segments: list[Segment] = []
    fit_tables: dict[str, tuple[str, dict[str, str]]] = {}  # id: name and columns
    retired: dict[str, float] = {}  # files that a running query may still need, with their time

    @classmethod
    def parse(cls, content: bytes, store: str) -> "Manifest":
        try:
            fields = json.loads(content)
            if fields["product"] != _PRODUCT:
                raise ValueError(fields["product"])
            if fields["format"] <= FORMAT_VERSION:
                return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{store} is not a store, or its {MANIFEST} is damaged. "
                "Give --store another folder, or restore that file."
            ) from error
        raise InputError(
            f"{store} has store format {fields['format']}, and this version reads up to {FORMAT_VERSION}. "
            f"Upgrade {_PRODUCT}."
        )

    def groups(self) -> list[Segment]:
        return [*self.segments, *(sweep.files for sweep in self.sweeps.values())]

    def files(self, table: str | None = None) -> Iterator[StoredFile]:
        for group in self.groups():
            yield from (file for name, file in group.items() if table in (None, name))
