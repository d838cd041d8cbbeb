"""Applies one transform to a corpus, on a worker or before any work starts."""

from copy import deepcopy
from typing import Any

import numpy as np

from learners.contract import Learner
from learners.data.checks import checked
from learners.errors import InputError
from learners.transforms.base import Transform
from storage.keys import key_of
from sweeps.models.own.code import UserCode


def transformed(data: Any, transform: Learner, code: UserCode | None, *seed: int) -> Any:
    """`code` is that of a user's transform, which gets a copy to change and has its result checked."""
    assert isinstance(transform, Transform)
    kind = type(transform)
    if not issubclass(type(data), kind.takes):
        raise InputError(f"{kind.name} takes {kind.takes.__name__}, and this corpus has {type(data).__name__}.")
    rng = np.random.default_rng(key_of(kind.name, seed if kind.stochastic else None))
    if code is None:
        return kind.transform(transform, data, rng)
    with code.running():
        result = kind.transform(transform, deepcopy(data), rng)
    try:
        if not isinstance(result, type(data)):
            raise ValueError(f"it is {type(result).__name__}, and not {type(data).__name__}")
        result = checked(result)
        if (np.diff(result.positions) <= 0).any() or not np.isin(result.positions, data.positions).all():
            raise ValueError("it may leave out parts of the corpus, but not repeat or reorder them")
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{kind.name} returns a corpus that cannot be used: {error}. Correct it there.") from error
    return result
