import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from mien.planes import halve_into, sample

compiled_sample = numba.njit(sample, boundscheck=True)
compiled_halve = numba.njit(halve_into, boundscheck=True)
sides = st.integers(2, 40)


def noise(height, width):
    return np.random.default_rng(width).integers(0, 256, (height, width), np.uint8)


@given(sides, sides)
def test_samples_are_bilinear_with_edges_that_repeat(height, width):
    plane = noise(height, width)
    xs, ys = np.random.default_rng(height).uniform(-5, 45, (2, 100)).astype(np.float32)
    expected = map_coordinates(plane.astype(float), [ys, xs], order=1, mode="nearest")
    assert compiled_sample(plane, xs, ys) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (2, 2), (3, 70_000)])
def test_no_place_reads_outside_its_plane(shape):
    places = np.array([np.nan, np.inf, -np.inf, 1e30, 69_999, 0], np.float32)
    assert (compiled_sample(np.full(shape, 7, np.uint8), places, places[::-1].copy()) == 7).all()


@given(sides, sides, st.integers(0, 5), st.integers(0, 5))
def test_halving_rounds_the_mean_of_each_block(height, width, left, top):
    plane, out = noise(2 * height + 5, 2 * width + 5), np.empty((height, width), np.uint8)
    compiled_halve(plane, out, left, top)
    blocks = plane[top:, left:][: 2 * height, : 2 * width].reshape(height, 2, width, 2)
    assert (out == np.floor(blocks.mean(axis=(1, 3)) + 0.5)).all()
