"""Maximum-marginal decoding: each utterance gets its most frequent segmentation among the samples."""

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, kernel
from learners.kernels.streams import scramble


def most_frequent(samples: Array, offsets: Array) -> Array:
    """Returns the word ends of each utterance's most frequent segmentation. A tie goes to the earliest sample.

    `samples` (S, ⌈P/8⌉) holds word ends as np.packbits gives them.
    """
    word_ends = np.zeros(offsets[-1], bool)
    hashes = np.empty(len(samples), np.uint64)
    examples, counts = np.empty((2, len(samples)), np.int64)
    _decode(samples, offsets, hashes, examples, counts, word_ends)
    return word_ends


@inlined
def _ends_word(sample: Array, position: int) -> int:
    return (sample[position >> 3] >> (7 - (position & 7))) & 1


@kernel
def _decode(samples: Array, offsets: Array, hashes: Array, examples: Array, counts: Array, word_ends: Array) -> None:
    """Tallies the kinds of segmentation of each utterance, each with a hash, an example and a count."""
    for utterance in range(len(offsets) - 1):
        positions = range(offsets[utterance], offsets[utterance + 1])
        kind_count = 0
        for number in range(len(samples)):
            digest = np.uint64(0)
            for position in positions:
                if _ends_word(samples[number], position):
                    digest = scramble(digest + np.uint64(position + 1))
            kind = 0
            while kind < kind_count and hashes[kind] != digest:
                kind += 1
            if kind == kind_count:
                hashes[kind] = digest
                examples[kind] = number
                counts[kind] = 0
                kind_count += 1
            counts[kind] += 1
        best = 0
        for kind in range(kind_count):
            if counts[kind] > counts[best]:
                best = kind
        for position in positions:
            word_ends[position] = _ends_word(samples[examples[best]], position)
