"""What the engine asks of a learner."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

Schema = Mapping[str, Any]
"""A table's column types: bool, int, float, str, list[int], list[float], Phones or list[Phones]."""

Table = dict[str, Any]
"""Columns of equal length. Lists and phone strings are Ragged; the rest are arrays."""

Fit = dict[str, Table]

TRACES: Schema = {"chain": int, "iteration": int, "metric": str, "value": float}
"""The table "traces", which every sampler shares."""

WEIGHT = "weight"
Weight = Annotated[float, WEIGHT]
"""A cheap parameter. It is no part of a trial: it enters only through Tableaux."""


class Tableaux(NamedTuple):
    """A metric that depends on the weights: the mean MaxEnt probability of the right answer.

    Each tableau lists the rivals of one right answer, each as its violations minus the answer's,
    in the order of the learner's weights. The answer has probability 1 / (1 + Σ exp(−weights · rival)),
    or 0 where the tableau is None.
    """

    tableaux: list[list[tuple[float, ...]] | None]


Metrics = Mapping[str, float | Tableaux | None]


class Cost(NamedTuple):
    seconds: float
    bytes: float


class Learner(BaseModel):
    """A model at one setting. Its fields are its parameters, each with a default and a description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    version: ClassVar[int]  # raise it whenever the output changes
    takes: ClassVar[type]  # the kind of sample
    item_kind: ClassVar[type]
    stochastic: ClassVar[bool] = False
    item_metrics: ClassVar[Mapping[str, str]] = {}  # name: meaning, the main one first
    sample_metrics: ClassVar[Mapping[str, str]] = {}
    tables: ClassVar[Mapping[str, Schema]] = {}  # what a fit consists of; each becomes a view
    front_end: ClassVar[str | None] = None  # the parameter that may name a learner to run first

    def check(self, corpus: Any) -> None:
        """Raises InputError, before any work starts, if the corpus does not suit."""

    def check_items(self, corpus: Any, items: Sequence[Any]) -> None:
        for item in items:
            item.read(corpus.alphabet)

    def cost(self, volume: float) -> Cost:
        """CPU time and disk for a sample of this volume, as measured on one machine."""
        return Cost(1e-6 * volume, volume)

    def fit(self, sample: Any, rng: np.random.Generator) -> Fit:
        """A pure function of the parameters, the sample and the generator."""
        raise NotImplementedError

    def measure(self, sample: Any, fit: Fit) -> Metrics:
        """The metrics of the whole sample. This and what follows may run on a stored fit."""
        return {}

    def measure_items(self, sample: Any, fit: Fit, items: Sequence[Any]) -> list[Metrics]:
        return [{} for _ in items]

    def apply(self, sample: Any, fit: Fit) -> Any:
        """For a front end: the sample as the next learner sees it."""
        raise NotImplementedError

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").partition("\n")[0]

    @classmethod
    def weight_names(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if WEIGHT in field.metadata]
