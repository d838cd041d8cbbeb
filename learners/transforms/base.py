"""What the engine asks of a transform."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from learners.contract import Learner


class Transform(Learner):
    """Changes a whole corpus, so that every sample and every learner meets the same change.

    It is a stage with nothing to fit, and its fields are swept as a learner's are.
    """

    version = 0
    takes: ClassVar[type] = object
    item_kind = object
    stochastic = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def transform(self, corpus: Any, rng: np.random.Generator) -> Any:
        """The corpus as it is to be heard. Utterances or words may be left out, but must keep their order.

        `rng` depends on the seed and not on the fields, so the same draws serve each of their values.
        """
        raise NotImplementedError("write a method transform(self, corpus, rng)")

    def _notes(self, before: Any, after: Any) -> list[str]:
        """What the user should know of the change."""
        return []


class Annotation(Transform):
    """Gives the corpus what its file says beside the data, such as talkers. Only then is that part of any key."""

    stochastic = False

    marks: Mapping[str, Any]

    def transform(self, corpus: Any, rng: np.random.Generator) -> Any:
        return replace(corpus, **self.marks)
