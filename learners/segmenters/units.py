"""The units that a segmenter hears: phones or, in a sample that has them marked, syllables."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from learners.contract import Table
from learners.data.ragged import Array, Ragged, joined, offsets_of, slices
from learners.data.utterances import PHONE_TYPE, Speech, Utterances
from learners.kernels.trie import MAX_SYMBOLS, string_ids
from learners.segmenters.scores import edge_mask


def speech_of(parts: Sequence[Utterances]) -> list[Speech]:
    """The parts share an alphabet. That of syllables has those which occur in them, and each counts as a vowel."""
    if parts[0].syllable_ends is None:
        return [part.speech() for part in parts]
    syllables = [Ragged(part.words.values, _unit_offsets(part)) for part in parts]
    tokens = joined(syllables)
    ids = string_ids(tokens)
    examples = np.full(ids.max() + 1, -1)
    examples[ids] = np.arange(len(ids))
    phones, offsets = tokens.take(examples[examples >= 0])
    letters = np.array(parts[0].alphabet.symbols, object)[phones].tolist()
    symbols = _spellings([letters[start:end] for start, end in pairwise(offsets.tolist())])
    if len(symbols) > MAX_SYMBOLS:
        raise ValueError(f"the sample has more than {MAX_SYMBOLS:,} distinct syllables")
    unit_type = PHONE_TYPE if len(symbols) <= np.iinfo(PHONE_TYPE).max else np.int32
    units = offsets_of(examples >= 0).astype(unit_type)[ids]
    firsts = offsets_of([len(each.lengths) for each in syllables])
    return [
        Speech(
            units[start:end], np.searchsorted(each.offsets, part.phone_offsets), np.ones(len(symbols), bool), symbols
        )
        for part, each, (start, end) in zip(parts, syllables, pairwise(firsts), strict=True)
    ]


def _spellings(syllables: list[list[str]]) -> tuple[str, ...]:
    """Of those that would be spelt alike, such as tʃ i and t ʃ i, all but the one of fewest phones get plus signs."""
    spellings = ["".join(phones) for phones in syllables]
    plainest = {spellings[each]: each for each in np.argsort([-len(phones) for phones in syllables], kind="stable")}
    return tuple(
        spelling if plainest[spelling] == number else "+".join(syllables[number])
        for number, spelling in enumerate(spellings)
    )


class _SpeechWithWords(Speech):
    word_ends: Array


def with_words(speech: Speech, part: Utterances) -> Speech:
    """The speech of a part, for a segmenter that may know its words. A boundary inside a syllable is lost."""
    marked = _SpeechWithWords(*speech)
    marked.word_ends = edge_mask(part)[_unit_offsets(part)[1:]]
    return marked


def word_ends_of(speech: Speech) -> Array:
    """(P,) true at the last unit of each word."""
    if not isinstance(speech, _SpeechWithWords):
        raise ValueError("this segmenter needs word boundaries, and plain speech has none. Call its fit instead")
    return speech.word_ends


def words_of(speech: Speech) -> Ragged:
    return Ragged(speech.phones, np.append(0, np.flatnonzero(word_ends_of(speech)) + 1))


def _unit_offsets(utterances: Utterances) -> Array:
    is_edge = np.ones(utterances.volume + 1, bool)
    if utterances.syllable_ends is not None:
        is_edge[1:] = utterances.syllable_ends
        is_edge[utterances.phone_offsets] = True
    return np.flatnonzero(is_edge)


def checked_word_ends(word_ends: Array, count: int, units: str) -> Array:
    word_ends = np.asarray(word_ends)
    is_binary = word_ends.dtype == bool or np.isin(word_ends, (0, 1)).all()
    if word_ends.shape != (count,) or not is_binary:
        raise ValueError(f"word_ends must be true or false for each of the {count:,} {units}")
    return word_ends.astype(bool)


def cut_at(parts: Sequence[Utterances], word_ends: Array) -> list[Utterances]:
    """The parts with the words that a segmenter found in all their units, once its answer has been checked."""
    in_syllables = parts[0].syllable_ends is not None
    last_phones = [_unit_offsets(part)[1:] - 1 if in_syllables else range(part.volume) for part in parts]
    firsts = offsets_of(list(map(len, last_phones)))
    word_ends = checked_word_ends(word_ends, firsts[-1], "syllables" if in_syllables else "phones")
    found = []
    for part, last, ends in zip(parts, last_phones, np.split(word_ends, firsts[1:-1]), strict=True):
        in_phones = np.zeros(part.volume, bool)
        in_phones[last if in_syllables else slice(None)] = ends
        found.append(part.cut(in_phones))
    return found


def spelt_out(table: Table, column: str, sample: Utterances) -> Table:
    """The table with phones in a column that had places among the sample's units, as their starts and their ends."""
    (starts, ends), offsets = table[column], _unit_offsets(sample)
    return table | {column: slices(sample.words.values, offsets[starts], offsets[ends])}


def check_whole_units(sample: Utterances, found: Utterances) -> None:
    """For a learner that makes its own fit, and so may have overlooked the syllables."""
    if sample.syllable_ends is not None and not np.isin(found.words.offsets, _unit_offsets(sample)).all():
        raise ValueError("the fit cuts inside a syllable. Cut only where sample.syllable_ends is true")
