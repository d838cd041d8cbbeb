"""What a worker does with a trial: draw the sample, fit, measure, and return rows."""

import json
import socket
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from learners.contract import Fit, Learner
from learners.data.items import Item
from learners.kernels.time_limit import time_limit
from learners.registry import LEARNERS
from storage.corpora.sampling import Sample
from storage.store.fits import FitTable
from storage.store.schemas import MEASUREMENTS, OUTCOMES, WHOLE_SAMPLE
from sweeps.engine.worker.measurements import Malformed, measurement_rows
from sweeps.engine.worker.software import versions_json
from sweeps.models.own.code import UserCode, describe_error
from sweeps.models.own.packing import Packed
from sweeps.plan.identity import inputs_of

Row = dict[str, Any]
Tables = dict[str, pa.Table]
PASSING_ERRORS = (OSError, MemoryError, ImportError)  # of the machine, and not of the learner


class Shared(NamedTuple):
    """What is sent to each node once."""

    sweep: str
    sweep_key: str
    corpora: Mapping[int, Any]
    items: Mapping[int, Item]
    codes: Mapping[str, UserCode | Packed]  # of the user's own learners, by name
    enforces_timeouts: bool


class Recipe(NamedTuple):
    """A stage as plain values, since a user's class exists on a worker only once its code has been loaded there."""

    learner: str
    values: dict[str, Any]
    timeout: float | None


class Unit(NamedTuple):
    key: int
    origin: int
    stream: int
    sample: Sample
    recipes: tuple[Recipe, ...]  # front ends first
    expected_seconds: float
    items: list[int]  # still to measure; WHOLE_SAMPLE among them if it is still to fit
    stored_fit: Tables | None = None
    front_end_fits: Sequence[Tables] = ()


def run_units(shared: Shared, units: Iterable[Unit]) -> Tables:
    rows = _Rows()
    for unit in units:
        _Trial(shared, unit, rows).run()
    return {name: pa.concat_tables(tables).combine_chunks() for name, tables in rows.fits.items()} | {
        "outcomes": pa.Table.from_pylist(rows.outcomes, OUTCOMES),
        "measurements": pa.Table.from_pylist(rows.measurements, MEASUREMENTS),
    }


def outcome_of(shared: Shared, unit: Unit, codes: Mapping[str, UserCode], error: str | None, is_lasting: bool) -> Row:
    """The columns that do not depend on the item, or on a worker's having reported back."""
    outcome: Row = {
        "trial": unit.key,
        "error": error,
        "failed_for": shared.sweep_key if error and is_lasting else None,
        "sweep": shared.sweep,
        "learner": unit.recipes[-1].learner,
        "estimate": unit.expected_seconds,
        "finished": time.time(),
    }
    if codes:
        outcome |= {"origin": unit.origin, "files": json.dumps(inputs_of(codes), sort_keys=True)}
    return outcome


class _Rows:
    def __init__(self) -> None:
        self.outcomes: list[Row] = []
        self.measurements: list[Row] = []
        self.fits: dict[str, list[pa.Table]] = defaultdict(list)


class _Trial:
    def __init__(self, shared: Shared, unit: Unit, rows: _Rows) -> None:
        self._shared, self._unit, self._rows = shared, unit, rows
        self._started = time.perf_counter()
        self._codes: dict[str, UserCode] = {}
        for recipe in unit.recipes:
            if code := shared.codes.get(recipe.learner):
                self._codes[recipe.learner] = code.unpacked() if isinstance(code, Packed) else code
        self._at_work: UserCode | None = None  # whose code an error came from

    def run(self) -> None:
        unit, recipe = self._unit, self._unit.recipes[-1]
        items = [item for item in unit.items if item != WHOLE_SAMPLE]
        with time_limit(recipe.timeout if self._shared.enforces_timeouts else None):
            try:
                sample = self._heard_sample()
                learner = self._learner(recipe)
                if unit.stored_fit is None:
                    fit = self._fit(learner, sample)
                else:
                    fit = _decoded(learner, unit.stored_fit, sample)
            except (Exception, SystemExit) as error:
                self._note([WHOLE_SAMPLE] if unit.stored_fit is None else items, error)
                return
            if items:
                self._measure(learner, sample, fit, items)

    def _running(self, learner: str) -> AbstractContextManager[None]:
        self._at_work = self._codes.get(learner)
        return self._at_work.running() if self._at_work else nullcontext()

    def _learner(self, recipe: Recipe) -> Learner:
        self._at_work = code = self._codes.get(recipe.learner)
        kind = next(each for each in code.learners if each.name == recipe.learner) if code else LEARNERS[recipe.learner]
        with self._running(recipe.learner):
            learner = kind.model_construct(**recipe.values)
        for name in kind.weight_names():  # so that reading one raises, and does not give its default
            vars(learner).pop(name, None)
        return learner

    def _heard_sample(self) -> Any:
        """The sample as the last stage gets it."""
        unit = self._unit
        sample = unit.sample.draw(self._shared.corpora[unit.sample.corpus])
        for recipe, stored in zip(unit.recipes[:-1], unit.front_end_fits, strict=True):
            front_end = self._learner(recipe)
            with self._running(recipe.learner):
                sample = type(front_end).apply(front_end, sample, _decoded(front_end, stored, sample))
        return sample

    def _fit(self, learner: Learner, sample: Any) -> Fit:
        kind, key = type(learner), self._unit.key
        with self._running(kind.name):
            fit = kind.fit(learner, sample, np.random.default_rng(self._unit.stream))
            tables = {
                table.id: table.encode(key, fit[table.name], sample.alphabet.symbols)
                for table in FitTable.declared(kind.tables)
            }
            metrics = kind.measure(learner, sample, fit)
        self._rows.measurements += measurement_rows(kind, key, WHOLE_SAMPLE, metrics, is_users=bool(self._at_work))
        for name, table in tables.items():
            self._rows.fits[name].append(table)
        self._note([WHOLE_SAMPLE])
        return fit

    def _measure(self, learner: Learner, sample: Any, fit: Fit, items: list[int]) -> None:
        """Measures the items together or, if that fails, one by one, so that each fails alone."""
        kind, key = type(learner), self._unit.key
        try:
            with self._running(kind.name):
                measured = list(kind.measure_items(learner, sample, fit, [self._shared.items[item] for item in items]))
            if len(measured) != len(items):
                raise Malformed("measure_items must return one dict of metrics for each item")
            rows = [
                row
                for item, metrics in zip(items, measured, strict=True)
                for row in measurement_rows(kind, key, item, metrics, is_users=bool(self._at_work))
            ]
        except (Exception, SystemExit) as error:
            if len(items) == 1:
                self._note(items, error)
            else:
                for item in items:
                    self._measure(learner, sample, fit, [item])
            return
        self._rows.measurements += rows
        self._note(items)

    def _note(self, items: list[int], error: BaseException | None = None) -> None:
        message = None
        if error:
            message = str(error) if isinstance(error, Malformed) else describe_error(error, self._at_work)
        outcome = outcome_of(self._shared, self._unit, self._codes, message, not isinstance(error, PASSING_ERRORS)) | {
            "seconds": time.perf_counter() - self._started,
            "node": socket.gethostname(),
            "versions": versions_json(self._codes.values()),
        }
        self._rows.outcomes += [outcome | {"item": item} for item in items]


def _decoded(learner: Learner, stored: Tables, sample: Any) -> Fit:
    tables = FitTable.declared(type(learner).tables)
    return {table.name: table.decode(stored[table.id], sample.alphabet.symbols) for table in tables}
