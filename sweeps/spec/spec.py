"""A sweep as the user describes it."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from learners.data.items import Allomorphs, Contrast, Item
from learners.errors import InputError, suggest
from storage.corpora.corpus import Corpus
from storage.keys import key_of
from storage.paths import user_path
from storage.text import read_text
from sweeps.models.own.packing import Packed, pack
from sweeps.models.plugins import Finder
from sweeps.spec.axes import as_list, axis_length, whole_number_axis
from sweeps.spec.data import Data, Texts
from sweeps.spec.expectations import Expect, read_findings
from sweeps.spec.grid import Grid
from sweeps.spec.learner_table import check_setting_count, read_grid
from sweeps.studies import STUDIES
from sweeps.validation import MAX_DEPTH, Section, check_plain, known_keys, located, normal_text, validated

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
    origin: str | None
    codes: dict[str, Packed]
    corpora: list[Corpus]

    def opened(self) -> "Spec":
        finder = Finder(Path(), {name: packed.unpacked() for name, packed in self.codes.items()})
        spec = _read(self.written, self.name, self.name, Path(), finder)
        return replace(spec, origin=self.origin, delivered=self.corpora)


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
    finder: Finder  # it has the user's learners
    origin: str | None = None  # a hash of the file's path, to tell an edit from another study of the same name
    delivered: list[Corpus] = field(default_factory=list)  # in a parcel

    @cached_property
    def corpora(self) -> list[Corpus]:
        return self.delivered or self.data.load(self.folder)

    def parcel(self) -> Parcel:
        codes = self.finder.codes
        packed = {code: pack(code, shares_disk=False, with_named_files=True) for code in codes.values()}
        by_name = {name: packed[code] for name, code in codes.items()}
        return Parcel(self.written, self.name, self.origin, by_name, self.corpora)


def load_spec(source: SpecSource) -> Spec:
    """Reads a TOML file, the name of a built-in study, or a dict."""
    if isinstance(source, Mapping):
        return _read(dict(source), "spec", "sweep", Path.cwd())
    path = user_path(source)
    if not path.is_file() and str(source).lower() in STUDIES:
        name = str(source).lower()
        return _read(tomllib.loads(STUDIES[name]), name, name, Path.cwd())
    if not path.is_file():
        raise InputError(f'"{source}" is neither a file nor a built-in study. {suggest(str(source), STUDIES)}')
    text = read_text(path)
    try:
        written = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{source}: {error}. Correct the TOML there: text, and keys with IPA or a slash, need straight quotes."
        ) from error
    except RecursionError as error:
        raise InputError(f"{source}: lists or tables are nested more than {MAX_DEPTH} deep. Flatten them.") from error
    except ValueError as error:
        raise InputError(f"{source}: a whole number has thousands of digits. Shorten it.") from error
    spec = _read(written, str(source), path.stem, path.resolve().parent)
    return replace(spec, origin=f"{key_of(str(path.resolve())):016x}")


def _read(written: dict[str, Any], source: str, default_name: str, folder: Path, finder: Finder | None = None) -> Spec:
    finder = finder or Finder(folder)
    with located(source):
        check_plain(written)
        given = known_keys(written, ["name", "seed", "data", "learners", "items", "expect"])
        for key, example in [
            ("data", '[data] with corpus = "nursery"'),
            ("learners", '[[learners]] with name = "affix"'),
        ]:
            if not given.get(key):
                raise InputError(f"there is no {key} table. Add one, such as {example}.")
        with located("name"):
            name = normal_text(given.get("name", default_name))
            check_plain(name)  # it may come from a file's name
        with located("[data]"):
            data = validated(Data, given["data"])
        with located("seed"):
            seed_count = axis_length(given.get("seed", 1), whole_numbers=True)
        grids: list[Grid] = []
        copies = seed_count * len(data.variants) * len(data.scheme)
        for table in as_list(given["learners"]):
            grids.append(read_grid(table, finder, copies))
            check_setting_count(copies * sum(grid.point_count for grid in grids))
        with located("seed"):
            seeds = whole_number_axis(given.get("seed", 1), 0)
        with located("[items]"):
            items = _read_items(given.get("items", {}))
        with located("[expect]"):
            expected = known_keys(given.get("expect", {}), Expect.model_fields)
            if isinstance(path := expected.get("findings"), str | os.PathLike):
                expected["findings"] = read_findings(user_path(path, folder))
                written = given | {"expect": expected}
            expect = validated(Expect, expected)
            expect.check_items(list(items))
        plain = json.loads(json.dumps(written, default=_as_json))
    return Spec(name, seeds, data, grids, items, expect, plain, source, folder, finder)


def _as_json(value: Any) -> Any:
    """Converts what a dict from Python may hold and JSON cannot, such as an array, a path or a fraction."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    return dict(value) if isinstance(value, Mapping) else str(value)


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
