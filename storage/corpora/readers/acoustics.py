"""A user's acoustic measurements: a table with a row for each sound."""

import operator
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from learners.data.ragged import Array, offsets_of
from learners.data.sounds import (
    LOWEST_HERTZ,
    MAX_DIMENSIONS,
    MAX_WORD_SOUNDS,
    SCATTER_PER_VARIANCE,
    VOWEL_SLOT,
    Frame,
    Sounds,
)
from learners.data.utterances import IPA_VOWELS, MAX_ALPHABET, Alphabet
from learners.errors import InputError, suggest
from storage.corpora.corpus import Account
from storage.corpora.readers.columns import CONSONANT, GOLD, TOKEN, WORD, measure_columns
from storage.corpora.reading import Scope
from storage.text import plain_name, quoted
from storage.user_tables import MISSING, Table

MAX_MEASUREMENT = 1e100
_FREQUENCY = re.compile(r"f[0-5](?!\d)")
_ID_ENDINGS = ("", "_id", "id", "_code", "_name", "_no", "_nr", "_number")
# No word token runs on where one of these changes.
_RECORDING = re.compile(
    r"(?:talker|speaker|subject|subj|participant|file|filename|session|repetition|rep|take)"
    r"[ ._-]?(?:id|code|name|no|nr|num|number)?"
)
_TALKERS = [f"{who}{what}" for who in ("talker", "speaker", "subject", "subj", "participant") for what in _ID_ENDINGS]
_SUMMARY = re.compile(r"(?i)(?:grand |sub)?totals?:?|(?:sum|mean|average|median|sd):?")
_ADD_TOKEN = "Add a column named token that numbers the word tokens."


def read_sounds(table: Table, dimensions: Sequence[str], account: Account) -> Sounds:
    account.scopes.add(Scope.MEASUREMENTS)
    _check_no_summary_row(table)
    names = _dimensions(table, dimensions, account)
    values = np.stack([_measurements(table, name) for name in names], axis=1)
    consonants, gold = _symbols(table, [CONSONANT]), _symbols(table, GOLD)
    is_missing = np.isnan(values)
    if len(mixed := np.flatnonzero(np.array(consonants, bool) & ~is_missing.all(axis=1))):
        raise table.error(mixed[0], "it has a consonant and measurements. Give each consonant a row of its own.")

    words = []
    for rows in _word_rows(table, list(zip(consonants, gold, strict=True))):
        if gaps := [row for row in rows if not consonants[row] and is_missing[row].any()]:
            for row in rows:
                account.skipped[table.lines[row]] = "a missing measurement in the same word", ""
            for row in gaps:
                lacking = ", ".join(np.array(names)[is_missing[row]])
                account.skipped[table.lines[row]] = "a missing measurement", f"no {lacking}"
        else:
            words.append(rows)
    sounds = [row for rows in words for row in rows if not consonants[row]]
    if not sounds:
        raise InputError(f"{table.path} has no sound with all of {', '.join(names)}. Choose fewer dimensions.")
    for name, column in zip(names, values[sounds].T, strict=True):
        if column.min() == column.max():
            raise table.error(sounds[0], f"column {name} is {column[0]:g} here and in every row. Leave it out.")

    frames, frame_of = numbered([tuple(consonants[row] or VOWEL_SLOT for row in rows) for rows in words])
    written = table.find([WORD, TOKEN])
    as_written = [table.columns[written][rows[0]] if written else "" for rows in words]
    heard = [tuple((consonants[row], gold[row]) for row in rows) for rows in words]
    spellings, spelling_of = numbered(_spelt_alike(as_written, heard, account))
    vowels = tuple(sorted({gold[row] for row in sounds} - {""}))
    if len(vowels) > MAX_ALPHABET:
        raise InputError(f"{table.path} has more than {MAX_ALPHABET:,} gold labels. Rename the column that has them.")
    label_of = {vowel: label for label, vowel in enumerate(vowels)}
    return Sounds(
        dimensions=tuple(names),
        values=values[sounds],
        positions=np.array(sounds) + 1,  # not the line, so that empty rows change no key and so no draw
        offsets=offsets_of([sum(not consonants[row] for row in rows) for rows in words]),
        frames=frames,
        frame_of=frame_of,
        spellings=spellings if written else (),
        spelling_of=spelling_of,
        alphabet=Alphabet(vowels),
        labels=np.array([label_of.get(gold[row], -1) for row in sounds]),
        prior_mean=values[sounds].mean(axis=0),
        prior_scatter=values[sounds].var(axis=0) * SCATTER_PER_VARIANCE,
        talkers=_talkers(table, sounds),
    )


def _talkers(table: Table, rows: list[int]) -> Array | None:
    if not table.find(_TALKERS):
        return None
    names, name_of = numbered(_symbols(table, _TALKERS))
    return np.array(list(map(plain_name, names)))[name_of[rows]]


def _spelt_alike(spellings: list[str], heard: Sequence[tuple], account: Account) -> list[str]:
    """Gives one spelling to words with the same sounds that differ only as "Bee", "bee." and "bee" do."""
    words = list(zip(spellings, heard, strict=True))
    variants: dict[tuple[str, tuple], list[str]] = defaultdict(list)
    for spelling, sounds in dict.fromkeys(words):
        variants[plain_name(spelling), sounds].append(spelling)
    chosen = {
        (spelling, sounds): plain if plain in found else found[0]
        for (plain, sounds), found in variants.items()
        for spelling in found
    }
    alike = [chosen[word] for word in words]
    account.changes["Words spelt like their other tokens"] += sum(map(operator.ne, alike, spellings))
    return alike


