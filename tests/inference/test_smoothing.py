import numpy as np
import pytest

from kinpose.inference.ops.one_euro import OneEuroFilter


@pytest.mark.parametrize("dropped_fraction", [0, 0.5])
def test_the_filter_reduces_noise_at_rest_and_lags_little_in_motion(dropped_fraction):
    rng = np.random.default_rng(0)
    times = np.flatnonzero(rng.random(120) >= dropped_fraction) / 30
    expected = 2 * np.maximum(times - 3, 0)
    one_euro = OneEuroFilter(min_cutoff_hz=1, cutoff_hz_per_speed=5)
    samples = zip(rng.normal(expected, 0.01), times, strict=True)
    errors = [
        one_euro.filter_points(np.array([[x]]), time).item() for x, time in samples
    ] - expected
    assert errors[(times > 0.3) & (times < 3)].std() < 0.007
    assert abs(errors[times > 3.6].mean()) < 2 / 30


def test_a_point_restarts_after_being_unknown():
    one_euro = OneEuroFilter(min_cutoff_hz=1, cutoff_hz_per_speed=0)
    actual = [
        one_euro.filter_points(np.array([[x]]), i / 30) for i, x in enumerate([0.0, np.nan, 5.0])
    ]
    assert np.array_equal(np.ravel(actual), [0, np.nan, 5], equal_nan=True)
