"""The [data] table of a spec: which corpora, how to read them and how to sample them."""

import os
from collections.abc import Iterable
from dataclasses import fields
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from learners.errors import InputError
from storage.corpora.catalogue import has_talkers, load_corpus
from storage.corpora.corpus import Corpus
from storage.corpora.reading import FORMATS, NOTATIONS, TALKERS, Reading
from storage.corpora.sampling import SCHEMES
from sweeps.spec.axes import as_list, axis_values, whole_number_axis
from sweeps.validation import Section, Text, normal_text, one_of

MAX_SIZES = 1_000


def texts(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(normal_text, as_list(value))))


def _paths(value: Any) -> tuple[str, ...]:
    names = [os.fspath(name) if isinstance(name, os.PathLike) else name for name in as_list(value)]
    texts(names)
    return tuple(dict.fromkeys(names))  # as written: a file's name may be in either normal form


def _some_of(choices: Iterable[str]) -> BeforeValidator:
    return BeforeValidator(lambda value: texts([one_of(each, choices) for each in as_list(value)]))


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


Texts = Annotated[tuple[str, ...], BeforeValidator(texts)]
Symbols = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: texts(value.split() if isinstance(value, str) else value))
]
Paths = Annotated[tuple[str, ...], BeforeValidator(_paths)]


class Data(Section):
    corpus: Paths
    talkers: Annotated[tuple[str, ...], _some_of(TALKERS)] = ()
    scheme: Annotated[tuple[str, ...], _some_of(SCHEMES)] = SCHEMES[:1]
    fractions: Annotated[Any, BeforeValidator(_fractions)] = None
    sizes: Annotated[Any, BeforeValidator(lambda value: sorted(whole_number_axis(value, 1)))] = None
    replicates: int = Field(32, ge=1)

    format: Annotated[str | None, BeforeValidator(lambda value: one_of(value, FORMATS))] = None
    notation: Annotated[str | None, BeforeValidator(lambda value: one_of(value, NOTATIONS))] = None
    phones: Symbols = ()
    vowels: Symbols | None = None
    suffix_mark: Text | None = None
    ignore: Symbols = ()
    word_separator: str | None = Field(None, min_length=1)
    segmented: bool | None = None
    dictionary: Paths = ()
    column: Text | None = None
    speakers: Symbols = ()
    min_months: float | None = Field(None, ge=0)
    max_months: float | None = Field(None, ge=0)
    dimensions: Texts = ()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.fractions and self.sizes:
            raise InputError("give fractions or sizes, not both.")
        if len(self.sizes or ()) > MAX_SIZES:
            raise InputError(f"give at most {MAX_SIZES:,} sizes.")
        if self.talkers and not any(map(has_talkers, self.corpus)):
            raise InputError("talkers: only the built-in English vowel corpora have them. Leave it out.")
        return self

    @property
    def variants(self) -> list[tuple[str, str]]:
        """Each corpus with each group of talkers that it has."""
        groups = self.talkers or TALKERS[:1]
        return [(name, talkers) for name in self.corpus for talkers in (groups if has_talkers(name) else groups[:1])]

    def load(self, folder: Path) -> list[Corpus]:
        reading = Reading(**{field.name: getattr(self, field.name) for field in fields(Reading)})
        corpora = (load_corpus(name, folder, reading, talkers) for name, talkers in self.variants)
        return list({(corpus.name, corpus.talkers): corpus for corpus in corpora}.values())
