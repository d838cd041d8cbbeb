"""Is it sampling luck? Answered by redrawn seeds, and by resampling whole samples so that items stay paired."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from learners.data.ragged import Array
from sweeps.orders.onsets import EARLY, HOLDS, INCOMPLETE, NEVER, fits_findings, is_above
from sweeps.query.rows import Row
from sweeps.robustness.landscape import Landscape, Samples

RESAMPLES = 1_000
MAX_SETTINGS_EXAMINED = 25
LEAST_SEEDS_FOR_INTERVALS = 20
TAILS = (0.025, 0.975)


def examined(landscape: Landscape) -> list[int]:
    """The reference setting, and a subsample of its seed: settings come in the random order of their ids."""
    is_complete = (landscape.verdicts != INCOMPLETE) & landscape.has_reference_seed
    first = [landscape.reference] if is_complete[landscape.reference] else []
    is_complete[landscape.reference] = False
    return first + np.flatnonzero(is_complete & landscape.in_shares)[: MAX_SETTINGS_EXAMINED - 1].tolist()


def resampled_curves(scores: Array, samples: Samples, is_nested: bool, rng: np.random.Generator) -> tuple[Array, Array]:
    """Turns scores (items, samples) into curves (items, sizes, resamples), plain and with Student's tails.

    Drawing n − 1 of n replicates gives the mean its right variance. That variance is itself estimated, so for
    intervals each deviation is divided by a χ draw. Under `nested`, all sizes take the same draws: whole histories.
    """
    plain, widened, draws = [], [], dict[int, tuple[Array, Array]]()
    for size in np.unique(samples.sizes):
        values = scores[:, samples.sizes == size]
        count, is_known = values.shape[1], ~np.isnan(values)
        if not is_nested or count not in draws:
            freedom = max(count - 1, 1)
            counts = rng.multinomial(freedom, np.full(count, 1 / count), RESAMPLES).T.astype(float)
            draws[count] = counts, np.sqrt(rng.chisquare(freedom, RESAMPLES) / freedom)
        counts, spread = draws[count]
        with np.errstate(invalid="ignore"):
            mean = np.nansum(values, axis=1, keepdims=True) / is_known.sum(axis=1, keepdims=True)
        deviations = np.nan_to_num(values - mean) @ counts / np.maximum(is_known @ counts, 1)
        plain.append(mean + deviations)
        widened.append(mean + deviations / spread)
    return np.stack(plain, axis=1), np.stack(widened, axis=1)


class _Draws:
    """One setting's other seeds, and its resamples."""

    def __init__(self, landscape: Landscape, setting: int) -> None:
        self.landscape, self.setting = landscape, setting
        self.place = {"setting": landscape.id_of(setting), "is_reference": setting == landscape.reference}
        self.seeds = landscape.alike(setting) & (landscape.verdicts != INCOMPLETE)
        self.replicate_counts = np.unique(landscape.samples(landscape.reference).sizes, return_counts=True)[1]

    @cached_property
    def resampled(self) -> tuple[Array, Array]:
        landscape, setting = self.landscape, self.setting
        scores = landscape.cells(setting).scores(landscape.weights[[setting]])[:, :, 0]
        rng = np.random.default_rng(int(landscape.id_of(setting), 16))
        return resampled_curves(scores, landscape.samples(setting), landscape.group["scheme"] == "nested", rng)


def luck(landscape: Landscape) -> Iterator[Row]:
    return iter(landscape.once(_both_tables)[0])


def onset_intervals(landscape: Landscape) -> Iterator[Row]:
    """95% intervals, conditional on the corpus. An end that is censored is NULL."""
    return iter(landscape.once(_both_tables)[1])


def _both_tables(landscape: Landscape) -> tuple[list[Row], list[Row]]:
    """They share their resamples, which are slow to draw and too large to keep."""
    shares, intervals = list[Row](), list[Row]()
    for setting in examined(landscape):
        draws = _Draws(landscape, setting)
        shares += _shares(landscape, draws)
        intervals += _intervals(landscape, draws)
    return shares, intervals


def _shares(landscape: Landscape, draws: _Draws) -> Iterator[Row]:
    criteria, seeds = landscape.criteria, draws.seeds
    outcomes = {"seeds": (landscape.verdicts[seeds], landscape.fits_findings[seeds])} if seeds.sum() > 1 else {}
    if draws.replicate_counts.max() > 1:
        curves, _ = draws.resampled
        verdicts = landscape.judge(landscape.onsets_of(curves))
        outcomes["bootstrap"] = verdicts, fits_findings(is_above(curves, criteria.threshold), criteria.findings)
    for method, (verdicts, fits) in outcomes.items():
        is_known = criteria.findings and not np.isnan(landscape.fits_findings[draws.setting])
        yield draws.place | {
            "method": method,
            "draws": len(verdicts),
            "holds": np.mean(verdicts == HOLDS),
            "fits_findings": np.nanmean(fits) if is_known else None,
        }


def _intervals(landscape: Landscape, draws: _Draws) -> Iterator[Row]:
    by_seeds = draws.seeds.sum() >= LEAST_SEEDS_FOR_INTERVALS
    drawn = landscape.onsets[:, draws.seeds] if by_seeds else landscape.onsets_of(draws.resampled[1])
    lows, highs = np.quantile(drawn, TAILS, axis=1, method="inverted_cdf")
    early, never = (np.mean(drawn == end, axis=1) for end in (EARLY, NEVER))
    for item, onset in enumerate(landscape.onsets[:, draws.setting].tolist()):
        status = "incomplete" if np.isnan(onset) else {EARLY: "early", NEVER: "never"}.get(onset, "crossed")
        row = draws.place | {"item": landscape.criteria.labels[item], "status": status, "onset": onset}
        upper = int(np.searchsorted(landscape.sizes, onset))
        if not np.isnan(onset) and (by_seeds or draws.replicate_counts[max(upper - 1, 0) : upper + 1].min() > 1):
            row |= {"method": "seeds" if by_seeds else "bootstrap", "low": lows[item], "high": highs[item]}
            row |= {"early": early[item], "never": never[item]}
        yield row
