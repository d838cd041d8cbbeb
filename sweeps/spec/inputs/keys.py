"""The keys of a [data] table, and the values that each takes."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import product
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, create_model, model_validator

from learners.errors import InputError
from storage.corpora.catalogue import has_talkers
from storage.corpora.reading import OPTIONS, Kind, Option, Reading
from storage.corpora.sampling import SCHEMES
from storage.corpora.variants import EACH_CHILD, EVERY_CHILD, INPUTS, NONE, TALKERS
from sweeps.spec.axes import as_list, axis_length, axis_values, real_axis, texts, whole_number_axis
from sweeps.validation import Section, Text, located, normal_text, one_of

MAX_SIZES = 1_000
MAX_READINGS = 1_000
MAX_RULES = 200
READING_INPUTS = tuple(key for key in INPUTS if key in OPTIONS)


def _paths(value: Any) -> tuple[str, ...]:
    names = [os.fspath(name) if isinstance(name, os.PathLike) else name for name in as_list(value)]
    texts(names)  # only to check them
    return tuple(dict.fromkeys(names))  # as written: a file's name may be in either normal form


def _some_of(choices: Iterable[str]) -> BeforeValidator:
    return BeforeValidator(lambda value: texts([one_of(each, choices) for each in as_list(value)]))


def _fraction(written: Any) -> Fraction:
    refusal = InputError(f'give fractions above 0 and up to 1, such as "1/64" or 0.25, not {written!r:.80}.')
    try:
        if isinstance(written, str) and "/" in written:
            fraction = Fraction(written.replace(" ", ""))
        else:
            # The bound turns a rounded 0.3333333333 back into a third.
            fraction = Fraction(float(written)).limit_denominator(10**7)
    except (ValueError, TypeError, ZeroDivisionError, OverflowError) as error:
        raise refusal from error
    if not 0 < fraction <= 1:
        raise refusal
    return fraction


def _fractions(value: Any) -> list[Fraction]:
    fractions = set()
    for written in axis_values(value):
        fractions.add(_fraction(written))
        if len(fractions) > MAX_SIZES:
            raise InputError(f"give at most {MAX_SIZES:,} fractions.")
    return sorted(fractions)


def _symbols(value: Any) -> tuple[str, ...]:
    symbols = texts(value.split() if isinstance(value, str) else value)
    if spaced := [symbol for symbol in symbols if len(symbol.split()) > 1]:
        raise InputError(f'"{spaced[0]}" has a space in it. Give one text with spaces, or a list without.')
    return symbols


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _speakers(value: Any) -> tuple[tuple[str, ...], ...]:
    """A plain list of names is one choice. Lists in it, or texts with several names, are swept."""
    is_swept = _is_list(value) and any(_is_list(each) or len(str(each).split()) > 1 for each in value)
    return tuple(dict.fromkeys(map(_symbols, value if is_swept else [value])))


def _dimensions(value: Any) -> tuple[tuple[str, ...], ...]:
    is_swept = _is_list(value) and any(map(_is_list, value))
    return tuple(dict.fromkeys(map(texts, value if is_swept else [value])))


def _children(value: Any) -> tuple[tuple[str, ...], ...]:
    """A list in the list has children whose input is pooled. A table's column may number them."""
    choices = [texts([str(name) if type(name) is int else name for name in as_list(each)]) for each in as_list(value)]
    words = {(word,) for word in (EACH_CHILD, EVERY_CHILD)}
    return tuple(
        dict.fromkeys(lowered if (lowered := tuple(map(str.lower, each))) in words else each for each in choices)
    )


def _months(value: Any) -> tuple[float | None, ...]:
    limits: list[float | None] = []
    for part in as_list(value):
        if part is None or (isinstance(part, str) and part.lower() == NONE):
            limits.append(None)
        else:
            needs_no_steps = isinstance(part, Mapping) and "steps" not in map(str.lower, part)
            limits += _numbers(0, 1e6, axis_values(part, whole_numbers=needs_no_steps))
    return tuple(dict.fromkeys(limits))


def _numbers(least: float, most: float, value: Any) -> tuple[float, ...]:
    if axis_length(value) > 100 * MAX_SIZES:
        raise InputError(f"give at most {100 * MAX_SIZES:,} values.")
    numbers = real_axis(value).tolist()
    if outside := [number for number in numbers if not least <= number <= most]:
        raise InputError(f"give numbers from {least:g} to {most:g}, not {outside[0]:g}.")
    return tuple(numbers)


def _rules(value: Any) -> dict[str, tuple[str, ...]]:
    """Lists of rules by name. One without a name is called by its rules."""
    if not isinstance(value, Mapping):
        is_none = (_is_list(value) and not value) or (isinstance(value, str) and value.lower() == NONE)
        value = {NONE: []} if is_none else {"; ".join(map(normal_text, as_list(value))): value}
    named = {}
    for name, rules in value.items():
        with located(str(name)):
            named[normal_text(name)] = listed = tuple(map(normal_text, rules if _is_list(rules) else [rules]))
            if len(listed) > MAX_RULES or (listed and name.lower() == NONE):
                raise InputError(f'give at most {MAX_RULES} rules, under a name other than "{NONE}".')
    return named


