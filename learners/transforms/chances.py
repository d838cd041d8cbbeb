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


def chances(corpus: Utterances, rng: np.random.Generator, phones: Array) -> Array:
    """Returns a number in [0, 1) for each of these phones, which come in order."""
    numbers = np.empty(len(phones))
    _fill(corpus.phone_offsets, corpus.positions, stream_from(rng), phones, numbers)
    return numbers


@kernel
def _fill(offsets: Array, positions: Array, stream: Stream, phones: Array, numbers: Array) -> None:
    utterance = 0
    for number, phone in enumerate(phones):
        while offsets[utterance + 1] <= phone:
            utterance += 1
        state = utterance_state(stream, positions[utterance])
        numbers[number] = share_of(phone_state(state, phone - offsets[utterance]))
