"""Windowed cross-correlation, against rMEA, plain NumPy and series with known coupling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.measures.pair import LAG_SIGNIFICANCE
from mien.measures.synchrony import Windows, cross_correlation, shuffled, synchrony
from synthetic.made_conversations import restless

WINDOWS = Windows(300, 50, 100)


def series(seed, count=600):
    return restless(seed, count, fps=10)


@pytest.mark.parametrize(
    ("windows_s", "has_gaps", "expected"),
    [
        ((30, 5, 10), False, (57, 0.09685419, -0.01702320)),
        ((10, 2, 5), False, (118, 0.13010743, -0.00532902)),
        ((30, 5, 10), True, (57, 0.12599455, -0.00703895)),
    ],
)
def test_it_equals_rmea_on_rmeas_sample(shared, windows_s, has_gaps, expected):
    """Windows, grand average and lead, from the table that rMEA's `MEAccf` loop gave in R."""
    first, second = np.loadtxt(shared / "formats/rmea_200_01.txt", skiprows=1).T
    rows = np.arange(len(first))
    if has_gaps:
        first[rows % 300 < 100] = second[rows % 700 < 150] = np.nan
    found = synchrony(first, second, Windows(*(25 * seconds for seconds in windows_s)))
    assert (len(found.by_window), found.value, found.lead) == pytest.approx(expected, abs=1e-7)


@given(st.integers(0, 999), st.integers(-8, 8))
def test_each_cell_is_pearsons_r_of_the_samples_that_both_have(seed, lag):
    random = np.random.default_rng(seed)
    first, second = np.where(random.random((2, 90)) < 0.2, np.nan, random.normal(5, 1, (2, 90)))
    x, y = first[20 + max(-lag, 0) :][:50], second[20 + max(lag, 0) :][:50]
    both = np.isfinite(x + y)
    z = cross_correlation(first, second, Windows(50, 8, 20))
    assert z[1, lag + 8] == pytest.approx(np.arctanh(np.corrcoef(x[both], y[both])[0, 1]))


def test_a_partner_who_mirrors_later_gives_that_lag():
    own = series(0, 606)
    leader, follower = own[6:], own[:-6] + 0.5 * series(1)
    found, reverse = synchrony(leader, follower, WINDOWS), synchrony(follower, leader, WINDOWS)
    assert (found.lag, reverse.lag) == pytest.approx((6, -6), abs=0.5)
    assert found.lag_p_value < 0.01
    assert found.lead > 0 > reverse.lead
    assert found.lead_p_value < 0.05
    assert found.value > found.chance


@pytest.mark.parametrize("missing", ["nothing", "own frames", "the same stretches"])
def test_unrelated_people_seldom_pass_chance(missing):
    random, passed, excess = np.random.default_rng(0), np.zeros(3), []
    for seed in range(100):
        pair = np.array([series(2 * seed, 150), series(2 * seed + 1, 150)])
        if missing == "own frames":
            pair[random.random(pair.shape) < 1 / 3] = np.nan
        elif missing == "the same stretches":
            pair[:, (np.arange(150) + seed) % 60 < 20] = np.nan
        found = synchrony(*pair, Windows(120, 30, 40))
        p_values = np.array([found.p_value, found.lag_p_value, found.lead_p_value])
        passed += p_values <= (0.05, LAG_SIGNIFICANCE, 0.05)
        excess.append(found.value - found.chance)
    assert passed.max() <= 10
    assert abs(np.mean(excess)) < 0.01


def test_stillness_or_time_that_is_never_shared_gives_nothing():
    assert synchrony(series(0), np.full(600, 0.3), WINDOWS) is None
    first, second = series(0, 350), series(1, 350)
    first[:175] = second[175:] = np.nan
    assert synchrony(first, second, WINDOWS) is None


@given(st.integers(0, 999))
def test_a_shuffle_keeps_the_values_and_the_places_of_gaps(seed):
    own = series(seed, 200)
    own[seed % 150 :][:40] = np.nan
    mixed = shuffled(own, 30, np.random.default_rng(seed))
    assert (np.isnan(mixed) == np.isnan(own)).all()
    np.testing.assert_array_equal(np.sort(mixed), np.sort(own))
