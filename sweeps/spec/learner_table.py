"""Reads one [[learners]] table."""

import math
import os
from collections.abc import Mapping
from contextlib import nullcontext
from itertools import chain
from typing import Any

from learners.contract import Learner, TextFile
from learners.errors import InputError, suggest
from learners.transforms.base import Transform
from storage.views.names import PREFIX
from sweeps.models.columns import can_precede, choices_of, default_of, kind_of, may_be_none, takes_file
from sweeps.models.model import asking
from sweeps.models.plugins import Finder, Found
from sweeps.spec.axes import (
    Range,
    as_list,
    axis_length,
    axis_values,
    check_equal_lengths,
    groups_of,
    real_axis,
    real_values,
)
from sweeps.spec.designs import Design
from sweeps.spec.grid import Columns, Grid
from sweeps.validation import MAX_SETTINGS, known_keys, located, normal_text, one_of, validated

CHOOSING_KEYS = ("name", "file")
OWN_KEYS = ("design", "label", "timeout", "together", "where")


def read_grid(table: Any, finder: Finder, copies: int = 1, is_transform: bool = False) -> Grid:
    """`copies` is how many settings each point will make, so that a grid past the limit is never built."""
    learner, code = _learner_of(table, finder, is_transform)
    with located(f"{'transform' if is_transform else 'learner'} {learner.name}"):
        own, given = _split_keys(table, learner)
        with located("design"):
            design = validated(Design, own["design"]) if "design" in own else None
        with located("together"):
            groups = groups_of(own.get("together"), learner.model_fields, given)
            together = [_side_by_side(learner, {name: given.pop(name) for name in group}, finder) for group in groups]
        tied = {name for group in groups for name in group}
        ranges = _sampled_ranges(learner, given) if design else {}
        listed = {name: value for name, value in given.items() if name not in ranges and name != learner.front_end}
        _check_size(learner, listed, copies)

        axes, weight_axes = {}, {}
        for name in learner.model_fields:
            with located(name):
                if name in learner.weight_names() and name not in ranges and name not in tied:
                    weight_axes[name] = real_axis(listed.get(name, default_of(learner, name)))
                elif name in listed:
                    axes[name] = _parameter_values(learner, name, listed[name], finder)
        front_ends: list[Grid | None] = [None]
        if learner.front_end and learner.front_end in given:
            with located(learner.front_end):
                front_ends = [_front_end(learner, each, finder, copies) for each in as_list(given[learner.front_end])]

        timeout = own.get("timeout")
        if timeout is not None and (type(timeout) not in (int, float) or not 0 < timeout < 1e8):
            raise InputError(f"timeout: give a positive number of seconds, not {timeout!r}.")
        with located("where"):
            where = normal_text(own["where"]) if "where" in own else None
        with located("label"):
            label = normal_text(own["label"]) if "label" in own else None
            if label and is_transform:
                raise InputError("it names a model. Move it to a [[learners]] table.")
        grid = Grid(learner, code, axes, weight_axes, front_ends, timeout, design, ranges, together, where, label)
        _check_weight_bounds(grid)
    if code:
        defaults = (default_of(learner, name) for name in learner.model_fields)
        values = chain(defaults, *axes.values(), *(column for columns in together for column in columns.values()))
        code.note_texts(value for value in values if isinstance(value, str))
    return grid


def _learner_of(table: Any, finder: Finder, is_transform: bool) -> Found:
    kind, example = ("transform", 'file = "mine.py"') if is_transform else ("learner", 'name = "affix"')
    keys = {str(key).lower(): value for key, value in table.items()} if isinstance(table, Mapping) else {}
    if "name" not in keys and "file" not in keys:
        raise InputError(f"each {kind} is a table with a name or a file, as in {example}, not {table!r}.")
    with nullcontext() if is_transform else located(kind):
        everyone = finder.in_file(str(keys["file"])) if "file" in keys else [finder.named(keys["name"])]
        own = {each.learner.name: each for each in everyone if issubclass(each.learner, Transform) == is_transform}
        if not own:
            advice = "Subclass Transform." if is_transform else "A Transform goes under [data], as transform."
            raise InputError(f"{keys.get('file', keys.get('name'))} has no {kind}. {advice}")
        if "name" not in keys and len(own) > 1:
            raise InputError(f"{keys['file']} has several {kind}s. Add a name, one of: {', '.join(own)}.")
        return own[one_of(keys.get("name", next(iter(own))), own)]


def _side_by_side(learner: type[Learner], given: dict[str, Any], finder: Finder) -> Columns:
    """Each list in its own order. A row that comes twice counts once."""
    columns: Columns = {}
    for name, value in given.items():
        with located(name):
            kind = kind_of(learner, name)
            if name == learner.front_end:
                columns[name] = [_front_end(learner, each, finder, 1) for each in as_list(value)]
            elif kind == "weight":
                columns[name] = real_values(value).tolist()
            else:
                columns[name] = [
                    _parameter_values(learner, name, [each], finder)[0] for each in axis_values(value, kind == "int")
                ]
    check_equal_lengths(columns)
    rows = dict.fromkeys(zip(*columns.values(), strict=True))
    return dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True))


