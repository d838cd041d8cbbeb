"""Maximum-marginal decoding: each utterance gets its most frequent segmentation among the samples."""

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, kernel
from learners.kernels.streams import scramble


def most_frequent(samples: Array, offsets: Array) -> Array:
    """samples (S, ⌈P/8⌉): word ends as np.packbits gives them. A tie goes to the earliest sample."""
    word_ends = np.zeros(offsets[-1], bool)
    _decode(samples, offsets, np.empty(len(samples), np.uint64), np.empty((2, len(samples)), np.int64), word_ends)
    return word_ends


@inlined
def _ends_word(sample: Array, position: int) -> int:
    return (sample[position >> 3] >> (7 - (position & 7))) & 1


@kernel
def _decode(samples: Array, offsets: Array, hashes: Array, tallies: Array, word_ends: Array) -> None:
    examples, counts = tallies[0], tallies[1]
    for utterance in range(len(offsets) - 1):
        positions, kinds = range(offsets[utterance], offsets[utterance + 1]), 0
        for number in range(len(samples)):
            digest = np.uint64(0)
            for position in positions:
                if _ends_word(samples[number], position):
                    digest = scramble(digest + np.uint64(position + 1))
            kind = 0
            while kind < kinds and hashes[kind] != digest:
                kind += 1
            if kind == kinds:
                hashes[kind], examples[kind], counts[kind] = digest, number, 0
                kinds += 1
            counts[kind] += 1
        best = 0
        for kind in range(kinds):
            best = kind if counts[kind] > counts[best] else best
        for position in positions:
            word_ends[position] = _ends_word(samples[examples[best]], position)
