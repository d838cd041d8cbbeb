"""Keys of [data] that choose a variant of a corpus. Each takes a value or a list, and becomes a setting column.

The spec, the commands, the views and the report all derive theirs from `CORPUS_OPTIONS`. A new option needs an entry
here, and the catalogue to say which corpora have it and to apply it. `sweeps --help` imports this module.
"""

from collections.abc import Mapping
from typing import NamedTuple


class CorpusOption(NamedTuple):
    column: str  # "data_" and its key, so that it takes no name from a user's parameter
    choices: tuple[str, ...]  # the default first
    applies_to: str
    is_always_in_keys: bool = False  # otherwise it changes no key while it has its default


CORPUS_OPTIONS = {
    # The first release gave this one its plain name, and a place in every key.
    "talkers": CorpusOption("talkers", ("all", "men"), "the built-in English vowels", is_always_in_keys=True),
}
OPTION_COLUMNS = tuple(option.column for option in CORPUS_OPTIONS.values())


class Variant(NamedTuple):
    name: str  # of a corpus of the catalogue, or a path
    options: Mapping[str, str] = {}  # by key; one that is left out has its default


def option_columns(options: Mapping[str, str]) -> dict[str, str | None]:
    """The value of every option's column, with None where the corpus has no such option."""
    return {option.column: options.get(key) for key, option in CORPUS_OPTIONS.items()}


def columns_outside_keys(options: Mapping[str, str]) -> set[str]:
    return {
        option.column
        for key, option in CORPUS_OPTIONS.items()
        if not option.is_always_in_keys and options.get(key, option.choices[0]) == option.choices[0]
    }
