"""Copies of rows. The quick twins of `slices` and `Utterances.take`, for positions that are known to be in range."""

from dataclasses import replace

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.data.utterances import Utterances
from learners.kernels.compiler import kernel


def gathered(values: Array, starts: Array, ends: Array) -> Ragged:
    """Row i is values[starts[i]:ends[i]]."""
    rows = Ragged(np.empty((ends - starts).sum(), values.dtype), np.empty(len(starts) + 1, np.int64))
    _gather(values, starts, ends, rows)
    return rows


def taken(corpus: Utterances, utterances: Array) -> Utterances:
    token_count, phone_count = _totals(corpus.words.offsets, corpus.offsets, utterances)
    words = Ragged(np.empty(phone_count, corpus.words.values.dtype), np.empty(token_count + 1, np.int64))
    marks = np.empty(0, np.int32) if corpus.suffix_lengths is None else corpus.suffix_lengths
    tokens = Ragged(np.empty(token_count, marks.dtype), np.empty(len(utterances) + 1, np.int64))
    _take(corpus.words, Ragged(marks, corpus.offsets), utterances, words, tokens)
    suffix_lengths = None if corpus.suffix_lengths is None else tokens.values
    ends = corpus.syllable_ends
    if ends is not None:
        ends = gathered(ends, *(corpus.words.offsets[corpus.offsets[utterances + side]] for side in (0, 1))).values
    return replace(
        corpus,
        words=words,
        offsets=tokens.offsets,
        positions=corpus.positions[utterances],
        suffix_lengths=suffix_lengths,
        syllable_ends=ends,
    )


@kernel
def _gather(values: Array, starts: Array, ends: Array, rows: Ragged) -> None:
    count = 0
    rows.offsets[0] = 0
    for row in range(len(starts)):
        for position in range(starts[row], ends[row]):
            rows.values[count] = values[position]
            count += 1
        rows.offsets[row + 1] = count


@kernel
def _totals(word_offsets: Array, offsets: Array, utterances: Array) -> tuple[int, int]:
    tokens, phones = 0, 0
    for utterance in utterances:
        tokens += offsets[utterance + 1] - offsets[utterance]
        phones += word_offsets[offsets[utterance + 1]] - word_offsets[offsets[utterance]]
    return tokens, phones


@kernel
def _take(source: Ragged, marks: Ragged, utterances: Array, words: Ragged, tokens: Ragged) -> None:
    """`marks` has the suffix lengths of each utterance, if there are any, and `tokens` gets those that are taken."""
    offsets = marks.offsets
    token_count, phone_count = 0, 0
    words.offsets[0], tokens.offsets[0] = 0, 0
    for row, utterance in enumerate(utterances):
        start = source.offsets[offsets[utterance]]
        for token in range(offsets[utterance], offsets[utterance + 1]):
            if len(marks.values):
                tokens.values[token_count] = marks.values[token]
            token_count += 1
            words.offsets[token_count] = phone_count + source.offsets[token + 1] - start
        tokens.offsets[row + 1] = token_count
        for position in range(start, source.offsets[offsets[utterance + 1]]):
            words.values[phone_count] = source.values[position]
            phone_count += 1
