"""Does it fit the infants, and what should be tested next?"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from learners.data.ragged import Array
from sweeps.orders.onsets import Finding, earliest_sizes, is_above, sizes_that_match
from sweeps.query.rows import Row
from sweeps.robustness.landscape import Landscape

MAX_FITTING_SETTINGS = 5_000


def workable_sizes(above: Array, findings: Sequence[Finding]) -> dict[float, Array]:
    """Says for each age whether each (size, setting) is part of some mapping that fits every finding."""
    matches, last = sizes_that_match(above, findings), above.shape[1] - 1
    earliest = earliest_sizes(list(matches.values()))
    latest = [last - taken for taken in earliest_sizes([each[::-1] for each in matches.values()][::-1])][::-1]
    position = np.arange(last + 1)[:, None]
    return {
        months: match & (first <= position) & (position <= final)
        for (months, match), first, final in zip(matches.items(), earliest, latest, strict=True)
    }


def conflicting(above: Array, findings: Sequence[Finding]) -> Array:
    """Takes settings that do not fit, and marks (findings, settings) a set that conflicts, with none to spare."""
    agrees = np.array([above[item] == detected for _, item, detected in findings])
    ages = np.array([months for months, _, _ in findings])
    kept = np.ones((len(findings), above.shape[2]), bool)
    for finding in range(len(findings)):
        kept[finding] = False
        matches = [(agrees | ~kept[:, None])[ages == months].all(axis=0) for months in np.unique(ages)]
        kept[finding] = earliest_sizes(matches)[-1] < above.shape[1]
    return kept


def _reference_draws(landscape: Landscape) -> tuple[Array, Array]:
    """Says for the reference point's seeds whether each (item, size, draw) is acquired, and whether each fits."""
    draws = np.flatnonzero(landscape.alike(landscape.reference) & ~np.isnan(landscape.fits_findings))
    return is_above(landscape.curves(draws), landscape.criteria.threshold), landscape.fits_findings[draws] == 1


def age_mappings(landscape: Landscape) -> Iterator[Row]:
    above, fits = landscape.once(_reference_draws)
    if fits.any():
        fractions = dict(zip(landscape.sizes, landscape.fractions, strict=True))
        for months, workable in workable_sizes(above, landscape.criteria.findings).items():
            for size, share in zip(landscape.sizes, workable.mean(axis=1), strict=True):
                if share:
                    yield {
                        "months": months,
                        "size": size,
                        "fraction": fractions[size],
                        "draws": len(fits),
                        "share": share,
                    }


def finding_conflicts(landscape: Landscape) -> Iterator[Row]:
    criteria, (above, fits) = landscape.criteria, landscape.once(_reference_draws)
    if fits.all():
        return
    texts = [
        f"{criteria.labels[item]} {'detected' if detected else 'not detected'} at {months:g} months"
        for months, item, detected in criteria.findings
    ]
    sets = conflicting(above[:, :, ~fits], criteria.findings).T
    spellings = ("; ".join(np.array(texts)[kept]) or "there are more ages than sizes" for kept in sets)
    for conflict, count in Counter(spellings).most_common():
        yield {"conflict": conflict, "draws": len(fits), "share": count / len(fits)}


def next_experiments(landscape: Landscape) -> Iterator[Row]:
    """A setting predicts detection by the share of an age's workable sizes at which the item is acquired.

    The disagreement is what the result would tell about which setting is right: mutual information, in bits.
    """
    criteria = landscape.criteria
    settings = np.flatnonzero((landscape.fits_findings == 1) & landscape.in_shares)
    settings = settings[:MAX_FITTING_SETTINGS]
    if not len(settings):
        return
    by_ladder = [_chances(landscape, part) for part in landscape.by_ladder(settings)]
    rows: list[Row] = []
    tested = {finding[:2] for finding in criteria.findings}
    for months in by_ladder[0]:
        for item, chances in enumerate(np.concatenate([each[months] for each in by_ladder], axis=1)):
            if (months, item) not in tested and not np.isnan(chances).any():
                row = {"item": criteria.labels[item], "months": months, "settings": len(settings)}
                information = max(0.0, _bits(chances.mean()) - _bits(chances).mean())
                rows.append(row | {"detected": chances.mean(), "disagreement": round(information, 12)})
    yield from sorted(rows, key=lambda row: (-row["disagreement"], abs(row["detected"] - 0.5)))


def _chances(landscape: Landscape, settings: Array) -> dict[float, Array]:
    """For each age, the chance (items, settings) of detection; NaN where a curve has a gap."""
    curves = landscape.curves(settings)
    above, has_gap = is_above(curves, landscape.criteria.threshold), np.isnan(curves).any(axis=1)
    return {
        months: np.where(has_gap, np.nan, (above & workable).sum(axis=1) / workable.sum(axis=0))
        for months, workable in workable_sizes(above, landscape.criteria.findings).items()
    }


def _bits(chance: Array) -> Array:
    """The entropy of a result with this chance."""
    return -sum(share * np.log(np.where(share > 0, share, 1)) for share in (chance, 1 - chance)) / np.log(2)
