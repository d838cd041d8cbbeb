"""The views that weigh tableaux, against the formula."""

import math
import statistics
from collections import defaultdict

import pytest

from storage.views import connect
from sweeps.results import Results

MEASURED = """
SELECT sweep, setting, size, item, metric, replicate, _value, _tableaux, _weights
FROM stored.grid JOIN stored.measured('stored.uses') USING (sweep, _fit_setting)
"""


def probability(rivals, weights):
    if rivals is None:
        return 0
    try:
        return 1 / (1 + sum(math.exp(-sum(v * w for v, w in zip(rival, weights, strict=True))) for rival in rivals))
    except OverflowError:
        return 0


@pytest.fixture(scope="module")
def expected(mixed):
    return {
        tuple(place): statistics.fmean(probability(rivals, weights) for rivals in tableaux) if tableaux else value
        for *place, value, tableaux, weights in mixed.sql(MEASURED).fetchall()
    }


@pytest.fixture(params=[1, 3], ids=["whole", "in slices"])
def results(mixed, request, monkeypatch):
    monkeypatch.setattr(connect, "slice_count", lambda *_: request.param)
    return Results(mixed.store.folder.path)


def test_scores(results, expected):
    rows = results.sql("SELECT sweep, setting, size, item, metric, replicate, value FROM scores").fetchall()
    assert len(rows) == len(expected)
    assert {row[:-1]: row[-1] for row in rows} == pytest.approx(expected, abs=1e-13)
    assert {0, 0.25, 0.5, None} <= set(expected.values())


def test_curves(results, expected):
    points = defaultdict(list)
    for (*place, _), value in expected.items():
        points[tuple(place)] += [] if value is None else [value]
    rows = results.sql("SELECT sweep, setting, size, item, metric, mean, se, n FROM curves").fetchall()
    assert len(rows) == len(points)
    for *place, mean, se, n in rows:
        values = points[tuple(place)]
        assert n == len(values)
        assert mean == (pytest.approx(statistics.fmean(values)) if n else None)
        assert se == (pytest.approx(statistics.stdev(values) / math.sqrt(n)) if n > 1 else None)
