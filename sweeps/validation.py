"""Checks the tables of a spec, and words the errors for the person who wrote it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from learners.errors import InputError, suggest

MAX_SETTINGS = 5_000_000
MAX_DEPTH = 30
_NO_TEXT = re.compile("[\0\ud800-\udfff]")
Checked = TypeVar("Checked", bound=BaseModel)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Puts the file or key in front of any message about bad input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from error


def known_keys(table: Any, known: Iterable[str]) -> dict[str, Any]:
    """The table with its keys spelt as we know them. Letter case does not count."""
    if not isinstance(table, Mapping):
        raise InputError(f"expected a table of keys and values, not {table!r}.")
    known, checked = list(known), {}
    for key, value in table.items():
        if (name := _as_known(str(key), known)) is None:
            raise InputError(f'unknown key "{key}". {suggest(str(key), known)}')
        if name in checked:
            raise InputError(f'"{name}" is given twice. Keep one.')
        checked[name] = value
    return checked


def one_of(value: Any, choices: Iterable[str]) -> str:
    choices = list(choices)
    if not isinstance(value, str) or (choice := _as_known(value, choices)) is None:
        raise InputError(f'"{value}" is not known. {suggest(str(value), choices)}')
    return choice


def _as_known(text: str, known: list[str]) -> str | None:
    """Letter case counts only between names that differ in nothing else."""
    if text in known:
        return text
    return next((name for name in known if name.lower() == text.lower()), None)


def check_plain(value: Any, depth: int = 0) -> None:
    """Refuses nesting, whole numbers and characters beyond any use, which Python or SQL would choke on later."""
    if depth > MAX_DEPTH:
        raise InputError(f"lists or tables are nested more than {MAX_DEPTH} deep. Flatten them.")
    if isinstance(value, int) and abs(value) >= 2**63:
        raise InputError("a whole number is too large. Keep it below 9e18, or write it as in 1e30.")
    if isinstance(value, range) and value[MAX_SETTINGS:]:
        raise InputError(f"the range has more values than the limit of {MAX_SETTINGS:,}. Use fewer.")
    if isinstance(value, str) and _NO_TEXT.search(value):
        raise InputError(f"{value!a:.60} has a character that is no text. Remove it.")
    if isinstance(value, Mapping):
        for key, inner in value.items():
            check_plain(key, depth)
            with located(str(key)[:40]) if depth < 3 else nullcontext():
                check_plain(inner, depth + 1)
    elif isinstance(value, list | tuple):
        for inner in value:
            check_plain(inner, depth + 1)


def normal_text(text: Any) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"give text in quotes, not {text!r}.")
    return unicodedata.normalize("NFC", text.strip())


Text = Annotated[str, BeforeValidator(normal_text)]


def validated(model: type[Checked], fields: Any) -> Checked:
    try:
        return model.model_validate(fields)
    except ValidationError as errors:
        error = errors.errors()[0]
        place = "".join(f"{part}: " for part in error["loc"] if isinstance(part, str))
        if error["type"] == "missing":
            raise InputError(f"{place}this key is needed. Add it.") from errors
        if error["type"] == "value_error":
            raise InputError(f"{place}{error['ctx']['error']}") from errors
        raise InputError(
            f"{place}{error['msg'].replace('Input', 'the value')}, not {error['input']!r:.80}."
        ) from errors


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> dict[str, Any]:
        return known_keys(table, [field.alias or name for name, field in cls.model_fields.items()])
