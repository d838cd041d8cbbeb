"""The tables cut down for reading, in the terminal and in the report."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from sweeps.models.columns import GROUPING
from sweeps.query.rows import Row, without_empty_columns
from sweeps.robustness.answers import Robustness
from sweeps.robustness.evidence.comparison import Comparison
from sweeps.robustness.questions.luck import MAX_SETTINGS_EXAMINED
from sweeps.wording import Share

MAX_ROWS = 12
MAX_EXPERIMENTS = 5
_PLACES = ("input", "held_out_chance")  # which the titles and the row of chance give
_HIDDEN = ("sweep", *GROUPING, "setting", "is_reference", "is_expected", "reference_holds")
_SHARES = (
    "holds tied unresolved reversed incomplete fits_findings fits_if_holds share before after early never detected"
)
_PROBABILITIES = (
    "evidence",
    "error",
    "bayes_factor",
    "held_out",
    "held_out_chance",
)  # however small, they are no noise
_TITLES = {
    "evidence": "Which model do the infants support? Each one's points are its prior",
    "posteriors": "What do the findings imply? Each parameter's mean and central 95%",
    "verdict_shares": "Does the order hold? Shares of the points",
    "parameter_ranges": "The ranges that the shares are over",
    "census": "What else can the model predict?",
    "pairs": "Which link is weakest? How often the item comes before the other",
    "luck": f"Is it sampling luck? At the reference, and at up to {MAX_SETTINGS_EXAMINED - 1} other settings at random",
    "onset_intervals": "Onsets at the reference, with 95% intervals conditional on the corpus",
    "margins": "How near is the edge? How far each parameter can move alone, and what lies beyond",
    "nearest_changes": "The nearest setting with the other outcome; a whole range is a distance of 1",
    "sensitivity": "Which parameter matters? Shares of variance, alone and with interactions",
    "specifications": "Is it the analyst's choice? At the reference, with one choice changed at a time",
    "age_mappings": "Does it fit the infants? Sizes from low to high that each age can take, at the reference",
    "finding_conflicts": "Findings that conflict, at the reference",
    "next_experiments": "What should be tested next? Disagreement in bits among the settings that fit",
}


class Digest(NamedTuple):
    view: str
    title: str
    rows: list[Row]
    omitted: int


def digests(robustness: Robustness) -> Iterator[Digest]:
    groups = [name for name in GROUPING if name in robustness.sweep.varying]
    for view, title in _TITLES.items():
        rows, omitted = [], 0
        for landscape in robustness.landscapes:
            own = _shortened(view, robustness.rows_of(landscape, view))
            most = None if view in ("specifications", "onset_intervals") else MAX_ROWS
            rows += [{name: landscape.group[name] for name in groups} | _readable(row) for row in own[:most]]
            omitted += len(own[most:]) if most else 0
        if rows:
            yield Digest(view, title, without_empty_columns(rows), omitted)


def comparison_digests(comparison: Comparison) -> Iterator[tuple[str, list[Row]]]:
    ranking = [{name: value for name, value in row.items() if name not in _PLACES} for row in comparison.ranking]
    titles = iter(map(comparison.title, comparison.models))
    tables = {
        "The models, each against chance (view: evidence)": [
            row | {"model": next(titles)} if row["points"] else row for row in ranking
        ],
        "Bayes factors against chance under other choices": comparison.alternatives,
        "What would tell the models apart": [
            row for row in comparison.next_experiments[:MAX_EXPERIMENTS] if row["bits"]
        ],
    }
    return ((title, without_empty_columns(list(map(_readable, rows)))) for title, rows in tables.items() if rows)


def _readable(row: Row) -> Row:
    shown = {name: value for name, value in row.items() if name not in _HIDDEN}
    for name, value in shown.items():
        if isinstance(value, float):
            shown[name] = Share(value) if name in _SHARES.split() else _rounded(name, value)
    return shown


def _rounded(name: str, value: float) -> float:
    return float(f"{value:.4g}") if abs(value) > 1e-9 or name in _PROBABILITIES else 0.0


def _shortened(view: str, rows: list[Row]) -> list[Row]:
    if view == "onset_intervals":
        return [row for row in rows if row["is_reference"]]
    if view == "next_experiments":
        return [row for row in rows if row["disagreement"]] or rows[:1]
    if view == "pairs":
        return [row for row in rows if row["is_expected"]] or rows
    if view == "luck":
        places = [row | {"at": "reference" if row["is_reference"] else "others"} for row in rows]
        return averaged(places, ["at", "method", "draws"], ["holds", "fits_findings"])
    if view == "specifications":
        choices = ["input", "front_end", "metric", "threshold", "crossing"]
        chosen = [row for row in rows if row["is_chosen"]]
        near = [row for row in rows if sum(row[name] != chosen[0][name] for name in choices) <= 1]
        return averaged(near, [*choices, "is_chosen"], ["holds", "fits_findings", "smallest_gap"])
    return rows


def averaged(rows: list[Row], keys: list[str], outcomes: list[str]) -> list[Row]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    means = []
    for key, members in groups.items():
        values = {name: [row[name] for row in members if row[name] is not None] for name in outcomes}
        means.append(dict(zip(keys, key, strict=True)) | {name: fmean(v) if v else None for name, v in values.items()})
    return means