def numbered(values: Sequence[Frame] | Sequence[str]) -> tuple[tuple, Array]:
    """The distinct values, and the position of each value among them."""
    numbers: dict[object, int] = {}
    positions = np.array([numbers.setdefault(value, len(numbers)) for value in values])
    return tuple(numbers), positions


def _check_no_summary_row(table: Table) -> None:
    """A spreadsheet often ends in a row of totals or means, which is no sound."""
    last = {name: cells[-1] for name, cells in table.columns.items() if cells}
    gold = table.find(GOLD)
    if not gold or last.get(gold):
        last.pop(WORD, None)  # it may be the word "mean"
    if titles := list(filter(_SUMMARY.fullmatch, last.values())):
        raise table.error(len(table.lines) - 1, f'"{titles[0]}" makes it look like a summary of the rows. Remove it.')


def _dimensions(table: Table, chosen: Sequence[str], account: Account) -> list[str]:
    names = list(dict.fromkeys(map(str.lower, chosen))) or measure_columns(table)
    if len(names) > MAX_DIMENSIONS:
        raise InputError(f"{table.path} has {len(names)} dimensions and the limit is {MAX_DIMENSIONS}. Choose fewer.")
    used = {*names, WORD, TOKEN, CONSONANT, table.find(GOLD)}
    note = f"Dimensions: {', '.join(names)}."
    if unused := [name for name in table.columns if name not in used]:
        note += f" Not used: {', '.join(unused)}."
    account.notes.append(note)
    return names


def _measurements(table: Table, name: str) -> Array:
    """A column's values, with NaN for missing ones. Trackers write 0 for a frequency that they could not measure."""
    if name not in table.columns:
        raise InputError(f"dimensions: {table.path} has no column {quoted(name)}. {suggest(name, table.columns)}")
    values = table.numbers(name)
    if len(huge := np.flatnonzero(np.abs(values) > MAX_MEASUREMENT)):
        raise table.error(huge[0], f"column {name} is beyond ±{MAX_MEASUREMENT:g}. Correct it.")
    is_zero = values == 0
    if _FREQUENCY.match(name) and not (values[~is_zero] < LOWEST_HERTZ).any():
        values[is_zero] = np.nan
    return values


def _symbols(table: Table, names: Sequence[str]) -> list[str]:
    """The cells of the first of these columns that the table has, with missing values empty."""
    cells = table.columns[name] if (name := table.find(names)) else [""] * len(table.lines)
    missing = MISSING - {"?"}  # a glottal stop in some alphabets
    return ["" if cell.lower() in missing else cell for cell in cells]


def _word_rows(table: Table, labels: list[tuple[str, str]]) -> list[list[int]]:
    """The rows of each word token. `labels` has each row's consonant and gold vowel.

    A token is a run of rows with one value of `token` and of `word`, in any letter case, from one recording.
    """
    names = [name for name in (TOKEN, WORD) if name in table.columns]
    if not names:
        return [[row] for row in range(len(table.lines))]
    recordings = [name for name in table.columns if _RECORDING.fullmatch(name)]
    keys = list(zip(*(map(str.lower, table.columns[name]) for name in names + recordings), strict=True))
    runs = [list(rows) for _, rows in groupby(range(len(keys)), keys.__getitem__)]
    if unnamed := [rows for rows in runs if not keys[rows[0]][0]]:
        raise table.error(unnamed[0][0], "it belongs to no word. Fill in the word on every row.")
    tokens = runs if TOKEN in names else _split_repeats(table, runs, labels)
    if long := [rows for rows in tokens if len(rows) > MAX_WORD_SOUNDS]:
        word = quoted(table.columns[names[-1]][long[0][0]])
        raise table.error(
            long[0][0], f"{word} runs for {len(long[0])} rows here, and the limit is {MAX_WORD_SOUNDS}. {_ADD_TOKEN}"
        )
    return tokens


def _split_repeats(table: Table, runs: list[list[int]], labels: list[tuple[str, str]]) -> list[list[int]]:
    """Without token numbers, a word said twice in a row looks like one long word. Its shortest run shows its length."""
    words = [table.columns[WORD][rows[0]].lower() for rows in runs]
    lengths: dict[str, int] = {}
    for word, rows in zip(words, runs, strict=True):
        lengths[word] = min(len(rows), lengths.get(word, len(rows)))
    tokens = []
    for word, rows in zip(words, runs, strict=True):
        length, run_labels = lengths[word], [labels[row] for row in rows]
        if run_labels != run_labels[:length] * (len(rows) // length):
            raise table.error(
                rows[0], f"{quoted(word)} runs for {len(rows)} rows here, and {length} elsewhere. {_ADD_TOKEN}"
            )
        if _may_be_repeats(word, run_labels[:length]):
            raise table.error(rows[0], f"these {length} rows may be one {quoted(word)} or several. {_ADD_TOKEN}")
        tokens += [rows[start : start + length] for start in range(0, len(rows), length)]
    return tokens


def _may_be_repeats(word: str, labels: list[tuple[str, str]]) -> bool:
    """Whether rows that are all alike outnumber the vowels of the word's spelling, as three do for "bee"."""
    if len(labels) == 1 or len(set(labels)) > 1:
        return False
    letters = "".join(each for each in unicodedata.normalize("NFD", word) if not unicodedata.combining(each))
    syllable_count = len(re.findall(f"[{IPA_VOWELS}]+", letters))
    _, gold = labels[0]
    # Without gold labels, two rows may be the halves of a diphthong.
    most = syllable_count if gold else 2 * syllable_count
    return 0 < most < len(labels)
