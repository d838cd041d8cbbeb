"""Misheard phones and word boundaries (Breiss et al. 2025, section 12.2)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged, offsets_of
from learners.data.utterances import PHONE_TYPE, Alphabet, Utterances, is_vowel_letter, with_plain_g
from learners.errors import InputError
from learners.kernels.compiler import kernel
from learners.kernels.streams import Stream, scramble, share_of, stream_from
from learners.transforms.base import Transform
from learners.transforms.chances import phone_state, utterance_state

Confusion = tuple[str, str, float]
"""A phone, what it is heard as, and a weight."""


class _Options(NamedTuple):
    """What each phone may be heard as: a stretch of a line on which every option takes its weight, less a gap."""

    heard: Array  # (options,)
    line: Array  # (options + 1,) where each option starts
    first: Array  # (A,) of the options of each phone
    end: Array
    gap: Array  # (A,) the option that a phone skips, or the number of options


class PhoneNoise(Transform):
    """Hears a phone as another of its kind, by frequency, or as a table of confusions says."""

    version = 1
    takes = Utterances

    rate: float
    confusions: tuple[Confusion, ...] = ()

    def transform(self, corpus: Utterances, rng: np.random.Generator) -> Utterances:
        phones, alphabet = corpus.words.values, corpus.alphabet
        counts, misheard = np.zeros(len(alphabet.symbols), np.int64), np.empty(len(phones), np.int64)
        draws = np.empty(len(misheard), np.uint64)
        offsets, stream = corpus.phone_offsets, stream_from(rng)
        count = _choose(phones, offsets, corpus.positions, self.rate, stream, counts, misheard, draws)
        if self.confusions:
            alphabet, options = _as_listed(alphabet, self.confusions)
        else:
            options = _by_frequency(alphabet, counts)
        heard = phones.copy()
        _replace(heard, misheard[:count], draws, options)
        return replace(corpus, alphabet=alphabet, words=Ragged(heard, corpus.words.offsets))

    def _notes(self, before: Utterances, after: Utterances) -> list[str]:
        if new := before.alphabet.lacking(after.alphabet):
            return [f"The confusions bring in the phones: {' '.join(new)}"]
        if not self.confusions and before.alphabet.vowels is None:
            return ["No vowels are declared, so noise may turn any phone into any other."]
        return []


def _by_frequency(alphabet: Alphabet, counts: Array) -> _Options:
    is_vowel = alphabet.is_vowel
    heard, consonant_count = np.argsort(is_vowel, kind="stable"), np.count_nonzero(~is_vowel)
    first, end = np.where(is_vowel, consonant_count, 0), np.where(is_vowel, len(heard), consonant_count)
    return _Options(heard.astype(PHONE_TYPE), np.append(0.0, counts[heard].cumsum()), first, end, np.argsort(heard))


def _as_listed(alphabet: Alphabet, confusions: tuple[Confusion, ...]) -> tuple[Alphabet, _Options]:
    codes = alphabet.codes()
    if unknown := dict.fromkeys(phone for phone, _, _ in confusions if with_plain_g(phone) not in codes):
        raise InputError(
            f"the confusions have phones that the corpus lacks: {' '.join(list(unknown)[:10])}. "
            f"Remove their rows, or spell them with the corpus's phones: {' '.join(alphabet.symbols)}"
        )
    alphabet = alphabet.extended(
        {heard: is_vowel_letter(heard, phone in (alphabet.vowels or ())) for phone, heard, _ in confusions}
    )
    codes = alphabet.codes()
    rows = sorted(
        (codes[with_plain_g(phone)], codes[with_plain_g(heard)], weight) for phone, heard, weight in confusions
    )
    phones, heard, weights = map(np.array, zip(*rows, strict=True))
    shares = weights / np.bincount(phones, weights)[phones]
    offsets = offsets_of(np.bincount(phones, minlength=len(codes)))
    line, no_gaps = np.append(0.0, shares.cumsum()), np.full(len(codes), len(rows))
    return alphabet, _Options(heard.astype(PHONE_TYPE), line, offsets[:-1], offsets[1:], no_gaps)


@kernel
def _choose(
    phones: Array,
    offsets: Array,
    positions: Array,
    rate: float,
    stream: Stream,
    counts: Array,
    misheard: Array,
    draws: Array,
) -> int:
    """Counts every phone, and lists those that are misheard. Returns how many are."""
    count = 0
    for utterance, position in enumerate(positions):
        state, start = utterance_state(stream, position), offsets[utterance]
        for place in range(offsets[utterance + 1] - start):
            counts[phones[start + place]] += 1
            bits = phone_state(state, place)
            if share_of(bits) < rate:
                misheard[count], draws[count] = start + place, bits
                count += 1
    return count


@kernel
def _replace(phones: Array, misheard: Array, draws: Array, options: _Options) -> None:
    line = options.line
    for number, position in enumerate(misheard):
        phone = phones[position]
        first, end, gap = options.first[phone], options.end[phone], options.gap[phone]
        skipped = line[gap + 1] - line[gap] if gap < end else 0.0
        length = line[end] - line[first] - skipped
        if length > 0:
            point = line[first] + share_of(scramble(draws[number])) * length
            point += skipped if point >= line[gap] else 0.0
            width = end - first
            while width > 1:  # a binary search with no branch to mispredict
                half = width >> 1
                first, width = first + half * (line[first + half] <= point), width - half
            phones[position] = options.heard[first]


class BoundaryNoise(Transform):
    """Misses word boundaries, and adds false ones at the rate that keeps the expected number of words."""

    version = 1
    takes = Utterances

    rate: float

    def transform(self, corpus: Utterances, rng: np.random.Generator) -> Utterances:
        word_count = int(corpus.offsets[-1])
        boundaries, inner_gaps = word_count - len(corpus), corpus.volume - word_count
        if not corpus.has_words or not boundaries:
            raise InputError("there are no word boundaries to miss. Leave out boundary_noise.")
        if self.rate * boundaries > inner_gaps:
            raise InputError(
                "the words are too short to take as many false boundaries as are missed. "
                f"Keep boundary_noise below {inner_gaps / boundaries:.3g}."
            )
        words, offsets = np.empty(corpus.volume + 2, np.int64), np.empty_like(corpus.offsets)
        is_end = np.zeros(corpus.volume + 1, np.uint8)
        is_end[corpus.words.offsets] = 1
        rates = np.array([self.rate * boundaries / max(inner_gaps, 1), self.rate])
        _cut(corpus.phone_offsets, corpus.positions, is_end, rates, stream_from(rng), words, offsets)
        heard = Ragged(corpus.words.values, words[: offsets[-1] + 1].copy())
        return replace(corpus, words=heard, offsets=offsets, suffix_lengths=None)


@kernel
def _cut(
    offsets: Array, positions: Array, is_end: Array, rates: Array, stream: Stream, words: Array, utterances: Array
) -> None:
    """`rates` has the chance of a change inside a word, and at its end."""
    count = 0
    words[0] = utterances[0] = 0
    for utterance, position in enumerate(positions):
        state, start = utterance_state(stream, position), offsets[utterance]
        for place in range(offsets[utterance + 1] - start - 1):
            ends_word = is_end[start + place + 1]
            words[count + 1] = start + place + 1
            count += (share_of(phone_state(state, place)) < rates[ends_word]) != (ends_word == 1)
        count += 1
        words[count], utterances[utterance + 1] = offsets[utterance + 1], count
