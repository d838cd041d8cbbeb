"""Phone strings as UTF-8, with spaces between the phones."""

from functools import lru_cache

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.data.utterances import PHONE_TYPE
from learners.kernels.compiler import kernel


def spelt(strings: Ragged, symbols: tuple[str, ...]) -> Ragged:
    """Returns the bytes of each row."""
    phones, offsets = np.asarray(strings.values), np.array(strings.offsets, np.int64)
    # The strings may be a user's, and a kernel checks no bounds.
    if len(phones) and (phones.dtype.kind not in "iu" or phones.min() < 0 or phones.max() >= len(symbols)):
        raise ValueError(f"phones must be positions in the alphabet, from 0 to {len(symbols) - 1}")
    if offsets[0] < 0 or offsets[-1] > len(phones) or (offsets[1:] < offsets[:-1]).any():
        raise ValueError("the offsets of a Ragged must rise from 0 to the number of its values")
    letters, lengths = _letters_of(symbols)
    text = Ragged(np.empty(len(phones) * letters.shape[1], np.uint8), np.zeros_like(offsets))
    _spell(Ragged(phones.astype(PHONE_TYPE), offsets), letters, lengths, text)
    if text.offsets[-1] >= 2**31:
        raise ValueError("a column of phones must take less than 2 GB")
    return Ragged(text.values[: text.offsets[-1]].copy(), text.offsets)


@lru_cache(maxsize=16)
def _letters_of(symbols: tuple[str, ...]) -> tuple[Array, Array]:
    """Each phone with a space after it, padded to one width, and its length without the padding."""
    spellings = [f"{symbol} ".encode() for symbol in symbols]
    letters = np.array(spellings or [b" "]).view(np.uint8).reshape(len(spellings) or 1, -1)
    return letters, np.array(list(map(len, spellings)), np.int64)


@kernel
def _spell(strings: Ragged, letters: Array, lengths: Array, text: Ragged) -> None:
    """The padding is copied too, and then overwritten, since a loop of one length is quicker."""
    count = 0
    for row in range(len(strings.offsets) - 1):
        for phone in strings.values[strings.offsets[row] : strings.offsets[row + 1]]:
            for letter in range(letters.shape[1]):
                text.values[count + letter] = letters[phone, letter]
            count += lengths[phone]
        count = max(count - 1, text.offsets[row])  # without the last space
        text.offsets[row + 1] = count
