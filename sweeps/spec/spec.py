"""A sweep as the user describes it."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from learners.data.items import Allomorphs, Contrast, Item
from learners.errors import InputError, suggest
from storage.corpora.corpus import Corpus
from storage.text import read_text
from sweeps.models.plugins import SourceFile
from sweeps.spec.axes import as_list, whole_number_axis
from sweeps.spec.data import Data, Texts
from sweeps.spec.expectations import Expect, read_findings
from sweeps.spec.grid import Grid, read_grid
from sweeps.studies import STUDIES
from sweeps.validation import Section, known_keys, located, normal_text, validated

SpecSource = str | os.PathLike[str] | Mapping[str, Any]
MAX_ITEMS = 1_000


class ItemForm(Section):
    affixes: Texts | None = None
    stems: Texts | None = None
    contrast: Texts | None = None

    def item(self) -> Item:
        if self.affixes and not self.contrast:
            return Allomorphs(self.affixes, self.stems)
        if self.contrast and len(self.contrast) == 2 and not (self.affixes or self.stems):
            return Contrast(*sorted(self.contrast))
        raise InputError('give affixes = ["-z"], or two different vowels as contrast = ["i", "ɪ"].')


class Parcel(NamedTuple):
    """A spec with all that it reads from disk, to be run elsewhere."""

    written: dict[str, Any]
    name: str
    files: dict[str, SourceFile]
    corpora: list[Corpus]

    def opened(self) -> "Spec":
        return _read(self.written, self.name, self.name, Path(), self)


@dataclass(frozen=True)
class Spec:
    name: str
    seeds: list[int]
    data: Data
    grids: list[Grid]
    items: dict[str, Item]
    expect: Expect
    written: dict[str, Any]  # as the user gave it, but with any file of findings read in
    source: str  # for messages
    folder: Path  # that relative paths start from
    files: dict[str, SourceFile]  # the user's learners
    delivered: list[Corpus]  # in a parcel

    @cached_property
    def corpora(self) -> list[Corpus]:
        return self.delivered or self.data.load(self.folder)

    def parcel(self) -> Parcel:
        return Parcel(self.written, self.name, self.files, self.corpora)


def load_spec(source: SpecSource) -> Spec:
    """From a TOML file, the name of a built-in study, or a dict."""
    if isinstance(source, Mapping):
        return _read(dict(source), "spec", "sweep", Path.cwd())
    path = Path(source).expanduser()
    if not path.is_file() and str(source).lower() in STUDIES:
        name = str(source).lower()
        return _read(tomllib.loads(STUDIES[name]), name, name, Path.cwd())
    if not path.is_file():
        raise InputError(f'"{source}" is neither a file nor a built-in study. {suggest(str(source), STUDIES)}')
    try:
        written = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{source}: {error}. Correct the TOML there: text, and keys with IPA or a slash, need straight quotes."
        ) from error
    return _read(written, str(source), path.stem, path.resolve().parent)


def _read(written: dict[str, Any], source: str, default_name: str, folder: Path, parcel: Parcel | None = None) -> Spec:
    files = dict(parcel.files) if parcel else {}

    def read_file(name: str) -> SourceFile:
        if name not in files:
            files[name] = SourceFile.read(folder / Path(name).expanduser())
        return files[name]

    with located(source):
        given = known_keys(written, ["name", "seed", "data", "learners", "items", "expect"])
        for key, example in [
            ("data", '[data] with corpus = "nursery"'),
            ("learners", '[[learners]] with name = "affix"'),
        ]:
            if not given.get(key):
                raise InputError(f"there is no {key} table. Add one, such as {example}.")
        with located("name"):
            name = normal_text(given.get("name", default_name))
        with located("seed"):
            seeds = whole_number_axis(given.get("seed", 1), 0)
        with located("[data]"):
            data = validated(Data, given["data"])
        grids = [read_grid(table, read_file) for table in as_list(given["learners"])]
        with located("[items]"):
            items = _read_items(given.get("items", {}))
        with located("[expect]"):
            expected = known_keys(given.get("expect", {}), Expect.model_fields)
            if isinstance(path := expected.get("findings"), str | os.PathLike):
                expected["findings"] = read_findings(folder / Path(path).expanduser())
                written = given | {"expect": expected}
            expect = validated(Expect, expected)
            expect.check_items(list(items))
    plain = json.loads(json.dumps(written, default=_as_json))
    return Spec(name, seeds, data, grids, items, expect, plain, source, folder, files, parcel.corpora if parcel else [])


def _as_json(value: Any) -> Any:
    """What a dict from Python may hold that a TOML file cannot."""
    return str(value) if isinstance(value, os.PathLike | Fraction) else as_list(value)


def _read_items(table: Any) -> dict[str, Item]:
    if not isinstance(table, Mapping) or len(table) > MAX_ITEMS:
        raise InputError(f'give a table of at most {MAX_ITEMS:,} items, such as "-z/-s" = ["-z", "-s"].')
    items = {}
    for label, form in table.items():
        with located(f'"{label}"'):
            if normal_text(label) in items:
                raise InputError("the item is given twice. Keep one.")
            items[normal_text(label)] = validated(
                ItemForm, form if isinstance(form, Mapping) else {"affixes": form}
            ).item()
    return items
