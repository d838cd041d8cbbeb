"""The [expect] table of a spec: the order, the criterion of acquisition, and the findings on infants."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool

from learners.errors import InputError, suggest
from storage.paths import user_path
from storage.user_tables import read_table
from sweeps.orders.onsets import CROSSINGS, Criteria
from sweeps.spec.axes import as_list
from sweeps.validation import Section, Text, one_of, validated

MAX_FINDINGS = 1_000
_ANSWERS = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(["false", "f", "no", "n", "0"], False)

_Names = Annotated[tuple[Text, ...], BeforeValidator(lambda value: () if value in (None, []) else as_list(value))]


class Finding(Section):
    months: float = Field(ge=0)
    item: Text
    detected: StrictBool
    held_out: StrictBool = False


class Expect(Section):
    order: _Names = ()
    metric: _Names = ()  # a learner is judged by the first that it has
    threshold: float = 0.5
    crossing: Annotated[str, BeforeValidator(lambda value: one_of(value, CROSSINGS))] = CROSSINGS[0]
    reference: dict[str, Any] = Field(default_factory=dict)
    findings: tuple[Finding, ...] = Field((), max_length=MAX_FINDINGS)
    lapse: float = Field(0.05, ge=0, lt=0.5)

    def overridden(self, own: Mapping[str, Any]) -> "Expect":
        """With the keys that one corpus has for itself."""
        checked = validated(Expect, own)
        return self.model_copy(update={key: getattr(checked, key) for key in checked.model_fields_set})

    def check_items(self, labels: list[str]) -> None:
        for key, named in [("order", self.order), ("findings", [finding.item for finding in self.findings])]:
            for label in named:
                if label not in labels:
                    raise InputError(f'{key}: "{label}" is not in [items]. {suggest(label, labels)}')
        if len(self.order) == 1 or len(set(self.order)) < len(self.order):
            raise InputError("order: list at least two items, each once.")

    def criteria(self, item_keys: Mapping[str, int]) -> Criteria:
        """`item_keys` has the key of each label."""
        labels = tuple(item_keys)
        rows = sorted((each.months, labels.index(each.item), each.detected, each.held_out) for each in self.findings)
        findings, lapse = tuple(row[:3] for row in rows), self.lapse if rows else None
        held_out = tuple(position for position, row in enumerate(rows) if row[3])
        order = tuple(map(labels.index, self.order))
        keys = tuple(item_keys.values())
        return Criteria(labels, keys, order, self.threshold, self.crossing, findings, lapse, held_out)


def with_findings_read(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    path = table.get("findings")
    return (
        table | {"findings": read_findings(user_path(path, folder))} if isinstance(path, str | os.PathLike) else table
    )


def read_findings(path: Path) -> list[dict[str, Any]]:
    """Reads a table with the columns months, item and detected, and perhaps held_out."""
    table, findings = read_table(path, Finding.model_fields), []
    rows = zip(table.numbers("months").tolist(), table.column("item"), table.column("detected"), strict=True)
    for row, (months, item, detected) in enumerate(rows):
        if not months >= 0 or not item or detected.lower() not in _ANSWERS:
            raise table.error(row, "give an age in months, an item, and yes or no under detected.")
        # A spreadsheet takes a suffix for a formula unless it has an apostrophe before it.
        findings.append({"months": months, "item": item.removeprefix("'"), "detected": _ANSWERS[detected.lower()]})
    for row, answer in enumerate(table.column("held_out") if table.find(["held_out"]) else ()):
        if (answer or "no").lower() not in _ANSWERS:
            raise table.error(row, "give yes, no or nothing under held_out.")
        findings[row]["held_out"] = _ANSWERS[(answer or "no").lower()]
    return findings
