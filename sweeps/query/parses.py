"""The parses of words, as a query."""

from collections.abc import Sequence

from learners.data.utterances import Alphabet
from learners.errors import InputError
from storage.views.names import literal
from sweeps.query.stored_sweep import StoredSweep


def parses_query(sweep: StoredSweep, words: Sequence[str], condition: str = "true") -> str:
    phones: dict[str, dict[str, None]] = {}
    for corpus in sweep.record.corpora:
        phones.setdefault(corpus["name"], {}).update(dict.fromkeys(corpus["phones"]))
    return " UNION ALL ".join(
        sweep.query(
            f"{literal(word)} AS word, * EXCLUDE (word)",
            f"parses({literal(_spaced(word, Alphabet(tuple(symbols))))})",
            f"AND corpus = {literal(name)} AND {condition}",
        )
        for word in words
        for name, symbols in phones.items()
    )


def _spaced(word: str, alphabet: Alphabet) -> str:
    if not (phones := alphabet.read(word)):
        raise InputError("A word is empty. Give its phones.")
    return alphabet.spell(phones, " ")
