"""Reads one [data] table, without opening its corpora."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from learners.data.items import Item
from learners.errors import InputError
from storage.corpora.catalogue import has_talkers
from storage.corpora.variants import INPUTS, NONE
from storage.keys import key_of
from sweeps.models.model import Stage
from sweeps.models.plugins import Finder
from sweeps.spec.axes import as_list, axis_values, check_equal_lengths, groups_of
from sweeps.spec.expectations import Expect, with_findings_read
from sweeps.spec.inputs.keys import Data
from sweeps.spec.items import read_items
from sweeps.spec.learner_table import read_grid
from sweeps.validation import known_keys, located, validated

MAX_VARIANTS = 10_000
OWN_EXPECTATIONS = ("order", "findings")


@dataclass(frozen=True, eq=False)
class DataTable:
    place: str  # for messages
    data: Data
    transforms: list[Stage | None]  # the user's own, with each set of its values
    items: dict[str, Item]
    expect: Expect

    @cached_property
    def item_keys(self) -> dict[str, int]:
        return {label: key_of(item) for label, item in self.items.items()}

    @property
    def variant_count(self) -> int:
        """With "each" child as one, since they are not known yet."""
        data = self.data
        corpora = sum(max(len(data.talkers), 1) if has_talkers(name) else 1 for name in data.corpus)
        lengths = [len(getattr(data, key)) or 1 for key in INPUTS if key != "transform"]
        return corpora * len(self.transforms) * math.prod(lengths)


def with_files_read(table: Any, folder: Path) -> dict[str, Any]:
    """The table as it was written, but with any file of findings read in."""
    given = known_keys(table, [*Data.model_fields, "together"])
    if "expect" not in given:
        return dict(table)
    with located("expect"):
        return given | {"expect": with_findings_read(known_keys(given["expect"], OWN_EXPECTATIONS), folder)}


def read_tables(table: Any, place: str, finder: Finder, items: dict[str, Item], expect: Expect) -> list[DataTable]:
    """Keys that vary together make a table of each of their rows."""
    given = known_keys(table, [*Data.model_fields, "together"])
    tables = [{key: value for key, value in given.items() if key != "together"}]
    with located("together"):
        for keys in groups_of(given.get("together"), ["corpus", "scheme", *INPUTS], given):
            columns = {key: _separate_values(key, given[key]) for key in keys}
            check_variant_count(len(tables) * check_equal_lengths(columns))
            rows = [dict(zip(keys, row, strict=True)) for row in zip(*columns.values(), strict=True)]
            tables = [each | row for each in tables for row in rows]
    return [_read_table(each, place, finder, items, expect) for each in tables]


def _separate_values(key: str, given: Any) -> list[Any]:
    """Each value, in a form that the key reads as that one alone."""
    if key == "rules" and isinstance(given, Mapping):
        return [{name: rules} for name, rules in given.items()]
    is_numeric = key in INPUTS and INPUTS[key].kind == "float"
    return [[value] for value in (axis_values(given, "months" in key) if is_numeric else as_list(given))]


def _read_table(table: dict[str, Any], place: str, finder: Finder, items: dict[str, Item], expect: Expect) -> DataTable:
    data = validated(Data, table)
    with located("transform"):
        transforms = [stage for choice in as_list(data.transform) for stage in _transforms(choice, finder)]
    with located("items"):
        items = read_items(data.items, items)
    with located("expect"):
        expect = expect.overridden(data.expect)
    return DataTable(place, data, transforms, items, expect)


def _transforms(choice: Any, finder: Finder) -> list[Stage | None]:
    if isinstance(choice, str | Path):
        if str(choice).lower() == NONE:
            return [None]
        choice = {"file" if str(choice).endswith(".py") else "name": choice}
    grid = read_grid(choice, finder, is_transform=True)
    if grid.design or grid.timeout:
        raise InputError("it takes no design and no timeout. Give its ranges steps.")
    check_variant_count(grid.max_model_count)
    return [model.stages[-1] for model in grid.models()]


def check_variant_count(count: int) -> None:
    if count > MAX_VARIANTS:
        raise InputError(
            f"there are {count:,} variants of the input and the limit is {MAX_VARIANTS:,}. "
            "Use fewer values, or split it into several sweeps."
        )
