"""A user's acoustic measurements: a table with a row for each sound."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from learners.data.ragged import Array, offsets_of
from learners.data.sounds import MAX_DIMENSIONS, MAX_WORD_SOUNDS, VOWEL_SLOT, Frame, Sounds
from learners.data.utterances import MAX_ALPHABET, Alphabet
from learners.errors import InputError
from storage.corpora.corpus import Account
from storage.user_tables import MISSING, Table

WORD, TOKEN, CONSONANT = ("word",), ("token",), ("consonant",)
GOLD = ("vowel", "label", "gold", "category")
SOUND_COLUMNS = (*WORD, *TOKEN, *CONSONANT, *GOLD)
_IDENTIFIERS = ("id", "index", "row", "talker", "speaker", "subject", "participant", "trial", "item")
SCATTER_PER_VARIANCE = 1e-5  # about what the paper's S₀ = I is to formants in hertz


def read_sounds(table: Table, dimensions: Sequence[str], account: Account) -> Sounds:
    names = _dimensions(table, dimensions, account)
    values = np.stack([table.numbers(name) for name in names], axis=1)
    consonants, gold = (_symbols(table, kind) for kind in (CONSONANT, GOLD))
    is_missing = np.isnan(values)
    for row in np.flatnonzero(np.array(consonants, bool) & ~is_missing.all(axis=1))[:1]:
        raise table.error(row, "it has a consonant and measurements. Give each consonant a row of its own.")

    words = []
    for rows in _word_rows(table):
        if not (gaps := [row for row in rows if not consonants[row] and is_missing[row].any()]):
            words.append(rows)
            continue
        for row in rows:
            lacking = ", ".join(np.array(names)[is_missing[row]])
            reason = "a missing measurement" if row in gaps else "a missing measurement in the same word"
            account.skipped[table.lines[row]] = reason, f"no {lacking}" if row in gaps else ""
    sounds = [row for rows in words for row in rows if not consonants[row]]
    if not sounds:
        raise InputError(f"{table.path} has no sound with all of {', '.join(names)}. Choose fewer dimensions.")
    for name, column in zip(names, values[sounds].T, strict=True):
        if column.min() == column.max():
            raise table.error(sounds[0], f"column {name} is {column[0]:g} here and in every row. Leave it out.")

    frames, frame_of = numbered([tuple(consonants[row] or VOWEL_SLOT for row in rows) for rows in words])
    written = table.find([*WORD, *TOKEN])
    spellings, spelling_of = numbered([table.columns[written][rows[0]] if written else "" for rows in words])
    vowels = tuple(sorted({gold[row] for row in sounds} - {""}))
    if len(vowels) > MAX_ALPHABET:
        raise InputError(f"{table.path} has more than {MAX_ALPHABET:,} gold labels. Rename the column that has them.")
    label_of = {vowel: label for label, vowel in enumerate(vowels)}
    return Sounds(
        tuple(names),
        values[sounds],
        np.array(sounds) + 1,  # not the line, so that empty rows change no key and so no draw
        offsets_of([sum(not consonants[row] for row in rows) for rows in words]),
        frames,
        frame_of,
        spellings if written else (),
        spelling_of,
        Alphabet(vowels),
        np.array([label_of.get(gold[row], -1) for row in sounds]),
        values[sounds].mean(axis=0),
        values[sounds].var(axis=0) * SCATTER_PER_VARIANCE,
    )


def numbered(values: Sequence[Frame] | Sequence[str]) -> tuple[tuple, Array]:
    """The distinct values, and the position of each value among them."""
    numbers: dict[object, int] = {}
    positions = np.array([numbers.setdefault(value, len(numbers)) for value in values])
    return tuple(numbers), positions


def _dimensions(table: Table, chosen: Sequence[str], account: Account) -> list[str]:
    others = [name for name in table.columns if name not in SOUND_COLUMNS]
    names = list(dict.fromkeys(map(str.lower, chosen))) or [
        name for name in others if name not in _IDENTIFIERS and not name.endswith("_id") and table.is_numeric(name)
    ]
    if not names:
        raise InputError(
            f"{table.path} has neither an utterance column nor a numeric one. "
            f"Name the column of utterances with the option column. It has: {', '.join(table.columns)}."
        )
    if len(names) > MAX_DIMENSIONS:
        raise InputError(f"{table.path} has {len(names)} dimensions and the limit is {MAX_DIMENSIONS}. Choose fewer.")
    unused = ", ".join(name for name in others if name not in names)
    account.notes.append(f"Dimensions: {', '.join(names)}." + f" Not used: {unused}." * bool(unused))
    return names


def _symbols(table: Table, kind: Sequence[str]) -> list[str]:
    cells = table.columns[name] if (name := table.find(kind)) else [""] * len(table.lines)
    # "?" is a glottal stop in some alphabets.
    return ["" if cell.lower() in MISSING - {"?"} else unicodedata.normalize("NFC", cell) for cell in cells]


def _word_rows(table: Table) -> list[list[int]]:
    """A word token is a run of rows with one value of `token` and of `word`, in any letter case."""
    columns = [
        [unicodedata.normalize("NFC", cell).lower() for cell in table.columns[name]]
        for name in (*TOKEN, *WORD)
        if name in table.columns
    ]
    if not columns:
        return [[row] for row in range(len(table.lines))]
    keys, words, lengths = list(zip(*columns, strict=True)), [], dict[tuple[str, ...], int]()
    for key, run in groupby(range(len(keys)), keys.__getitem__):
        words.append(rows := list(run))
        if not key[0]:
            raise table.error(rows[0], "it belongs to no word. Fill in the word on every row.")
        # Without token numbers, a word said twice in a row looks like one long word.
        is_uneven = not table.find(TOKEN) and lengths.setdefault(key, len(rows)) != len(rows)
        if is_uneven or len(rows) > MAX_WORD_SOUNDS:
            elsewhere = f"{lengths[key]} elsewhere" if is_uneven else f"the limit is {MAX_WORD_SOUNDS}"
            raise table.error(
                rows[0],
                f'"{key[-1]}" runs for {len(rows)} rows here, and {elsewhere}. '
                "Add a column named token that numbers the word tokens.",
            )
    return words
