"""The [data] table of a spec: which corpora, how to read them and how to sample them."""

import os
from collections.abc import Iterable
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, create_model, model_validator

from learners.errors import InputError
from storage.corpora.catalogue import load_corpora, options_of
from storage.corpora.corpus import Corpus
from storage.corpora.reading import OPTIONS, Kind, Option, Reading
from storage.corpora.sampling import SCHEMES
from storage.corpora.variants import CORPUS_OPTIONS, Variant
from sweeps.spec.axes import as_list, axis_values, whole_number_axis
from sweeps.validation import Section, Text, normal_text, one_of

MAX_SIZES = 1_000


def texts(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(normal_text, as_list(value))))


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


Texts = Annotated[tuple[str, ...], BeforeValidator(texts)]
Paths = Annotated[tuple[str, ...], BeforeValidator(_paths)]

_ANNOTATIONS: dict[Kind, Any] = {
    Kind.TEXT: Text,
    Kind.SEPARATOR: Annotated[str, Field(min_length=1)],
    Kind.SYMBOLS: Annotated[tuple[str, ...], BeforeValidator(_symbols)],
    Kind.NAMES: Texts,
    Kind.PATHS: Paths,
    Kind.FLAG: bool,
    Kind.MONTHS: Annotated[float, Field(ge=0)],
}


def _field(option: Option) -> tuple[Any, Any]:
    """The annotation that checks a reading option, and its default."""
    if option.kind is Kind.CHOICE:
        annotation: Any = Annotated[str, BeforeValidator(lambda value: one_of(value, option.choices))]
    else:
        annotation = _ANNOTATIONS[option.kind]
    return (annotation | None if option.default is None else annotation), option.default


_DERIVED_FIELDS: dict[str, Any] = {key: _field(option) for key, option in OPTIONS.items()} | {
    key: (Annotated[tuple[str, ...], _some_of(option.choices)], ()) for key, option in CORPUS_OPTIONS.items()
}
_DerivedKeys: Any = create_model("_DerivedKeys", __base__=Section, **_DERIVED_FIELDS)


class Data(_DerivedKeys):
    """These keys, and one for each reading option and each corpus option."""

    corpus: Paths
    scheme: Annotated[tuple[str, ...], _some_of(SCHEMES)] = SCHEMES[:1]
    fractions: Annotated[Any, BeforeValidator(_fractions)] = None
    sizes: Annotated[Any, BeforeValidator(lambda value: sorted(whole_number_axis(value, 1)))] = None
    replicates: int = Field(32, ge=1)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.fractions and self.sizes:
            raise InputError("give fractions or sizes, not both.")
        if len(self.sizes or ()) > MAX_SIZES:
            raise InputError(f"give at most {MAX_SIZES:,} sizes.")
        for key, option in CORPUS_OPTIONS.items():
            if getattr(self, key) and not any(key in options_of(name) for name in self.corpus):
                raise InputError(f"{key} applies only to {option.applies_to}. Leave it out.")
        self.reading()  # it refuses options that contradict each other
        return self

    def reading(self) -> Reading:
        return Reading(**{key: getattr(self, key) for key in OPTIONS})

    @property
    def variants(self) -> list[Variant]:
        """Each corpus with each combination of the given options that it has."""
        variants = []
        for name in self.corpus:
            given = {key: values for key in options_of(name) if (values := getattr(self, key))}
            variants += [Variant(name, dict(zip(given, values, strict=True))) for values in product(*given.values())]
        return variants

    def load(self, folder: Path) -> list[Corpus]:
        corpora = load_corpora(self.variants, folder, self.reading())
        return list({(corpus.name, *corpus.options.items()): corpus for corpus in corpora}.values())
