"""From a user's lines of text to utterances, whichever way their phones and words are written."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import regex

from learners.errors import InputError
from storage.corpora.corpus import Account, first_few
from storage.corpora.readers.notations.arpabet import ARPABET_VOWELS, arpabet_phone, arpabet_reader, is_arpabet
from storage.corpora.readers.notations.layout import WORD_TAGS, WRITTEN_NOTATIONS, Layout, find_layout, glimpse_of
from storage.corpora.readers.notations.marks import has_ipa_letters
from storage.corpora.readers.notations.phonemic import KLATTESE_VOWELS, phonemic_reader
from storage.corpora.readers.notations.pronouncing import Dictionary
from storage.corpora.readers.notations.spelling import letters_reader
from storage.corpora.readers.notations.syllable_marks import SYLLABLE_TAG
from storage.corpora.readers.transcripts import Chunks, Meaning, Transcript, assemble, with_declared_vowels, with_vowels
from storage.corpora.reading import Reading, Scope

_LETTER_OR_MARK = regex.compile(r"[\p{L}\p{M}]")


def read_lines(
    lines: Sequence[str], reading: Reading, path: Path, folder: Path, account: Account, layout: Layout | None = None
) -> Transcript:
    """Each line is an utterance, or is empty. A format that fixes the layout passes it."""
    glimpse = glimpse_of(lines)
    notation = reading.notation or _evident_notation(glimpse, reading)
    try:
        layout = layout or find_layout(lines, glimpse, notation, reading, account)
        if layout.is_prepared and notation == "spelling":
            raise InputError('format is "prepared", but spelling needs its word boundaries. Leave format out.')
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    chunks = Chunks.of(layout.chunks(lines))
    read_chunk, usual_vowels = _reader(notation, chunks, layout, reading, folder, account)
    transcript = assemble(chunks, read_chunk, str(path), account)

    utterances = with_vowels(transcript.utterances, usual_vowels)
    if reading.vowels:
        if notation == "arpabet":
            reading = replace(reading, vowels=tuple(arpabet_phone(vowel) or vowel for vowel in reading.vowels))
        utterances = with_declared_vowels(utterances, reading, account)
    has_words = reading.segmented
    if has_words is None:
        has_boundaries = utterances.offsets[-1] > len(utterances) or notation in WRITTEN_NOTATIONS
        has_words = bool(has_boundaries) and not layout.is_prepared
    if not has_words:
        account.notes.append("It has no word boundaries, so it can be segmented but not scored.")
    if reading.suffix_mark and Scope.SUFFIXES in account.scopes and not utterances.marked_suffixes:
        account.notes.append(f'No word has the suffix_mark "{reading.suffix_mark}".')
    _note_signs(utterances.alphabet.symbols, glimpse, reading, account)
    return transcript._replace(utterances=replace(utterances, has_words=has_words))


def _evident_notation(glimpse: list[str], reading: Reading) -> str:
    if reading.dictionary:
        return "spelling"
    text = "\n".join(glimpse)
    for mark in filter(None, [*WORD_TAGS, SYLLABLE_TAG, reading.word_separator, reading.suffix_mark, *reading.ignore]):
        text = text.replace(mark, " ")
    return "arpabet" if is_arpabet(text) else "ipa"


def _reader(
    notation: str, chunks: Chunks, layout: Layout, reading: Reading, folder: Path, account: Account
) -> tuple[Callable[[str], Meaning], Sequence[str] | None]:
    """What reads a chunk in this notation, and the notation's own vowels if it has any."""
    account.scopes.add(Scope.OWN_TRANSCRIPTS)
    if notation == "spelling":
        account.scopes.add(Scope.SPELLING)
        dictionary = Dictionary(chunks.distinct, reading, folder, account)
        return dictionary.read, dictionary.vowels
    account.scopes.add(Scope.SUFFIXES)
    if notation == "arpabet":
        return arpabet_reader(reading), tuple(ARPABET_VOWELS)
    account.scopes.add(Scope.OWN_PHONES)
    if notation == "letters":
        return letters_reader(chunks.distinct, reading), None
    vowels = KLATTESE_VOWELS if notation == "klattese" else None
    return phonemic_reader(chunks.distinct, reading, layout.phone_separator, layout.is_enclosed), vowels


def _note_signs(symbols: Sequence[str], glimpse: list[str], reading: Reading, account: Account) -> None:
    """Points out phones that are no letters, where the rest of the text makes them look like marks."""
    signs = [each for each in symbols if not _LETTER_OR_MARK.search(each) and each not in reading.declared_phones]
    has_sentences = 2 * sum(line[-1] in ".?!" for line in glimpse) > len(glimpse)
    if signs and (has_sentences or has_ipa_letters("".join(symbols))):
        account.notes.append(
            f"Read as phones: {first_few(signs, ' ')} (if they are marks, give ignore, suffix_mark or notation)."
        )
