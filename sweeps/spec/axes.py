"""The values that one key of a spec takes: a value, a list or a range."""

from collections.abc import Collection, Mapping, Sized
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from learners.data.ragged import Array
from learners.errors import InputError
from sweeps.validation import MAX_SETTINGS, Section, normal_text, one_of, validated

MAX_MAGNITUDE = 1e100
SIGNIFICANT_DIGITS = 10


class Range(Section):
    start: float = Field(alias="from")
    stop: float = Field(alias="to")
    steps: int | None = None
    scale: Annotated[str, BeforeValidator(lambda scale: one_of(scale, ["linear", "log"]))] = "linear"

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.scale == "log" and min(self.start, self.stop) * np.sign(max(self.start, self.stop)) <= 0:
            raise InputError("a log range cannot include 0. Give two ends of one sign.")
        if max(abs(self.start), abs(self.stop)) > MAX_MAGNITUDE:
            raise InputError(f"keep the ends of a range within ±{MAX_MAGNITUDE:g}.")
        return self

    def at(self, shares: Array) -> Array:
        """The values at these shares of the way, rounded so that a refined range meets the old points."""
        if self.scale == "log":
            return rounded(self.start * (self.stop / self.start) ** shares)
        values = self.start + (self.stop - self.start) * shares
        values[np.abs(values) < 1e-12 * max(abs(self.start), abs(self.stop))] = 0
        return rounded(values)

    def step_count(self, whole_numbers: bool) -> int:
        if self.steps is None and (not whole_numbers or self.scale == "log"):
            raise InputError("the range needs a number of steps. Add steps = 11, say.")
        steps = int(self.stop - self.start) + 1 if self.steps is None else self.steps
        if steps < (1 if self.start == self.stop else 2):
            raise InputError("the range is empty or leaves out an end. Give from below to, and steps of at least 2.")
        if steps > MAX_SETTINGS:
            raise InputError(f"the range has {steps:,} steps and the limit is {MAX_SETTINGS:,}. Use fewer.")
        return steps

    def values(self, whole_numbers: bool) -> list[Any]:
        steps = self.step_count(whole_numbers)
        if whole_numbers and max(abs(self.start), abs(self.stop)) >= 2**53:
            raise InputError("keep the ends of a range of whole numbers below 9e15.")
        if whole_numbers and self.scale == "linear":  # rounding to ten digits would merge large seeds
            return np.linspace(self.start, self.stop, steps).round(6).round().astype(np.int64).tolist()
        values = self.at(np.linspace(0, 1, steps))
        return (values.round().astype(np.int64) if whole_numbers else values).tolist()


def rounded(values: Array) -> Array:
    magnitudes = np.floor(np.log10(np.abs(np.where(values == 0, 1, values))))
    shift = SIGNIFICANT_DIGITS - 1 - np.maximum(magnitudes, -290)
    up, down = 10.0 ** np.maximum(shift, 0), 10.0 ** np.maximum(-shift, 0)
    return np.round(values * up / down) * down / up + 0.0  # adding 0 turns −0 into 0


def as_list(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise InputError("the list is empty. Give at least one value.")
    return values


def texts(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(normal_text, as_list(value))))


Texts = Annotated[tuple[str, ...], BeforeValidator(texts)]


def axis_length(value: Any, whole_numbers: bool = False) -> int:
    """About how many values there are, without making them. A value that a list gives twice counts once."""
    if isinstance(value, range):
        return len(value)
    length, plain = 0, set()
    for part in as_list(value):
        if not isinstance(part, Mapping):
            plain.add(repr(part))
            continue
        written = validated(Range, part)
        steps = written.step_count(whole_numbers)
        length += min(steps, int(abs(written.stop - written.start)) + 1) if whole_numbers else steps
    return length + len(plain)


def axis_values(value: Any, whole_numbers: bool = False) -> list[Any]:
    """The values as they were given: their types are not checked, and some may repeat."""
    values = []
    for part in as_list(value):
        values += validated(Range, part).values(whole_numbers) if isinstance(part, Mapping) else [part]
        if len(values) > MAX_SETTINGS:
            raise InputError(f"there are more values than the limit of {MAX_SETTINGS:,}. Use fewer.")
    return values


def whole_number_axis(value: Any, least: int) -> list[int]:
    values = axis_values(value, whole_numbers=True)
    for number in values:
        if type(number) not in (int, float) or not least <= number < 2**53 or number % 1:
            raise InputError(f"give whole numbers from {least} up, not {number!r}.")
    return list(dict.fromkeys(map(int, values)))


def real_axis(value: Any) -> Array:
    if isinstance(value, Mapping):  # a range has checked its own values
        return np.unique(validated(Range, value).values(whole_numbers=False))
    return np.unique(real_values(value))


def real_values(value: Any) -> Array:
    """In the order given, with any repeats."""
    values = axis_values(value)
    for number in values:
        if isinstance(number, bool) or not isinstance(number, int | float) or not abs(number) <= MAX_MAGNITUDE:
            raise InputError(f"give numbers within ±{MAX_MAGNITUDE:g}, not {number!r}.")
    return rounded(np.array(values, float))


def groups_of(together: Any, known: Collection[str], given: Collection[str]) -> list[list[str]]:
    """Reads `together`: the names of keys whose lists vary side by side, or several lists of such names."""
    if together is None:
        return []
    parts = as_list(together)
    groups = [
        [one_of(name, known) for name in as_list(part)]
        for part in (parts if isinstance(parts[0], list | tuple) else [parts])
    ]
    names = [name for group in groups for name in group]
    if min(map(len, groups)) < 2 or len(set(names)) < len(names):
        raise InputError("name at least two keys, and each only once.")
    if absent := [name for name in names if name not in given]:
        raise InputError(f"{absent[0]} has no list here. Give it one, with steps if it is a range.")
    return groups


def check_equal_lengths(columns: Mapping[str, Sized]) -> int:
    lengths = {name: len(values) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"the lists must be equally long, but {counts}.")
    return max(lengths.values())
