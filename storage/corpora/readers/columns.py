"""What the columns of a user's table are for, as their names and cells show."""

import re

from learners.errors import InputError
from storage.corpora.corpus import first_few
from storage.corpora.reading import Reading
from storage.user_tables import Table

UTTERANCES = ("utterance", "utterances")
WORD, TOKEN, CONSONANT = "word", "token", "consonant"
GOLD = ("vowel", "label", "gold", "category")
SOUND_COLUMNS = (WORD, TOKEN, CONSONANT, *GOLD)
ROLES = ("speaker_role", "role")
SPEAKERS = ("speaker_code", "speaker", "talker", "participant", "who")
AGES = ("target_child_age", "months", "age_months", "age_in_months", "child_age_months")
CHILDREN = ("child", "child_name", "target_child_name", "target_child", "child_id", "target_child_id")
STUDIES = ("corpus_name", "corpus")

# Names that speech goes by. They may be spelling or phones, so they show that a table has text, and no more.
_TEXTS = ("gloss", "text", "transcript", "transcription", "sentence", "speech", "ipa", "phones", "phonemes")
_NAMES_OF_NO_SPEECH = (
    *("speaker", "speaker_code", "speaker_role", "talker", "participant"),
    *("gloss", "text", "sentence", "transcript", "transcription", "vowel", "f1", "f2"),
)
_FORMANT = re.compile(r"(?<![a-z])(?:f[1-5](?!\d)|formant)")
_ACOUSTIC = re.compile(r"(?<![a-z])(?:f[0-5](?!\d)|formant|dur|vot|voice|rise|pitch|intensity|hz|bark|mel|erb|mfcc)")
_BOOKKEEPING = re.compile(
    r"(?:id|index|idx|row|line|obs|unnamed|n|no|nr|num|number|count|order|"
    r"talker|speaker|subject|subj|participant|child|sex|gender|group|age|months?|years?|date|"
    r"trial|item|stimulus|repetition|rep|take|block|session|condition|list|file|filename|interval|frame|"
    r"t|tmin|tmax|xmin|xmax|time|timestamp|start|begin|beg|end|stop|onset|offset){1,3}"
)
_GLIMPSE_ROWS = 1_000
_EVIDENCE_ROWS = 4


def header_names(reading: Reading) -> list[str]:
    """The names that mark a row as a header."""
    return _declared(reading) or [*UTTERANCES, *SOUND_COLUMNS, *_TEXTS, "f1", "f2"]


def names_of_no_speech(reading: Reading) -> list[str]:
    """The names in a header that speech is unlikely to have, and that so mark a text file as a table."""
    return [*_declared(reading), *UTTERANCES, *_NAMES_OF_NO_SPEECH]


def _declared(reading: Reading) -> list[str]:
    return [name.lower() for name in (reading.column, *reading.dimensions) if name]


def utterance_column(table: Table, reading: Reading) -> str | None:
    """The column of utterances, or None for a table of measurements. Where that would be a guess, it is refused."""
    if reading.column or reading.dimensions:
        return reading.column
    has_formants = any(_FORMANT.search(name) and table.is_numeric(name) for name in table.columns)
    if named := table.find(UTTERANCES):
        if not has_formants:
            return named
    elif measure_columns(table):
        if has_formants or not _may_have_speech(table):
            return None
    elif only := _only_text(table):
        return only
    raise InputError(
        f"It is not clear what to read from {table.path}. Name the utterances with the key column, "
        f"or the measurements with dimensions. Its columns are: {first_few(table.columns)}."
    )


def measure_columns(table: Table) -> list[str]:
    """The numeric columns, other than those that number or time the rows."""
    return [
        name
        for name in table.columns
        if name not in SOUND_COLUMNS
        and not _is_bookkeeping(name)
        and table.is_numeric(name)
        and not _numbers_the_rows(table, name)
    ]


def _may_have_speech(table: Table) -> bool:
    """Whether a column looks like utterances, in a table that has no labels of single sounds."""
    if any(not _has_sentences(table, name) for name in GOLD if name in table.columns):
        return False
    return any(name in _TEXTS or (_has_sentences(table, name) and not table.is_numeric(name)) for name in table.columns)


def _only_text(table: Table) -> str | None:
    """The column of utterances, in a table that has no other text and no measurement."""
    if len(table.columns) == 1:
        # Without row names or a known name, the first row may as well be the first utterance.
        (name,) = table.columns
        is_only = (table.has_row_names or name in _TEXTS) and not table.is_numeric(name)
        return name if is_only else None
    texts = [name for name in table.columns if name not in SPEAKERS + ROLES and _is_text(table, name)]
    # A gloss is spelling, which needs a notation too.
    if len(texts) == 1 and texts[0] != "gloss" and not table.find(SOUND_COLUMNS):
        return texts[0]
    return None


def _is_text(table: Table, name: str) -> bool:
    if not any(table.columns[name]) or table.is_numeric(name):
        return False
    return name in _TEXTS or _has_sentences(table, name) or not _is_bookkeeping(name)


def _has_sentences(table: Table, name: str) -> bool:
    cells = table.columns[name][:_GLIMPSE_ROWS]
    return 2 * sum(" " in cell for cell in cells) > len(cells)


def _is_bookkeeping(name: str) -> bool:
    words = re.findall(r"[^\W\d_]+", name)
    if not words or words[-1] in ("id", "index", "number"):
        return True
    return not _ACOUSTIC.search(name) and any(map(_BOOKKEEPING.fullmatch, words))


def _numbers_the_rows(table: Table, name: str) -> bool:
    cells = table.columns[name]
    if _ACOUSTIC.search(name) or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    # R calls row numbers X, then X.1, and they stay with their rows through sorting and subsetting.
    if re.fullmatch(r"x(?:\.?\d+)?", name) and table.find(["y", "x2"]) is None and len(set(cells)) == len(cells):
        return any(other != name and table.is_numeric(other) for other in table.columns)
    first = int(cells[0]) if cells else 0
    counts_up = all(int(cell) == number for number, cell in enumerate(cells, first))
    return first <= 1 and len(cells) >= _EVIDENCE_ROWS and counts_up
