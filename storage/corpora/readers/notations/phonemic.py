"""Words written in phones: the IPA, Klattese, or any other alphabet of single characters."""

from collections.abc import Callable, Iterable

from storage.corpora.readers.notations.marks import UNINTELLIGIBLE, UNTRANSCRIBED, Marks
from storage.corpora.readers.notations.syllable_marks import with_syllables
from storage.corpora.readers.transcripts import Meaning, Notation
from storage.corpora.reading import Reading

# With the schwas X and |, and the syllabic consonants L, M and N (Vitevitch & Luce 2004).
KLATTESE_VOWELS = "iIeE@acoUu^xRWYOX|LMN"


def phonemic_reader(
    chunks: Iterable[str], reading: Reading, phone_separator: str | None, is_enclosed: bool = False
) -> Callable[[str], Meaning]:
    """Reads any of these chunks. It needs them all first, to tell marks from phones."""

    def spaced(chunk: str) -> str:
        return chunk.replace(phone_separator, " ") if phone_separator else chunk

    marks = Marks(map(spaced, chunks), reading, bool(phone_separator), is_enclosed)
    notation = Notation(reading.phones, reading.vowels, reading.suffix_mark, marks.modifiers)
    read_word = notation.word_reader(str.split if phone_separator else None)

    def read(chunk: str) -> Meaning:
        text, changes = marks.dropped_from(spaced(chunk))
        if marks.is_ipa and not UNTRANSCRIBED.isdisjoint(text.split()):
            return Meaning(skip_reason=UNINTELLIGIBLE)
        if not text.strip():
            return Meaning(changes=changes)
        return Meaning([with_syllables(read_word(text), chunk, marks.has_syllable_dots)], changes)

    return read
