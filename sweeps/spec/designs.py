"""Saltelli's design: a Sobol sample of the ranges, laid out for variance-based sensitivity indices."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from learners.data.ragged import Array
from learners.errors import InputError
from sweeps.spec.axes import Range
from sweeps.validation import MAX_SETTINGS, Section


class Design(Section):
    sobol: int = Field(ge=2, le=MAX_SETTINGS)
    seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _check_balance(self) -> Self:
        if self.sobol & (self.sobol - 1):
            raise InputError(f"sobol must be a power of 2, such as {1 << self.sobol.bit_length()}.")
        return self

    def row_count(self, ranges: int) -> int:
        return self.sobol * (ranges + 2 if ranges > 1 else 2)

    def matrix(self, ranges: Sequence[Range]) -> Array:
        """Returns (rows, ranges): the blocks A and B, then for each range A with that column from B."""
        from scipy.stats import qmc

        shares = qmc.Sobol(2 * len(ranges), bits=52, seed=self.seed).random(self.sobol)
        a, b = shares[:, : len(ranges)], shares[:, len(ranges) :]
        mixed = [np.where(np.arange(len(ranges)) == column, b, a) for column in range(len(ranges))]
        rows = np.concatenate([a, b, *mixed])[: self.row_count(len(ranges))]
        return np.stack([each.at(column) for each, column in zip(ranges, rows.T, strict=True)], axis=1)
