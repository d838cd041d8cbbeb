"""The robustness of one sweep. Each table is computed when it is first asked for."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from learners.errors import InputError, suggest
from sweeps.query.rows import Row, plain
from sweeps.query.stored_sweep import StoredSweep
from sweeps.robustness import prose
from sweeps.robustness.evidence import tables
from sweeps.robustness.evidence.comparison import Comparison
from sweeps.robustness.landscape import Landscape, Terrain
from sweeps.robustness.questions import findings, luck, margins, sensitivity, shares, specifications
from sweeps.robustness.schemas import SCHEMAS

_ANSWERS: list[Callable[[Landscape], Iterator[Row]]] = [
    tables.evidence,
    tables.posteriors,
    tables.posterior_maps,
    tables.predictions,
    shares.verdict_shares,
    shares.parameter_ranges,
    shares.census,
    shares.pairs,
    luck.luck,
    luck.onset_intervals,
    margins.margins,
    margins.nearest_changes,
    sensitivity.sensitivity,
    specifications.specifications,
    findings.age_mappings,
    findings.finding_conflicts,
    findings.next_experiments,
]
_BY_TABLE = {answer.__name__: answer for answer in _ANSWERS}


class Robustness:
    def __init__(self, sweep: StoredSweep) -> None:
        self.sweep = sweep
        self._rows: dict[tuple[Landscape, str], list[Row]] = {}

    def __repr__(self) -> str:
        return "\n\n".join(self.verdict)

    def _repr_html_(self) -> str:
        from sweeps.robustness.notebook import robustness_html

        return robustness_html(self)

    @cached_property
    def landscapes(self) -> list[Landscape]:
        return Terrain(self.sweep).landscapes

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.landscapes)

    @cached_property
    def verdict(self) -> list[str]:
        """The answers in prose, as a list of paragraphs."""
        judged = [each for each in self.landscapes if each.metric]
        return [
            *prose.warnings(self.sweep),
            *([self.comparison.lead] if self.comparison.models else []),
            *(prose.paragraph(each, partial(self.rows_of, each)) for each in judged),
        ]

    def rows_of(self, landscape: Landscape, name: str) -> list[Row]:
        if (landscape, name) not in self._rows:
            answers = _BY_TABLE[name](landscape) if landscape.metric or name == "parameter_ranges" else ()
            known = {"sweep": self.sweep.name, **landscape.group}
            self._rows[landscape, name] = [
                {column: known.get(column, plain(row.get(column))) for column in SCHEMAS[name].names} for row in answers
            ]
        return self._rows[landscape, name]

    def rows(self, name: str) -> list[Row]:
        if name not in SCHEMAS:
            raise InputError(f'There is no table "{name}". {suggest(name, SCHEMAS)}')
        return [row for landscape in self.landscapes for row in self.rows_of(landscape, name)]

    def table(self, name: str) -> pa.Table:
        return pa.Table.from_pylist(self.rows(name), SCHEMAS[name])

    def to_dict(self) -> dict[str, Any]:
        trials = {status: self.sweep.trial_counts[status] for status in ("done", "failed", "missing")}
        return {"sweep": self.sweep.name, "verdict": self.verdict, "trials": trials} | {
            name: self.rows(name) for name in SCHEMAS
        }
