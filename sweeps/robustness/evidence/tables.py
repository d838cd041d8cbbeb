"""The views `evidence`, `posteriors`, `posterior_maps` and `predictions`."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from learners.data.ragged import Array
from sweeps.query.rows import Row
from sweeps.robustness.evidence.hypotheses import Hypothesis, hypotheses_of, ratio
from sweeps.robustness.factors import Factor
from sweeps.robustness.landscape import Landscape
from sweeps.robustness.questions.luck import TAILS
from sweeps.wording import spelt

MAX_MAPPED_FACTORS = 3
MAX_UNBINNED_LEVELS, BINS = 50, 16


def _names(hypothesis: Hypothesis) -> Row:
    return {"model": hypothesis.name, "input": hypothesis.input}


def evidence(landscape: Landscape) -> Iterator[Row]:
    return map(evidence_of, hypotheses_of(landscape))


def evidence_of(hypothesis: Hypothesis) -> Row:
    (chance, chance_of_rest), (points, seeds) = hypothesis.chance, hypothesis.settings.shape
    return _names(hypothesis) | {
        "evidence": hypothesis.evidence,
        "error": hypothesis.error,
        "bayes_factor": ratio(hypothesis.evidence, chance),
        "held_out": ratio(hypothesis.evidence, hypothesis.of_rest.mean()),
        "held_out_chance": ratio(chance, chance_of_rest),
        "effective_points": hypothesis.effective_points,
        "points": points,
        "seeds": seeds,
        "prior": ", ".join(factor.summary for factor in hypothesis.factors) or None,
    }


def _with_a_posterior(landscape: Landscape) -> Iterator[Hypothesis]:
    return (each for each in hypotheses_of(landscape) if each.evidence > 0)


def posteriors(landscape: Landscape) -> Iterator[Row]:
    """A parameter that is no number has a row for each of its values, whose `mean` is that value's probability."""
    for hypothesis in _with_a_posterior(landscape):
        for factor in hypothesis.factors:
            shares = np.bincount(factor.codes, hypothesis.posterior)
            if factor.is_numeric:
                low, high = (factor.levels[level] for level in np.searchsorted(shares.cumsum(), TAILS))
                yield _names(hypothesis) | {
                    "parameter": factor.name,
                    "mean": shares @ factor.levels,
                    "low": low,
                    "high": high,
                }
            else:
                for level, share in zip(factor.levels, shares, strict=True):
                    yield _names(hypothesis) | {"parameter": f"{factor.name} = {spelt(level)}", "mean": share}


def posterior_maps(landscape: Landscape) -> Iterator[Row]:
    for hypothesis in _with_a_posterior(landscape):
        for one, other in combinations(hypothesis.numeric_factors[:MAX_MAPPED_FACTORS], 2):
            (xs, columns), (ys, lines) = _bins(one), _bins(other)
            cells = columns * len(ys) + lines
            priors, sums = np.bincount(cells) / len(cells), np.bincount(cells, hypothesis.posterior)
            for cell in np.flatnonzero(priors):
                place = {"parameter": one.name, "other": other.name, "x": xs[cell // len(ys)], "y": ys[cell % len(ys)]}
                yield _names(hypothesis) | place | {"share": sums[cell], "prior": priors[cell]}


def _bins(factor: Factor) -> tuple[Array, Array]:
    """The mean level of each bin, and the bin of each point."""
    count = len(factor.levels)
    bins = np.arange(count) * (count if count <= MAX_UNBINNED_LEVELS else BINS) // count
    return np.bincount(bins, factor.levels) / np.bincount(bins), bins[factor.codes]


def predictions(landscape: Landscape) -> Iterator[Row]:
    """`finding` is NULL for what is untested, and where two experiments disagree."""
    criteria, known = landscape.criteria, set(landscape.criteria.findings)
    for hypothesis in _with_a_posterior(landscape):
        for (item, age), probability in np.ndenumerate(hypothesis.predictions.T):
            months = criteria.ages[age]
            yes, no = ((months, item, detected) in known for detected in (True, False))
            row = {"item": criteria.labels[item], "months": months, "probability": probability}
            yield _names(hypothesis) | row | {"finding": None if yes == no else yes}
