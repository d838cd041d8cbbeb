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
    alphabets = {name: Alphabet(tuple(symbols)) for name, symbols in phones.items()}
    return " UNION ALL ".join(
        sweep.query(
            f"{literal(word)} AS word, * EXCLUDE (word)",
            f"parses({literal(spaced)})",
            f"AND corpus = {literal(name)} AND {condition}",
        )
        for word in words
        for name, spaced in _spellings(word, alphabets).items()
    )


def _spellings(word: str, alphabets: dict[str, Alphabet]) -> dict[str, str]:
    """The word's phones in each corpus that has them. The corpora of a sweep may be of several languages."""
    if not word.strip():
        raise InputError("A word is empty. Give its phones.")
    spellings, refusals = {}, []
    for name, alphabet in alphabets.items():
        try:
            spellings[name] = alphabet.spell(alphabet.read(word), " ")
        except InputError as error:
            refusals.append(error)
    if not spellings:
        raise refusals[0]
    return spellings
