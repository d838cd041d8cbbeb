"""Checks the tables of a spec, and words the errors for the person who wrote it."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from learners.errors import InputError, suggest

Model = TypeVar("Model", bound=BaseModel)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Puts the file or key in front of any message about bad input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def known_keys(table: Any, known: Iterable[str]) -> dict[str, Any]:
    """The table with its keys spelt as we know them. Letter case does not count."""
    if not isinstance(table, Mapping):
        raise InputError(f"expected a table of keys and values, not {table!r}.")
    spellings = {name.lower(): name for name in known}
    checked = {}
    for key, value in table.items():
        if (name := spellings.get(str(key).lower())) is None:
            raise InputError(f'unknown key "{key}". {suggest(str(key), spellings.values())}')
        if name in checked:
            raise InputError(f'"{name}" is given twice. Keep one.')
        checked[name] = value
    return checked


def one_of(value: Any, choices: Iterable[str]) -> str:
    spellings = {choice.lower(): choice for choice in choices}
    if not isinstance(value, str) or value.lower() not in spellings:
        raise InputError(f'"{value}" is not known. {suggest(str(value), spellings.values())}')
    return spellings[value.lower()]


def normal_text(text: Any) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"give text in quotes, not {text!r}.")
    return unicodedata.normalize("NFC", text.strip())


Text = Annotated[str, BeforeValidator(normal_text)]


def validated(model: type[Model], fields: Any) -> Model:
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
