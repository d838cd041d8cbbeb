"""Does it fit the infants, and what should be tested next?"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from learners.data.ragged import Array
from sweeps.orders.findings import Pieces, detection_chances, pieces_of
from sweeps.orders.onsets import Finding
from sweeps.query.rows import Row
from sweeps.robustness.landscape import Landscape

MAX_FITTING_SETTINGS = 5_000


def _matches(agrees: Array, findings: Sequence[Finding]) -> Array:
    """Takes (findings, pieces), and says whether each (age, piece) agrees with all that age's findings."""
    months = [months for months, _, _ in findings]
    return np.logical_and.reduceat(agrees, np.unique(months, return_index=True)[1])


def _reachable(matches: Array) -> Array:
    """Those matches that can follow a match of every earlier age. Two ages may share a piece."""
    reachable = matches.copy()
    for age in range(1, len(matches)):
        reachable[age] &= np.logical_or.accumulate(reachable[age - 1])
    return reachable


def workable(agrees: Array, findings: Sequence[Finding]) -> Array:
    """Says whether each (age, piece) is part of some mapping that fits every finding."""
    matches = _matches(agrees, findings)
    return _reachable(matches) & _reachable(matches[::-1, ::-1])[::-1, ::-1]


def conflicting(agrees: Array, findings: Sequence[Finding]) -> Array:
    """Takes a setting that does not fit, and marks a set of findings that conflict, with none to spare."""
    kept = np.ones(len(findings), bool)
    for finding in range(len(findings)):
        kept[finding] = False
        kept[finding] = _reachable(_matches(agrees | ~kept[:, None], findings))[-1].any()
    return kept


def _reference_draws(landscape: Landscape) -> list[Pieces]:
    """Those of the reference point's seeds."""
    draws = np.flatnonzero(landscape.alike(landscape.reference) & ~np.isnan(landscape.fits_findings))
    return [pieces_of(each, landscape.sizes, landscape.criteria) for each in landscape.curves(draws).transpose(2, 0, 1)]


def age_mappings(landscape: Landscape) -> Iterator[Row]:
    """A row for each age and each step from one sampled size to the next, with the part of the step that works."""
    draws, criteria, sizes = landscape.once(_reference_draws), landscape.criteria, np.array(landscape.sizes)
    stretches = defaultdict(list)
    for draw, (edges, agrees) in enumerate(draws):
        for age, piece in np.argwhere(workable(agrees, criteria.findings)).tolist():
            lows, highs = np.maximum(sizes[:-1], edges[piece]), np.minimum(sizes[1:], edges[piece + 1])
            for step in np.flatnonzero(lows < highs).tolist():
                stretches[age, step].append((draw, lows[step], highs[step]))
            if len(sizes) == 1:
                stretches[age, 0].append((draw, edges[0], edges[1]))
    for (age, step), found in sorted(stretches.items()):
        own, lows, highs = np.array(found).T
        row = {"months": criteria.ages[age], "size": sizes[step], "fraction": landscape.fractions[step]}
        yield row | {"low": lows.min(), "high": highs.max(), "draws": len(draws), "share": len(set(own)) / len(draws)}


def finding_conflicts(landscape: Landscape) -> Iterator[Row]:
    criteria, draws = landscape.criteria, landscape.once(_reference_draws)
    texts = [
        f"{criteria.labels[item]} {'detected' if detected else 'not detected'} at {months:g} months"
        for months, item, detected in criteria.findings
    ]
    unfit = (agrees for _, agrees in draws if not workable(agrees, criteria.findings).any())
    spellings = ("; ".join(np.array(texts)[conflicting(agrees, criteria.findings)]) for agrees in unfit)
    for conflict, count in Counter(spellings).most_common():
        yield {"conflict": conflict, "draws": len(draws), "share": count / len(draws)}


def next_experiments(landscape: Landscape) -> Iterator[Row]:
    """A setting predicts detection by the share of the mappings that fit in which the item is acquired at that age."""
    criteria = replace(landscape.criteria, lapse=0)
    settings = np.flatnonzero((landscape.fits_findings == 1) & landscape.in_shares)[:MAX_FITTING_SETTINGS]
    if not len(settings):
        return
    parts = [detection_chances(curves, sizes, criteria) for _, curves, sizes in landscape.curves_in_parts(settings)]
    chances, tested = np.concatenate(parts, axis=2), {finding[:2] for finding in criteria.findings}
    detected, bits = chances.mean(axis=2), information(chances, np.full(len(settings), 1 / len(settings)))
    rows: list[Row] = [
        {"item": criteria.labels[item], "months": criteria.ages[age], "settings": len(settings)}
        | {"detected": round(detected[age, item], 12), "disagreement": bits[age, item]}
        for age, item in np.argwhere(~np.isnan(detected)).tolist()
        if (criteria.ages[age], item) not in tested
    ]
    yield from sorted(rows, key=lambda row: (-row["disagreement"], abs(row["detected"] - 0.5)))


def information(chances: Array, shares: Array) -> Array:
    """What a result would tell about which account is right, in bits. The accounts are the last axis of `chances`."""
    return np.maximum(_bits(chances @ shares) - _bits(chances) @ shares, 0).round(12)


def _bits(chance: Array) -> Array:
    """The entropy of a result with this chance."""
    return -sum(share * np.log(np.where(share > 0, share, 1)) for share in (chance, 1 - chance)) / np.log(2)
