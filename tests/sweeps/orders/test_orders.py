import numpy as np
import pytest

from sweeps.orders.onsets import EARLY, NEVER, VERDICTS, find_onsets, orderings, verdicts

SIZES = [10, 100, 1_000, 10_000]


@pytest.mark.parametrize(
    ("curve", "crossing", "onset", "recrossings"),
    [
        ([0.1, 0.3, 0.7, 0.9], "sustained", 10**2.5, 0),
        ([0.4, 0.6, 0.2, 0.8], "sustained", 10**3.5, 1),
        ([0.4, 0.6, 0.2, 0.8], "first", 10**1.5, 1),
        ([0.6, 0.7, 0.8, 0.9], "sustained", EARLY, 0),
        ([0.6, 0.7, 0.8, 0.4], "sustained", NEVER, 1),
        ([0.6, 0.7, 0.8, 0.4], "first", EARLY, 1),
        ([0.5, 0.5, 0.5, 0.5 + 1e-15], "sustained", NEVER, 0),
        ([0.1, 0.5, 0.9, 0.9], "sustained", 100, 0),
        ([0.1, np.nan, 0.9, 0.9], "sustained", np.nan, 0),
    ],
)
def test_onsets(curve, crossing, onset, recrossings):
    found = find_onsets(np.array(curve)[None, :, None], SIZES, 0.5, crossing)
    assert (found.onset.item(), found.recrossings.item()) == (pytest.approx(onset, nan_ok=True), recrossings)


@pytest.mark.parametrize(
    ("onsets", "ordering", "verdict"),
    [
        ([EARLY, 5, 6], "a > b > c", "holds"),
        ([EARLY, EARLY, 6], "a = b > c", "tied"),
        ([4, 5, 5], "a > b = c", "tied"),
        ([EARLY, EARLY, NEVER], "a = b > (c)", "unresolved"),
        ([4, NEVER, NEVER], "a > (b) = (c)", "unresolved"),
        ([NEVER, 4, NEVER], "b > (a) = (c)", "reversed"),
        ([4, 6, 5], "a > c > b", "reversed"),
        ([6, 5, np.nan], None, "incomplete"),
    ],
)
def test_orderings_and_verdicts(onsets, ordering, verdict):
    block = np.array([onsets, [3, 2, 1]], float).T
    spellings, which = orderings(block, "abc")
    assert [spellings[each] for each in which] == [ordering, "c > b > a"]
    assert VERDICTS[verdicts(block)[0]] == verdict
