"""A random number for each phone of a corpus, whatever the rate that it is compared with.

So what changes at a low rate also changes at every higher one. A number depends on the place of the phone's
utterance and on its place there, so leaving out or rewriting other utterances does not move it.
"""

import numpy as np

from learners.data.ragged import Array
from learners.data.utterances import Utterances
from learners.kernels.compiler import inlined, kernel
from learners.kernels.streams import GOLDEN_STEP, Stream, scramble, share_of, stream_from


@inlined
def utterance_state(stream: Stream, position: int) -> np.uint64:
    return scramble(stream[0] + np.uint64(position) * GOLDEN_STEP)


@inlined
def phone_state(utterance: np.uint64, place: int) -> np.uint64:
    return scramble(utterance + np.uint64(place + 1) * GOLDEN_STEP)


def chances(corpus: Utterances, rng: np.random.Generator) -> Array:
    """Returns (P,) numbers in [0, 1)."""
    numbers = np.empty(corpus.volume)
    _fill(corpus.phone_offsets, corpus.positions, stream_from(rng), numbers)
    return numbers


@kernel
def _fill(offsets: Array, positions: Array, stream: Stream, numbers: Array) -> None:
    for utterance, position in enumerate(positions):
        state, start = utterance_state(stream, position), offsets[utterance]
        for place in range(offsets[utterance + 1] - start):
            numbers[start + place] = share_of(phone_state(state, place))
