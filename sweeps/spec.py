"""A sweep as the user describes it."""

import json
import os
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from learners.errors import InputError, suggest
from learners.items import Allomorphs, Contrast, Item
from storage.corpora.transcripts import Notation, read_text
from sweeps.axes import as_list, axis_values, whole_number_axis
from sweeps.grid import Grid, read_grid
from sweeps.sampling import SCHEMES
from sweeps.sections import Section, known_keys, located, one_of, validated
from sweeps.studies import STUDIES

SpecSource = str | os.PathLike[str] | Mapping[str, Any]
CROSSINGS = ("sustained", "first")
MAX_ITEMS = 1_000
MAX_SIZES = 1_000


def _normal(text: Any) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"give text in quotes, not {text!r}.")
    return unicodedata.normalize("NFC", text.strip())


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_normal, as_list(value))))


def _symbols(value: Any) -> tuple[str, ...]:
    return _texts(value.split() if isinstance(value, str) else value)


def _fractions(value: Any) -> list[Fraction]:
    fractions = set()
    for written in axis_values(value):
        try:
            # The bound turns a rounded 0.3333333333 back into a third.
            exact = isinstance(written, str) and "/" in written
            fraction = Fraction(written.replace(" ", "")) if exact else Fraction(float(written))
            fraction = fraction if exact else fraction.limit_denominator(10**7)
        except (ValueError, TypeError, ZeroDivisionError, OverflowError):
            fraction = Fraction(0)
        if not 0 < fraction <= 1:
            raise InputError(f'give fractions above 0 and up to 1, such as "1/64" or 0.25, not {written!r}.')
        fractions.add(fraction)
        if len(fractions) > MAX_SIZES:
            raise InputError(f"give at most {MAX_SIZES:,} fractions.")
    return sorted(fractions)


Text = Annotated[str, BeforeValidator(_normal)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
Symbols = Annotated[tuple[str, ...], BeforeValidator(_symbols)]


class Data(Section):
    corpus: Annotated[tuple[str, ...], BeforeValidator(lambda value: _paths(value))]
    scheme: Annotated[
        tuple[str, ...], BeforeValidator(lambda value: _texts([one_of(v, SCHEMES) for v in as_list(value)]))
    ] = SCHEMES[:1]
    fractions: Annotated[Any, BeforeValidator(_fractions)] = None
    sizes: Annotated[Any, BeforeValidator(lambda value: sorted(whole_number_axis(value, 1)))] = None
    replicates: int = Field(32, ge=1)
    phones: Symbols = ()
    vowels: Symbols | None = None
    suffix_mark: Text | None = None

    @model_validator(mode="after")
    def _one_measure_of_size(self) -> Self:
        if self.fractions and self.sizes:
            raise InputError("give fractions or sizes, not both.")
        if len(self.sizes or ()) > MAX_SIZES:
            raise InputError(f"give at most {MAX_SIZES:,} sizes.")
        return self

    @property
    def notation(self) -> Notation:
        return Notation(self.phones, self.vowels, self.suffix_mark)


def _paths(value: Any) -> tuple[str, ...]:
    names = [os.fspath(name) if isinstance(name, os.PathLike) else name for name in as_list(value)]
    _texts(names)
    return tuple(dict.fromkeys(names))  # as written: a file's name may be in either normal form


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


class Finding(Section):
    months: float = Field(ge=0)
    item: Text
    detected: StrictBool


class Expect(Section):
    order: Annotated[tuple[Text, ...], BeforeValidator(as_list)] = ()
    metric: Text | None = None
    threshold: float = 0.5
    crossing: Annotated[str, BeforeValidator(lambda value: one_of(value, CROSSINGS))] = CROSSINGS[0]
    reference: dict[str, Any] = Field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    def check_items(self, labels: list[str]) -> None:
        for key, named in [("order", self.order), ("findings", [finding.item for finding in self.findings])]:
            for label in named:
                if label not in labels:
                    raise InputError(f'{key}: "{label}" is not in [items]. {suggest(label, labels)}')
        if len(self.order) == 1 or len(set(self.order)) < len(self.order):
            raise InputError("order: list at least two items, each once.")


@dataclass(frozen=True)
class Spec:
    name: str
    seeds: list[int]
    data: Data
    grids: list[Grid]
    items: dict[str, Item]
    expect: Expect
    written: dict[str, Any]  # as the user gave it
    source: str  # for messages
    folder: Path  # that relative paths start from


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


def _read(written: dict[str, Any], source: str, default_name: str, folder: Path) -> Spec:
    with located(source):
        given = known_keys(written, ["name", "seed", "data", "learners", "items", "expect"])
        for key, example in [
            ("data", '[data] with corpus = "nursery"'),
            ("learners", '[[learners]] with name = "affix"'),
        ]:
            if not given.get(key):
                raise InputError(f"there is no {key} table. Add one, such as {example}.")
        with located("name"):
            name = _normal(given.get("name", default_name))
        with located("seed"):
            seeds = whole_number_axis(given.get("seed", 1), 0)
        with located("[data]"):
            data = validated(Data, given["data"])
        grids = [read_grid(table) for table in as_list(given["learners"])]
        with located("[items]"):
            items = _read_items(given.get("items", {}))
        with located("[expect]"):
            expect = validated(Expect, given.get("expect", {}))
            expect.check_items(list(items))
    plain = json.loads(json.dumps(written, default=_as_json))
    return Spec(name, seeds, data, grids, items, expect, plain, source, folder)


def _as_json(value: Any) -> Any:
    """What a dict from Python may hold that a TOML file cannot."""
    return str(value) if isinstance(value, os.PathLike | Fraction) else as_list(value)


def _read_items(table: Any) -> dict[str, Item]:
    if not isinstance(table, Mapping) or len(table) > MAX_ITEMS:
        raise InputError(f'give a table of at most {MAX_ITEMS:,} items, such as "-z/-s" = ["-z", "-s"].')
    items = {}
    for label, form in table.items():
        with located(f'"{label}"'):
            if _normal(label) in items:
                raise InputError("the item is given twice. Keep one.")
            items[_normal(label)] = validated(ItemForm, form if isinstance(form, Mapping) else {"affixes": form}).item()
    return items
