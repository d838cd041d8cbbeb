"""The parses of words, as a query."""

from collections.abc import Mapping, Sequence
from typing import Any

from learners.data.utterances import Alphabet
from learners.errors import InputError
from storage.views.names import literal
from sweeps.query.stored_sweep import StoredSweep


def parses_query(sweep: StoredSweep, words: Sequence[str], condition: str = "true") -> str:
    corpora = {corpus["name"]: corpus for corpus in sweep.record.corpora}
    return " UNION ALL ".join(
        sweep.query(
            f"{literal(word)} AS word, * EXCLUDE (word)",
            f"parses({literal(_spaced(word, corpus))})",
            f"AND corpus = {literal(corpus['name'])} AND {condition}",
        )
        for word in words
        for corpus in corpora.values()
    )


def _spaced(word: str, corpus: Mapping[str, Any]) -> str:
    alphabet = Alphabet(tuple(corpus["phones"]))
    if not (phones := alphabet.read(word)):
        raise InputError("A word is empty. Give its phones.")
    return alphabet.spell(phones, " ")
