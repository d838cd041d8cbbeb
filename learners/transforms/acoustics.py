"""Other scales for measurements, and their normalisation by talker."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from learners.data.ragged import Array
from learners.data.sounds import LOWEST_HERTZ, Sounds
from learners.errors import InputError
from learners.transforms.base import Transform

_FREQUENCY = re.compile(r"(?<![a-z])(?:f[0-5](?!\d)|formant|freq|pitch|hz|hertz)")
_DURATION = re.compile(r"(?<![a-z])(?:dur|time|ms(?![a-z]))")
_LOWEST_DRAW = -700  # where the mel scale ends. A generated formant is Gaussian, and may fall a little below 0

Curve = Callable[[Array], Array]
_SCALES: dict[str, tuple[Curve, Curve]] = {
    "log": (np.log, lambda x: 1 / x),
    "bark": (lambda hertz: 26.81 * hertz / (1960 + hertz) - 0.53, lambda hertz: 26.81 * 1960 / (1960 + hertz) ** 2),
    "mel": (lambda hertz: 2595 * np.log10(1 + hertz / 700), lambda hertz: 2595 / np.log(10) / (700 + hertz)),
}
"""Each with its slope. The Bark formula is Traunmüller's."""


def are_frequencies(sounds: Sounds) -> Array:
    """Returns (dimensions,) truth values, from their names."""
    return np.array([bool(_FREQUENCY.search(name)) and not _DURATION.search(name) for name in sounds.dimensions])


class Scale(Transform):
    """Takes the logarithm of every dimension, or puts the frequencies on an auditory scale."""

    version = 1
    takes = Sounds
    stochastic = False

    scale: str

    def transform(self, corpus: Sounds, rng: np.random.Generator) -> Sounds:
        axes = self._axes(corpus)
        for name, column in zip(np.array(corpus.dimensions)[axes], corpus.values[:, axes].T, strict=True):
            if column.min() <= (0 if self.scale == "log" else _LOWEST_DRAW):
                raise InputError(f"{name} goes down to {column.min():g}, and a {self.scale} scale starts above 0.")
            if self.scale != "log" and column.max() < LOWEST_HERTZ:
                raise InputError(f"{name} is at most {column.max():g}, and the {self.scale} scale needs hertz.")
        curve, slope = _SCALES[self.scale]
        values, mean, scatter = corpus.values.copy(), corpus.prior_mean.copy(), corpus.prior_scatter.copy()
        # The prior moves with the data, so that only the scale changes.
        scatter[axes] *= slope(mean[axes]) ** 2
        values[:, axes], mean[axes] = curve(values[:, axes]), curve(mean[axes])
        return replace(corpus, values=values, prior_mean=mean, prior_scatter=scatter)

    def _axes(self, corpus: Sounds) -> Array:
        axes = are_frequencies(corpus) | (self.scale == "log")
        if not axes.any():
            raise InputError(f"the {self.scale} scale is for frequencies. Give their columns names such as f1.")
        return axes

    def _notes(self, before: Sounds, after: Sounds) -> list[str]:
        others = np.array(before.dimensions)[~self._axes(before)]
        return (
            [f"No frequencies, and so not put on the {self.scale} scale: {', '.join(others)}."] if len(others) else []
        )


class Normalisation(Transform):
    """Subtracts each talker's mean: Nearey's method on a log scale. Lobanov's also divides by the talker's spread."""

    version = 1
    takes = Sounds
    stochastic = False

    method: str

    def transform(self, corpus: Sounds, rng: np.random.Generator) -> Sounds:
        if corpus.talkers is None:
            raise InputError("normalize needs each sound's talker. Give a table with a column named talker.")
        names, talker_of, counts = np.unique(corpus.talkers, return_inverse=True, return_counts=True)
        if names[0] == "":
            row = corpus.positions[(talker_of == 0).argmax()]
            raise InputError(f"row {row} below the header has no talker, which normalize needs. Fill it in.")
        if counts.min() < 2:
            raise InputError(f'talker "{names[counts.argmin()]}" has one sound, and normalize needs more. Remove it.')

        def by_talker(values: Array) -> Array:
            return np.stack([np.bincount(talker_of, column) for column in values.T], axis=1)

        means = by_talker(corpus.values) / counts[:, None]
        if self.method == "nearey-shared":
            shared = are_frequencies(corpus) & ["f0" not in name and "pitch" not in name for name in corpus.dimensions]
            if not shared.any():
                raise InputError("nearey-shared is for formants. Give their columns names such as f1.")
            means[:, shared] = means[:, shared].mean(axis=1, keepdims=True)
        values = corpus.values - means[talker_of]
        if self.method == "lobanov":
            spreads = np.sqrt(by_talker(values**2) / (counts[:, None] - 1))
            if len(flat := np.argwhere(spreads <= 1e-12 * np.abs(means))):
                talker, axis = flat[0]
                raise InputError(
                    f'talker "{names[talker]}" has one value of {corpus.dimensions[axis]} throughout, and lobanov '
                    "divides by its spread. Leave out that dimension or talker."
                )
            values /= spreads[talker_of]
        return corpus.with_values(values)
