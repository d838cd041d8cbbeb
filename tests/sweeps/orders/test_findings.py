from dataclasses import replace

import numpy as np
import pytest

from sweeps.orders import findings
from sweeps.orders.findings import chance_evidence, detection_chances, judgement_of, pieces_of
from sweeps.orders.onsets import Criteria

SIZES, DRAWS = [10, 30, 200, 400, 5000], 40_000


def criteria_of(known, lapse=0.2, held_out=(), items=4):
    return Criteria(
        tuple(map(str, range(items))), tuple(range(items)), (), 0.5, "sustained", tuple(known), lapse, held_out
    )


def random_case(seed):
    rng = np.random.default_rng(seed)
    known = sorted((int(rng.choice([6, 8, 10])), int(rng.integers(3)), bool(rng.integers(2))) for _ in range(5))
    return rng, rng.random((4, len(SIZES), 1)), criteria_of(known, held_out=(0, 3))


def agreement(detected, criteria):
    """Takes (items, ages, draws), and returns whether each (finding, draw) agrees, and its probability."""
    agrees = np.array([detected[item, criteria.ages.index(months)] == seen for months, item, seen in criteria.findings])
    return agrees, np.where(agrees, 1 - criteria.lapse, criteria.lapse)


def assert_near_mean(exact, draws):
    assert exact == pytest.approx(draws.mean(), abs=4.5 * draws.std() / np.sqrt(len(draws)) + 1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_likelihoods_and_predictions_equal_their_monte_carlo_twin(seed):
    rng, curves, criteria = random_case(seed)
    places = np.sort(rng.uniform(np.log(SIZES[0]), np.log(SIZES[-1]), (len(criteria.ages), DRAWS)), axis=0)
    detected = np.array([np.interp(places, np.log(SIZES), curve[:, 0]) > 0.5 for curve in curves])
    agrees, factors = agreement(detected, criteria)
    (likelihood,), (of_rest,), (matched,), (fits,) = judgement_of(curves, SIZES, criteria)
    assert_near_mean(likelihood, factors.prod(axis=0))
    assert_near_mean(of_rest, np.delete(factors, criteria.held_out, axis=0).prod(axis=0))
    assert (matched, fits) == (agrees.sum(axis=0).max(), agrees.all(axis=0).any())
    for (age, item, _), chance in np.ndenumerate(detection_chances(curves, SIZES, criteria)):
        assert chance * likelihood == pytest.approx(
            (factors.prod(axis=0) * detected[item, age]).mean(), abs=0.05 * likelihood
        )

    edges, by_piece = pieces_of(curves[:, :, 0], SIZES, criteria)
    pieces = np.searchsorted(np.log(edges), places) - 1
    for row, (months, _, _) in enumerate(criteria.findings):
        assert (by_piece[row, pieces[criteria.ages.index(months)]] == agrees[row]).all()


@pytest.mark.parametrize("seed", range(6))
def test_chance_equals_its_monte_carlo_twin(seed):
    rng, _, criteria = random_case(seed)
    places = np.sort(rng.random((len(criteria.ages), DRAWS)), axis=0)
    _, factors = agreement(rng.random((4, 1, DRAWS)) < places, criteria)
    of_all, of_rest = chance_evidence(criteria)
    assert_near_mean(of_all, factors.prod(axis=0))
    assert_near_mean(of_rest, np.delete(factors, criteria.held_out, axis=0).prod(axis=0))


def test_chance_is_unknown_past_its_limit(monkeypatch):
    monkeypatch.setattr(findings, "MAX_CHANCE_TERMS", 5)
    assert np.isnan(chance_evidence(criteria_of([(6, 0, True), (8, 1, True), (8, 2, False)]))).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_finer_ladder_on_the_same_curves_changes_nothing(seed):
    _, curves, criteria = random_case(seed)
    finer = sorted([*SIZES, 11, 70, 399, 1000])
    between = np.array([np.interp(np.log(finer), np.log(SIZES), curve[:, 0]) for curve in curves])[:, :, None]
    assert np.allclose(judgement_of(between, finer, criteria), judgement_of(curves, SIZES, criteria))


def test_two_items_that_cross_together_leave_no_room_between_them():
    curves = np.array([[0.1, 0.7], [0.3, 0.6], [0.3, 0.61]])[:, :, None]
    for first, fits in [(0, False), (2, True)]:
        criteria = criteria_of([(6, first, True), (6, 1, False)], lapse=0, items=3)
        found = judgement_of(curves, [10, 100], criteria)
        assert (found.fits_findings[0], found.likelihood[0] > 0) == (fits, fits)


def test_a_lone_size_serves_every_age_and_a_gap_in_a_tested_curve_gives_no_answer():
    criteria, curves = criteria_of([(6, 0, True), (8, 1, True)], items=3), np.array([[[0.9]], [[0.1]], [[np.nan]]])
    assert judgement_of(curves, [50], criteria).likelihood == pytest.approx([0.8 * 0.2])
    assert np.isnan(judgement_of(curves, [50], replace(criteria, findings=((6, 2, True),)))).all()
