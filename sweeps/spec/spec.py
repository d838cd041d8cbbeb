"""A sweep as the user describes it."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from learners.data.items import Item
from learners.errors import InputError, suggest
from storage.keys import key_of
from storage.paths import user_path
from storage.text import read_text
from sweeps.models.own.packing import Packed, pack
from sweeps.models.plugins import Finder
from sweeps.spec.axes import as_list, axis_length, whole_number_axis
from sweeps.spec.expectations import Expect, with_findings_read
from sweeps.spec.grid import Grid
from sweeps.spec.inputs.shelf import Shelf
from sweeps.spec.inputs.tables import DataTable, check_variant_count, read_tables, with_files_read
from sweeps.spec.inputs.variants import Variant, variants_of
from sweeps.spec.items import read_items
from sweeps.spec.learner_table import check_setting_count, read_grid
from sweeps.studies import STUDIES
from sweeps.validation import MAX_DEPTH, check_plain, known_keys, located, normal_text, validated

SpecSource = str | os.PathLike[str] | Mapping[str, Any]


class Parcel(NamedTuple):
    """A spec with all that it reads from disk, to be run elsewhere."""

    written: dict[str, Any]
    name: str
    origin: str | None
    codes: dict[str, Packed]
    texts: dict[str, str]  # of the files that parameters name
    shelf: Shelf

    def opened(self) -> "Spec":
        finder = Finder(Path(), {name: packed.unpacked() for name, packed in self.codes.items()}, self.texts)
        spec = _read(self.written, self.name, self.name, Path(), finder)
        return replace(spec, origin=self.origin, shelf=self.shelf)


@dataclass(frozen=True)
class Spec:
    name: str
    seeds: list[int]
    tables: list[DataTable]  # each has the items and expectations of its corpora
    grids: list[Grid]
    expect: Expect
    written: dict[str, Any]  # as the user gave it, but with any file of findings read in
    source: str  # for messages
    shelf: Shelf
    finder: Finder  # it has the user's learners
    origin: str | None = None  # a hash of the file's path, to tell an edit from another study of the same name

    @cached_property
    def variants(self) -> list[Variant]:
        return variants_of(self.tables, self.shelf)

    def parcel(self) -> Parcel:
        variants_of(self.tables, self.shelf)  # so that the shelf has every file
        codes = self.finder.codes
        packed = {code: pack(code, shares_disk=False, with_named_files=True) for code in codes.values()}
        by_name = {name: packed[code] for name, code in codes.items()}
        return Parcel(self.written, self.name, self.origin, by_name, self.finder.texts, self.shelf)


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
        with located("[items]"):
            items = read_items(given.get("items", {}))
        with located("[expect]"):
            as_given = known_keys(given.get("expect", {}), Expect.model_fields)
            if (expected := with_findings_read(as_given, folder)) is not as_given:
                written = given = given | {"expect": expected}
            expect = validated(Expect, expected)
        tables, data = _read_data(given["data"], folder, finder, items, expect)
        if any(table.data.expect for table in tables):
            written = given | {"data": data}
        with located("seed"):
            seed_count = axis_length(given.get("seed", 1), whole_numbers=True)
        grids: list[Grid] = []
        copies = seed_count * sum(table.variant_count * len(table.data.scheme) for table in tables)
        for table in as_list(given["learners"]):
            grids.append(read_grid(table, finder, copies))
            check_setting_count(copies * sum(grid.point_count for grid in grids))
        with located("seed"):
            seeds = whole_number_axis(given.get("seed", 1), 0)
        plain = json.loads(json.dumps(written, default=_as_json))
    return Spec(name, seeds, tables, grids, expect, plain, source, Shelf(folder), finder)


def _read_data(
    given: Any, folder: Path, finder: Finder, items: dict[str, Item], expect: Expect
) -> tuple[list[DataTable], list[dict[str, Any]]]:
    """Returns the tables, and them as they were written but with their files of findings read in."""
    tables: list[DataTable] = []
    written, listed = [], as_list(given)
    for number, table in enumerate(listed, 1):
        with located(place := f"[[data]] {number}" if len(listed) > 1 else "[data]"):
            written.append(with_files_read(table, folder))
            tables += read_tables(written[-1], place, finder, items, expect)
            check_variant_count(sum(each.variant_count for each in tables))
        with located(f"[expect], for {place}" if len(listed) > 1 else "[expect]"):
            tables[-1].expect.check_items(list(tables[-1].items))
    return tables, written


def _as_json(value: Any) -> Any:
    """Converts what a dict from Python may hold and JSON cannot, such as an array, a path or a fraction."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    return dict(value) if isinstance(value, Mapping) else str(value)
