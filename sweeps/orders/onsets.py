"""From mean curves to onsets, orderings and verdicts, for a block of settings at a time.

Curves have the shape (items, sizes, settings), with NaN where there is no mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from learners.data.fields import added_field
from learners.data.ragged import Array
from storage.keys import key_of

CROSSINGS = ("sustained", "first")
VERDICTS = ("incomplete", "reversed", "unresolved", "tied", "holds")
HOLDS, INCOMPLETE = VERDICTS.index("holds"), VERDICTS.index("incomplete")
EARLY, NEVER = -np.inf, np.inf
DECIMALS = 12  # so that rounding error neither lifts a curve over the threshold nor breaks a tie
SHARE_DECIMALS = 9  # likewise, of the share of a step at which a curve crosses

Finding = tuple[float, int, bool]  # months, item, detected


@dataclass(frozen=True)
class Criteria:
    """What [expect] asks, with items as positions."""

    labels: tuple[str, ...]
    item_keys: tuple[int, ...]
    order: tuple[int, ...]
    threshold: float
    crossing: str
    findings: tuple[Finding, ...]  # sorted
    lapse: float | None = added_field(None)  # None without findings
    held_out: tuple[int, ...] = added_field(())  # positions among the findings

    @cached_property
    def key(self) -> int:
        return key_of(self)

    @cached_property
    def ages(self) -> list[float]:
        return sorted({months for months, _, _ in self.findings})

    def findings_by(self, names: str) -> list[tuple]:
        """With each item as one of the `labels` or of the `item_keys`, so that they compare across sweeps."""
        return sorted(
            (months, getattr(self, names)[item], detected, position in self.held_out)
            for position, (months, item, detected) in enumerate(self.findings)
        )

    @property
    def ordered_items(self) -> list[int]:
        return list(self.order or range(len(self.labels)))


class Onsets(NamedTuple):
    """Each array has the shape (items, settings)."""

    onset: Array  # a size; EARLY or NEVER where censored, NaN where the curve has a gap
    first_above: Array  # a position among the sizes; past the last for never
    recrossings: Array  # how often the curve falls back after being above


def find_onsets(curves: Array, sizes: Sequence[int], threshold: float, crossing: str) -> Onsets:
    above = curves > threshold + 10.0**-DECIMALS
    if crossing == "sustained":
        acquired = np.logical_and.accumulate(above[:, ::-1], axis=1)
    else:
        acquired = np.logical_or.accumulate(above, axis=1)
    first = len(sizes) - acquired.sum(axis=1)

    lower, upper = np.maximum(first - 1, 0), np.minimum(first, len(sizes) - 1)
    low, high = (np.take_along_axis(curves, at[:, None], axis=1)[:, 0] for at in (lower, upper))
    log_sizes = np.log(sizes)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.round(np.clip((threshold - low) / (high - low), 0, 1), SHARE_DECIMALS)
    onset = np.exp(log_sizes[lower] + share * (log_sizes[upper] - log_sizes[lower]))
    onset[first == 0], onset[first == len(sizes)] = EARLY, NEVER
    onset[np.isnan(curves).any(axis=1)] = np.nan
    return Onsets(onset, first, (above[:, :-1] & ~above[:, 1:]).sum(axis=1))


def months_at(onsets: Array, months: Array) -> Array:
    """The child's age at the utterance that completes each onset. That of a censored onset has no meaning."""
    counts = np.ceil(np.round(np.nan_to_num(onsets, posinf=1, neginf=1), 6)).astype(np.int64)
    return months.take(counts - 1, mode="clip")


def verdicts(onsets: Array) -> Array:
    """Takes onsets (items, settings) in the expected order, and returns positions in VERDICTS."""
    pairs = list(combinations(onsets, 2))
    conditions = [
        np.isnan(onsets).any(axis=0),
        np.any([first > second for first, second in pairs], axis=0),
        (onsets == NEVER).any(axis=0),
        np.any([first == second for first, second in pairs], axis=0),
    ]
    return np.select(conditions, range(len(conditions)), HOLDS)


def judge(onsets: Array, order: Sequence[int], reference_onsets: Array) -> Array:
    """The one rule for "holds": positions in VERDICTS, from the onsets (items, settings) of all items.

    With no expected order, a setting holds if it has the ordering of the reference onsets (items,), ties included.
    """
    if order:
        return verdicts(onsets[list(order)])
    is_same = (ranks_of(onsets) == ranks_of(reference_onsets[:, None])).all(axis=0)
    is_unknown = np.isnan(onsets).any(axis=0) | np.isnan(reference_onsets).any()
    return np.select([is_unknown, is_same], [INCOMPLETE, HOLDS], VERDICTS.index("reversed"))


def ranks_of(onsets: Array) -> Array:
    """How many items come before each; for one never acquired, the number of items."""
    ranks = np.array([(onsets < onset).sum(axis=0) for onset in onsets], np.int16)
    ranks[onsets == NEVER] = len(onsets)
    return ranks


def orderings(onsets: Array, labels: Sequence[str]) -> tuple[list[str | None], Array]:
    """The distinct orderings, such as "a > b = c > (d)", and which one each setting has."""
    unknown, never, ranks = -1, len(labels), ranks_of(onsets)
    ranks[:, np.isnan(onsets).any(axis=0)] = unknown
    rows = np.ascontiguousarray(ranks.T)
    _, examples, which = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)

    def spell(row: list[int]) -> str:
        ties = groupby(sorted(range(len(row)), key=row.__getitem__), key=row.__getitem__)
        return " > ".join(
            " = ".join(f"({labels[item]})" if rank == never else labels[item] for item in items) for rank, items in ties
        )

    return [None if row[0] == unknown else spell(row) for row in rows[examples].tolist()], which
