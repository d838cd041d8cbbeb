"""What the two Gibbs samplers share: the prior on categories, and a schedule that mixes.

The paper gives no schedule. Plain Gibbs sampling sticks with far too few categories, so the first tenth of the
passes raises each conditional to a power that grows from 0.3 to 1. The last pass is the one that is scored.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, field_validator

from learners.contract import TRACES, Schema, Table
from learners.convergence import trace_table
from learners.data.ragged import Array
from learners.data.sounds import Sounds
from learners.errors import InputError
from learners.vowels.clusterer import Clusterer
from learners.vowels.gaussians import Gaussians, empty_gaussians

FIRST_HEAT = 0.3
ANNEALED_SHARE = 0.1
FIRST_HEARD = 20_000
NU_MARGIN = 0.001
LARGEST_CONCENTRATION = 1e9


class AnnealedSampler(Clusterer):
    tables: ClassVar[Mapping[str, Schema]] = {**Clusterer.tables, "traces": TRACES}

    alpha_c: float = Field(10.0, gt=0, le=LARGEST_CONCENTRATION, description="α_C: larger favours more categories")
    iterations: int = Field(1_500, ge=1, le=1_000_000, description="Passes; the first tenth are annealed")
    m_0: str | None = Field(None, description='Prior mean, as in "500 1500". Default: the corpus\'s')
    s_0: float | None = Field(None, gt=0, description="Prior scatter, times the identity. Default: the corpus's")
    nu_0: float | None = Field(None, gt=0, description="Prior pseudo-count. Default: dimensions − 1 + 0.001")

    @field_validator("m_0", mode="before")
    @classmethod
    def _read_mean(cls, text: Any) -> str | None:
        if text is None:
            return None
        advice = 'give a number for each dimension within one pair of quotes, as in "500 1500".'
        try:
            numbers = [float(part.rstrip(",")) for part in text.split()]
        except (ValueError, AttributeError):
            raise ValueError(advice) from None
        if not all(map(math.isfinite, numbers)):
            raise ValueError(advice)
        return " ".join(f"{number:.15g}" for number in numbers) or None

    def check(self, corpus: Sounds) -> None:
        count = len(corpus.dimensions)
        if self.m_0 and len(self.m_0.split()) != count:
            names = ", ".join(corpus.dimensions)
            raise InputError(f'm_0 is "{self.m_0}". Give a number for each dimension: {names}.')
        if self.nu_0 is not None and self.nu_0 <= count - 1:
            raise InputError(f"nu_0 must be above {count - 1}, one less than the number of dimensions. Raise it.")

    def standardised(self, sample: Sounds) -> tuple[Array, Gaussians]:
        """Returns the sounds in the units of the prior, and categories to put them in."""
        mean = np.array(self.m_0.split(), float) if self.m_0 else sample.prior_mean
        values = (sample.values - mean) / np.sqrt(self.s_0 or sample.prior_scatter)
        count, dimensions = values.shape
        nu_0 = self.nu_0 or dimensions - 1 + NU_MARGIN
        return np.ascontiguousarray(values), empty_gaussians(count, dimensions, nu_0)

    def anneal(
        self, run_pass: Callable[[Array, float], tuple[float, ...]], count: int, rng: np.random.Generator, *traced: str
    ) -> Table:
        """Gives each pass the tokens to visit and its heat, and returns the traces of what the passes return.

        Heat leaves copies of a category, and they take time in proportion to their size to merge.
        So a large sample is heard only in part until they have.
        """
        everything = np.arange(count)
        heard_first = everything
        if count > FIRST_HEARD:
            heard_first = np.sort(rng.choice(count, FIRST_HEARD, replace=False))
        heats = FIRST_HEAT + (1 - FIRST_HEAT) * np.arange(self.iterations) / (ANNEALED_SHARE * self.iterations)
        heats[-1] = 1
        results = []
        for iteration, heat in enumerate(np.minimum(heats, 1).tolist()):
            heard = heard_first if iteration < self.iterations // 2 else everything
            results.append(run_pass(heard, heat))
        series = np.array(results).T
        return trace_table({name: np.array([values]) for name, values in zip(traced, series, strict=True)})
