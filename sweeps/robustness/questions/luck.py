"""Is it sampling luck? Answered by redrawn seeds, and by resampling whole samples so that items stay paired."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from sweeps.orders.findings import judgement_of
from sweeps.orders.onsets import EARLY, HOLDS, INCOMPLETE, NEVER
from sweeps.query.rows import Row
from sweeps.robustness.landscape import Landscape, Samples

RESAMPLES = 1_000
MAX_SETTINGS_EXAMINED = 25
LEAST_SEEDS_FOR_INTERVALS = 20
TAILS = (0.025, 0.975)
THREADS = 2
MAX_ITEMS_IN_THREADS = 100  # with more, the resamples are too large to hold twice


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


class _Draws(NamedTuple):
    """What one setting's luck is judged by."""

    setting: int
    seeds: Array  # whether each setting is this one under some seed
    resampled: tuple[Array, Array] | None  # if any size has replicates


def luck(landscape: Landscape) -> Iterator[Row]:
    return (row for shares, _ in landscape.once(_both_tables) for row in shares)


def onset_intervals(landscape: Landscape) -> Iterator[Row]:
    """95% intervals, conditional on the corpus. An end that is censored is NULL."""
    return (row for _, intervals in landscape.once(_both_tables) for row in intervals)


def _both_tables(landscape: Landscape) -> list[tuple[list[Row], list[Row]]]:
    """They share their resamples, which are slow to draw and too large to keep."""
    settings = examined(landscape)
    scores = (landscape.cells(setting).scores(landscape.weights[[setting]])[:, :, 0] for setting in settings)
    work = partial(_rows_of_setting, landscape)
    if len(landscape.criteria.labels) > MAX_ITEMS_IN_THREADS:
        return list(map(work, settings, scores))
    with ThreadPoolExecutor(THREADS) as pool:  # NumPy draws random numbers outside Python's lock
        return list(pool.map(work, settings, scores))


def _rows_of_setting(landscape: Landscape, setting: int, scores: Array) -> tuple[list[Row], list[Row]]:
    resampled = None
    if _replicate_counts(landscape, setting).max() > 1:
        rng = np.random.default_rng(int(landscape.id_of(setting), 16))
        resampled = resampled_curves(scores, landscape.samples(setting), landscape.group["scheme"] == "nested", rng)
    seeds = landscape.alike(setting) & (landscape.verdicts != INCOMPLETE)
    trials = landscape.samples(setting).trials
    if all(np.array_equal(landscape.samples(other).trials, trials) for other in np.flatnonzero(seeds).tolist()):
        seeds &= landscape.has_reference_seed  # seeds that redraw nothing, as of chronological samples, are no evidence
    draws = _Draws(setting, seeds, resampled)
    place = {"setting": landscape.id_of(setting), "is_reference": setting == landscape.reference}
    return [place | row for row in _shares(landscape, draws)], [place | row for row in _intervals(landscape, draws)]


def _replicate_counts(landscape: Landscape, setting: int) -> Array:
    return np.unique(landscape.samples(setting).sizes, return_counts=True)[1]


def _shares(landscape: Landscape, draws: _Draws) -> Iterator[Row]:
    criteria, seeds = landscape.criteria, draws.seeds
    outcomes = {"seeds": (landscape.verdicts[seeds], landscape.fits_findings[seeds])} if seeds.sum() > 1 else {}
    if draws.resampled:
        curves, _ = draws.resampled
        verdicts = landscape.judge(landscape.onsets_of(curves, draws.setting))
        outcomes["bootstrap"] = (
            verdicts,
            judgement_of(curves, landscape.sizes_of(draws.setting), criteria).fits_findings,
        )
    for method, (verdicts, fits) in outcomes.items():
        is_known = criteria.findings and not np.isnan(landscape.fits_findings[draws.setting])
        yield {
            "method": method,
            "draws": len(verdicts),
            "holds": np.mean(verdicts == HOLDS),
            "fits_findings": np.nanmean(fits) if is_known else None,
        }


def _intervals(landscape: Landscape, draws: _Draws) -> Iterator[Row]:
    by_seeds, counts = draws.seeds.sum() >= LEAST_SEEDS_FOR_INTERVALS, _replicate_counts(landscape, draws.setting)
    drawn = landscape.onsets[:, draws.seeds]
    if draws.resampled and not by_seeds:
        drawn = landscape.onsets_of(draws.resampled[1], draws.setting)
    lows, highs = np.quantile(drawn, TAILS, axis=1, method="inverted_cdf")
    early, never = (np.mean(drawn == end, axis=1) for end in (EARLY, NEVER))
    for item, onset in enumerate(landscape.onsets[:, draws.setting].tolist()):
        status = "incomplete" if np.isnan(onset) else {EARLY: "early", NEVER: "never"}.get(onset, "crossed")
        row = {"item": landscape.criteria.labels[item], "status": status, "onset": onset}
        upper = int(np.searchsorted(landscape.sizes_of(draws.setting), onset))
        if not np.isnan(onset) and (by_seeds or counts[max(upper - 1, 0) : upper + 1].min() > 1):
            row |= {"method": "seeds" if by_seeds else "bootstrap", "low": lows[item], "high": highs[item]}
            row |= {"early": early[item], "never": never[item]}
        yield row
