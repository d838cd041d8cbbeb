"""Draws a trial's sample from the corpus as its transforms have left it."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from learners.contract import Learner
from learners.data.utterances import Utterances
from storage.corpora.generators import Generator
from storage.corpora.population import Population
from storage.corpora.sampling import Sample
from sweeps.engine.worker.measurements import Malformed
from sweeps.models.hearing import transformed
from sweeps.models.own.code import UserCode

KEPT_CORPORA = 8  # a run sends the short trials of one variant and seed in a row


class Change(NamedTuple):
    key: int
    transform: Learner
    code: UserCode | None


_heard: OrderedDict[tuple, Any] = OrderedDict()
_lock = threading.Lock()


def drawn(
    population: Population, sample: Sample, changes: Sequence[Change], seed: int, with_held_out: bool, in_order: bool
) -> Any:
    if isinstance(population.data, Generator):
        data = sample.draw(population.data)
        for change in changes:
            data = transformed(data, change.transform, change.code, seed, sample.shuffle or 0)
        return data
    with _lock:
        heard = _whole(population, changes, seed)
    data = population.part(heard, sample.rows(population, in_order))
    if not data.volume:
        raise Malformed("the transforms leave nothing of this sample. Use larger sizes")
    if with_held_out and population.held_out is not None and isinstance(data, Utterances):
        return replace(data, held_out=population.part(heard, population.held_out))
    return data


def _whole(population: Population, changes: Sequence[Change], seed: int) -> Any:
    """What the first transforms make is kept too, since other variants and seeds may begin with them."""
    if not changes:
        return population.data
    draws = any(type(change.transform).stochastic for change in changes)
    # A user's code is a new object in each run, so an edit to what it reads is never missed.
    key = (population.corpus_key, seed if draws else None, *((change.key, change.code) for change in changes))
    if key not in _heard:
        _heard[key] = transformed(_whole(population, changes[:-1], seed), changes[-1].transform, changes[-1].code, seed)
        if len(_heard) > KEPT_CORPORA:
            _heard.popitem(last=False)
    _heard.move_to_end(key)
    return _heard[key]