def _confusions(value: Any) -> tuple[str, ...]:
    return tuple(NONE if name.lower() == NONE else name for name in _paths(value))


Paths = Annotated[tuple[str, ...], BeforeValidator(_paths)]

_ANNOTATIONS: dict[Kind, Any] = {
    Kind.TEXT: Text,
    Kind.SEPARATOR: Annotated[str, Field(min_length=1)],
    Kind.SYMBOLS: Annotated[tuple[str, ...], BeforeValidator(_symbols)],
    Kind.PATHS: Paths,
    Kind.FLAG: bool,
}


def _field(option: Option) -> tuple[Any, Any]:
    """The annotation that checks a reading option, and its default."""
    if option.kind is Kind.CHOICE:
        annotation: Any = Annotated[str, BeforeValidator(lambda value: one_of(value, option.choices))]
    else:
        annotation = _ANNOTATIONS[option.kind]
    return (annotation | None if option.default is None else annotation), option.default


def _onsets(value: Any) -> tuple[str, ...]:
    """In a list, a space parts the phones of an onset."""
    return texts(value.split() if isinstance(value, str) else value)


Probabilities = Annotated[tuple[float, ...], BeforeValidator(partial(_numbers, 0, 1))]
Months = Annotated[tuple[float | None, ...], BeforeValidator(_months)]
Names = tuple[tuple[str, ...], ...]

_DERIVED_FIELDS: dict[str, Any] = {key: _field(option) for key, option in OPTIONS.items() if key not in INPUTS}
_DerivedKeys: Any = create_model("_DerivedKeys", __base__=Section, **_DERIVED_FIELDS)


class Data(_DerivedKeys):
    """These keys, and one for each reading option. One that is swept has a tuple, which is empty unless given."""

    name: Text | None = None
    corpus: Paths
    talkers: Annotated[tuple[str, ...], _some_of(TALKERS)] = ()
    scheme: Annotated[tuple[str, ...], _some_of(SCHEMES)] = SCHEMES[:1]
    fractions: Annotated[Any, BeforeValidator(_fractions)] = None
    sizes: Annotated[Any, BeforeValidator(lambda value: sorted(whole_number_axis(value, 1)))] = None
    replicates: int = Field(32, ge=1)
    child: Annotated[Names, BeforeValidator(_children)] = ()
    speakers: Annotated[Names, BeforeValidator(_speakers)] = ()
    min_months: Months = ()
    max_months: Months = ()
    dimensions: Annotated[Names, BeforeValidator(_dimensions)] = ()
    held_out: Probabilities = ()
    rules: Annotated[dict[str, tuple[str, ...]], BeforeValidator(_rules)] = Field(default_factory=dict)
    rule_rate: Probabilities = ()
    unit: Annotated[tuple[str, ...], _some_of(INPUTS["unit"].choices)] = ()
    onsets: Annotated[tuple[str, ...], BeforeValidator(_onsets)] = ()
    noise: Probabilities = ()
    confusions: Annotated[tuple[str, ...], BeforeValidator(_confusions)] = ()
    boundary_noise: Probabilities = ()
    scale: Annotated[tuple[str, ...], _some_of(INPUTS["scale"].choices)] = ()
    normalize: Annotated[tuple[str, ...], _some_of(INPUTS["normalize"].choices)] = ()
    transform: Any = NONE
    items: Any = Field(default_factory=dict)
    expect: Any = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.fractions and self.sizes:
            raise InputError("give fractions or sizes, not both.")
        if len(self.sizes or ()) > MAX_SIZES:
            raise InputError(f"give at most {MAX_SIZES:,} sizes.")
        if self.name and len(self.corpus) > 1:
            raise InputError("a name is for one corpus. Give each corpus a [[data]] table of its own.")
        if self.talkers and not any(map(has_talkers, self.corpus)):
            raise InputError("talkers applies only to the built-in English vowels. Leave it out.")
        for key, is_idle, needed in [
            ("confusions", set(self.confusions) - {NONE} and not self.noise, "noise, such as noise = 0.05"),
            ("rule_rate", set(self.rule_rate) - {1} and not self.rules, "rules"),
            ("onsets", self.onsets and not set(self.unit) - {"phone"}, 'unit = "syllable"'),
        ]:
            if is_idle:
                raise InputError(f"{key} does nothing without {needed}. Add that, or leave it out.")
        if not self.readings:
            raise InputError("min_months is above max_months. Swap them.")
        return self

    @cached_property
    def unswept_reading(self) -> Reading:
        return Reading(**{key: getattr(self, key) for key in OPTIONS if key not in INPUTS})

    @cached_property
    def readings(self) -> list[Reading]:
        """Each combination of the swept options, but for ages that end before they begin."""
        given = {key: values for key in READING_INPUTS if (values := getattr(self, key))}
        if math.prod(map(len, given.values())) > MAX_READINGS:
            raise InputError(f"give at most {MAX_READINGS:,} combinations of {', '.join(given)}.")
        choices = [dict(zip(given, values, strict=True)) for values in product(*given.values())]
        return [
            replace(self.unswept_reading, **choice)
            for choice in choices
            if choice.get("max_months") is None or (choice.get("min_months") or 0) <= choice["max_months"]
        ]