def _split_keys(table: Any, learner: type[Learner]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The table's own keys, and the learner's parameters.

    A parameter wins over a key of ours, so a key that we add later breaks no learner. Written as `learner_NAME`,
    it leaves the plain name to us; and `name` and `file` are always ours.
    """
    fields, written = list(learner.model_fields), {str(key).lower() for key in table}
    field_of = {}
    for name in fields:
        is_prefixed = name in CHOOSING_KEYS or (PREFIX + name).lower() in written
        field_of[PREFIX + name if is_prefixed and PREFIX + name not in fields else name] = name
    given = known_keys(table, [*field_of, *CHOOSING_KEYS, *OWN_KEYS])
    own = {key: value for key, value in given.items() if key not in field_of}
    return own, {field_of[key]: value for key, value in given.items() if key in field_of}


def _sampled_ranges(learner: type[Learner], given: dict[str, Any]) -> dict[str, Range]:
    ranges = {}
    for name in learner.model_fields:
        if isinstance(given.get(name), Mapping) and kind_of(learner, name) in ("weight", "float"):
            with located(name):
                ranges[name] = validated(Range, given[name])
                if ranges[name].start == ranges[name].stop:
                    raise InputError("the range has no width. Give one value instead.")
    if not ranges:
        raise InputError("design: it has nothing to sample. Give a real parameter as { from = 0, to = 1 }.")
    return ranges


def _check_size(learner: type[Learner], listed: dict[str, Any], copies: int) -> None:
    lengths = []
    for name, value in listed.items():
        with located(name):
            lengths.append(axis_length(value, whole_numbers=kind_of(learner, name) == "int"))
    check_setting_count(copies * math.prod(lengths))


def check_setting_count(count: int) -> None:
    if count > MAX_SETTINGS:
        raise InputError(
            f"the grid has {count:,} settings and the limit is {MAX_SETTINGS:,}. "
            "Use fewer steps, or split it into several sweeps."
        )


def _check_weight_bounds(grid: Grid) -> None:
    """No instance is made for each weight, so bounds on one are checked at its ends."""
    ends = {name: (values[0], values[-1]) for name, values in grid.weight_axes.items()}
    for columns in grid.together:
        ends |= {
            name: (min(columns[name]), max(columns[name])) for name in columns.keys() & grid.learner.weight_names()
        }
    ends |= {name: (each.start, each.stop) for name, each in grid.ranges.items() if name in grid.learner.weight_names()}
    for name, values in ends.items():
        for value in values:
            with asking(grid.code):
                validated(grid.learner, {name: float(value)})


def _front_end(learner: type[Learner], choice: Any, finder: Finder, copies: int) -> Grid | None:
    if isinstance(choice, str):
        name = str(learner.front_end)
        if choice.lower() in [str(each).lower() for each in (*choices_of(learner, name), default_of(learner, name))]:
            return None
        choice = {"name": choice}
    grid = read_grid(choice, finder, copies)
    if not can_precede(grid.learner, learner) or grid.learner.weight_names():
        raise InputError(f"{grid.learner.name} cannot feed {learner.name}. See `sweeps list {learner.name}`.")
    if grid.design:
        raise InputError("a front end takes no design. Give its ranges steps.")
    if grid.label:
        raise InputError(f"a label names a whole model. Move it to the table of {learner.name}.")
    return grid


def _parameter_values(learner: type[Learner], name: str, given: Any, finder: Finder) -> list[Any]:
    kind, parts = kind_of(learner, name), as_list(given)
    # TOML has no None, so the word stands for it, except where it could be a text value.
    choices = choices_of(learner, name)
    takes_word = kind != "str" or ((bool(choices) or takes_file(learner, name)) and "none" not in choices)
    is_none = [part is None or (takes_word and isinstance(part, str) and part.lower() == "none") for part in parts]
    if not (may_be_none(learner, name) and any(is_none)):
        return _plain_values(learner, name, given, finder)
    rest = [part for part, skipped in zip(parts, is_none, strict=True) if not skipped]
    return [None, *(_plain_values(learner, name, rest, finder) if rest else [])]


def _plain_values(learner: type[Learner], name: str, given: Any, finder: Finder) -> list[Any]:
    kind, choices = kind_of(learner, name), choices_of(learner, name)
    if kind == "float":
        return real_axis(given).tolist()
    values = axis_values(given, whole_numbers=kind == "int")
    if takes_file(learner, name):
        return list(dict.fromkeys(_name_or_file(value, choices, finder) for value in values))
    if kind == "str" and choices:
        values = [one_of(value, choices) for value in values]
    for value in values:
        if not isinstance(value, str | int | float) or isinstance(value, bool) != (kind == "bool"):
            wanted = "true or false" if kind == "bool" else f"a value of type {kind}"
            raise InputError(f"give {wanted}, not {value!r}.")
        if kind == "int" and not _fits_a_column(value):
            raise InputError(f"give whole numbers below 9e18, not {value!r:.40}.")
    return list(dict.fromkeys(values))


def _name_or_file(value: Any, names: tuple[str, ...], finder: Finder) -> str | TextFile:
    """A built-in name wins, so that no stray file changes what a spec means."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"give the path of a file in quotes, not {value!r}.")
    if (path := os.fspath(value)).lower() in map(str.lower, names):
        return one_of(path, names)
    if file := finder.text_file(path):
        return file
    advice = f" Nor is it a built-in name. {suggest(path, names)}" if names else ""
    raise InputError(f'there is no file "{path}". In a spec, a path starts from the spec\'s own folder.{advice}')


def _fits_a_column(value: str | float) -> bool:
    return len(value) < 19 if isinstance(value, str) else abs(value) < 2**63
