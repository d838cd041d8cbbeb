"""From mean curves to onsets, orderings and verdicts, for a block of settings at a time.

Curves have the shape (items, sizes, settings), with NaN where there is no mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from storage.keys import key_of

CROSSINGS = ("sustained", "first")
VERDICTS = ("incomplete", "reversed", "unresolved", "tied", "holds")
HOLDS, INCOMPLETE = VERDICTS.index("holds"), VERDICTS.index("incomplete")
EARLY, NEVER = -np.inf, np.inf
DECIMALS = 12  # so that rounding error neither lifts a curve over the threshold nor breaks a tie

Finding = tuple[float, int, bool]  # months, item, detected


@dataclass(frozen=True)
class Criteria:
    """What [expect] asks, with items as positions."""

    labels: tuple[str, ...]
    item_keys: tuple[int, ...]
    order: tuple[int, ...]
    threshold: float
    crossing: str
    findings: tuple[Finding, ...]

    @cached_property
    def key(self) -> int:
        return key_of(self)

    @property
    def ordered_items(self) -> list[int]:
        return list(self.order or range(len(self.labels)))


class Onsets(NamedTuple):
    """Each array has the shape (items, settings)."""

    onset: Array  # a size; EARLY or NEVER where censored, NaN where the curve has a gap
    first_above: Array  # a position among the sizes; past the last for never
    recrossings: Array  # how often the curve falls back after being above


def is_above(curves: Array, threshold: float) -> Array:
    return curves > threshold + 10.0**-DECIMALS


def find_onsets(curves: Array, sizes: Sequence[int], threshold: float, crossing: str) -> Onsets:
    above = is_above(curves, threshold)
    if crossing == "sustained":
        acquired = np.logical_and.accumulate(above[:, ::-1], axis=1)
    else:
        acquired = np.logical_or.accumulate(above, axis=1)
    first = len(sizes) - acquired.sum(axis=1)

    lower, upper = np.maximum(first - 1, 0), np.minimum(first, len(sizes) - 1)
    low, high = (np.take_along_axis(curves, at[:, None], axis=1)[:, 0] for at in (lower, upper))
    log_sizes = np.log(sizes)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.round(np.clip((threshold - low) / (high - low), 0, 1), DECIMALS - 3)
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


def sizes_that_match(above: Array, findings: Sequence[Finding]) -> dict[float, Array]:
    """Says for each age, youngest first, whether each (size, setting) agrees with all its findings."""
    return {
        months: np.all([above[item] == detected for _, item, detected in tested], axis=0)
        for months, tested in groupby(sorted(findings), key=lambda finding: finding[0])
    }


def earliest_sizes(matches: Sequence[Array]) -> list[Array]:
    """Gives each age its first matching size after that of the age before, or one past the last if it has none."""
    taken = [np.array(-1)]
    for match in matches:
        position = np.arange(len(match))[:, None]
        taken.append(np.where(match & (position > taken[-1]), position, len(match)).min(axis=0))
    return taken[1:]


def fits_findings(above: Array, findings: Sequence[Finding]) -> Array:
    """Whether the ages can take strictly increasing sizes. The earliest size that works is always best."""
    taken = earliest_sizes(list(sizes_that_match(above, findings).values()))
    return taken[-1] < above.shape[1] if taken else np.ones(above.shape[2], bool)
