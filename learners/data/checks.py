"""Checks the samples and corpora that a user's code returns, since kernels check no bounds."""

from dataclasses import replace
from typing import Any

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.data.sounds import MAX_DIMENSIONS, VOWEL_SLOT, Sounds
from learners.data.utterances import MAX_ALPHABET, PHONE_TYPE, Utterances


def checked(data: Any) -> Any:
    """The same data in the types that kernels take. What is neither Utterances nor Sounds passes unchecked."""
    if isinstance(data, Utterances):
        return _checked_utterances(data)
    return _checked_sounds(data) if isinstance(data, Sounds) else data


def _checked_utterances(data: Utterances) -> Utterances:
    if len(data.alphabet.symbols) > MAX_ALPHABET:
        raise ValueError(f"the alphabet has more than {MAX_ALPHABET:,} phones")
    phones = _within("phones", data.words.values, 0, len(data.alphabet.symbols) - 1).astype(PHONE_TYPE)
    words = Ragged(phones, _offsets("words", data.words.offsets, len(phones), least=1))
    offsets = _offsets("utterances", data.offsets, len(words.lengths), least=1)
    positions = _within("positions", data.positions, 0, np.inf, len(offsets) - 1)
    marks, ends = data.suffix_lengths, data.syllable_ends
    if marks is not None:
        marks = _within("suffix_lengths", marks, 0, words.lengths, len(words.lengths)).astype(np.int32)
    if ends is not None:
        ends = _within("syllable_ends", ends, 0, 1, len(phones)).astype(bool)
    return replace(data, words=words, offsets=offsets, positions=positions, suffix_lengths=marks, syllable_ends=ends)


def _checked_sounds(data: Sounds) -> Sounds:
    values, width = np.ascontiguousarray(data.values, float), len(data.dimensions)
    if values.shape[1:] != (width,) or not 0 < width <= MAX_DIMENSIONS or not np.isfinite(values).all():
        raise ValueError(f"values needs a row for each sound, with a finite number for each of the {width} dimensions")
    mean, scatter = np.asarray(data.prior_mean, float), np.asarray(data.prior_scatter, float)
    if not mean.shape == scatter.shape == (width,) or not np.isfinite([mean, scatter]).all() or scatter.min() <= 0:
        raise ValueError("prior_mean and prior_scatter need a number for each dimension, and the scatter one above 0")
    offsets = _offsets("words", data.offsets, len(values), least=0)
    frame_of = _within("frame_of", data.frame_of, 0, len(data.frames) - 1, len(offsets) - 1)
    slots = np.array([frame.count(VOWEL_SLOT) for frame in data.frames])
    if (slots[frame_of] != np.diff(offsets)).any():
        raise ValueError("each word must have as many sounds as its frame has vowel slots")
    return replace(
        data,
        values=values,
        offsets=offsets,
        frame_of=frame_of,
        positions=_within("positions", data.positions, 0, np.inf, len(values)),
        labels=_within("labels", data.labels, -1, len(data.alphabet.symbols) - 1, len(values)),
        prior_mean=mean,
        prior_scatter=scatter,
    )


def _within(name: str, given: Any, least: int, most: Any, count: int | None = None) -> Array:
    numbers = np.asarray(given)
    if numbers.ndim != 1 or count not in (None, len(numbers)) or (numbers.dtype.kind not in "biu" and len(numbers)):
        raise ValueError(f"{name} must be a list of {'' if count is None else f'{count:,} '}whole numbers")
    if ((numbers < least) | (numbers > most)).any():
        raise ValueError(f"{name} has a number that is out of range")
    return numbers.astype(np.int64)


def _offsets(name: str, given: Any, total: int, least: int) -> Array:
    offsets = _within(f"the offsets of the {name}", given, 0, total)
    if len(offsets) < 2:
        raise ValueError(f"there are no {name} left")
    if offsets[0] != 0 or offsets[-1] != total or (np.diff(offsets) < least).any():
        raise ValueError(f"the offsets of the {name} must rise from 0 to {total:,}, and none of them may be empty")
    return offsets
