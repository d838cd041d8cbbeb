import math
from dataclasses import replace
from statistics import fmean, stdev

import numpy as np
import pytest

from learners.errors import InputError
from learners.transforms.acoustics import Normalisation, Scale
from tests.storage.corpora.examples import load

TABLE = """Speaker,vowel,F1,F2,duration
ann,i,300,2700,200
Ann,a,900,1300,260
bob,i,250,2200,150
ann,u,350,1000,230
bob,a,700,1100,190
"""


@pytest.fixture
def sounds(tmp_path):
    corpus = load(tmp_path, "v.csv", TABLE)
    return replace(corpus.data, **corpus.marks)


def heard(sounds, *transforms):
    for transform in transforms:
        sounds = transform.transform(sounds, None)
    return sounds


@pytest.mark.parametrize(
    ("scale", "expected"),
    [("bark", [8.527, 200]), ("mel", [999.99, 200]), ("log", [math.log(1000), math.log(200)])],
)
def test_scales_of_1000_hertz_and_200_milliseconds(sounds, scale, expected):
    found = heard(sounds, Scale(scale=scale))
    assert [found.values[3, 1], found.values[0, 2]] == pytest.approx(expected, abs=0.005)
    # The prior is as near the data, and as narrow beside them, as it was.
    assert (np.abs(found.prior_mean - found.values.mean(axis=0)) < found.values.std(axis=0) / 2).all()
    assert found.prior_scatter / found.values.var(axis=0) == pytest.approx([1e-5] * 3, rel=0.2)


def test_normalisations_are_their_formulas(sounds):
    f1, f2 = [300, 900, 350], [2700, 1300, 1000]
    assert heard(sounds, Normalisation(method="lobanov")).values[0, 0] == pytest.approx((300 - fmean(f1)) / stdev(f1))
    for method, pooled in [("nearey", f1), ("nearey-shared", f1 + f2)]:
        found = heard(sounds, Scale(scale="log"), Normalisation(method=method))
        assert found.values[0, 0] == pytest.approx(math.log(300) - fmean(map(math.log, pooled)))
        assert found.values[[2, 4], 2].sum() == pytest.approx(0)


@pytest.mark.parametrize(
    ("change", "transform", "message"),
    [
        ({"talkers": None}, Normalisation(method="nearey"), "column named talker"),
        ({"talkers": np.array(list("aaaab"))}, Normalisation(method="nearey"), '"b" has one sound'),
        ({"talkers": np.array(["a", "a", "", "b", "b"])}, Normalisation(method="nearey"), "row 3 below the header"),
        ({"values": np.ones((5, 3))}, Normalisation(method="lobanov"), "one value of f1 throughout"),
        ({"values": np.ones((5, 3))}, Scale(scale="bark"), "needs hertz"),
        ({"values": -np.ones((5, 3))}, Scale(scale="log"), "starts above 0"),
        ({"dimensions": ("x", "y", "z")}, Scale(scale="mel"), "is for frequencies"),
    ],
)
def test_what_does_not_fit_is_refused(sounds, change, transform, message):
    with pytest.raises(InputError, match=message):
        heard(replace(sounds, **change), transform)
