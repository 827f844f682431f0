"""The covariance operator. Every image here is simulated."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reference import operators as slow
from tests.test_operators import images
from texbench.images.picture import Picture
from texbench.images.scale import PLAIN, Scale
from texbench.operators import Covariance


def measured(pixels, mask=None, scale=PLAIN, octaves=3, grey_range=(0, 255)):
    picture = Picture.of(pixels, mask, scale)
    operator = Covariance(channels=picture.channels[:3], octaves=octaves, range=grey_range)
    [values] = operator.measure(picture)
    assert [len(block) for block in values] == list(operator.blocks().values())
    return values


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@given(images(most=40), st.booleans())
@settings(max_examples=60)
@pytest.mark.filterwarnings("ignore:logm result")
def test_covariance_equals_the_reference(image, colour):
    pixels, mask = image
    if colour:
        pixels = np.dstack([pixels, pixels[::-1] // 2, pixels[:, ::-1]])
    grey_range = 0, np.iinfo(pixels.dtype).max
    expected = slow.covariance(pixels, mask, 3, grey_range)
    assert measured(pixels, mask, grey_range=grey_range) == pytest.approx(expected, abs=2e-3)


def test_a_ramp_varies_only_in_its_level():
    ramp = np.tile(np.arange(0, 120, 10, dtype=np.uint8), (12, 1))
    matrix = np.zeros((6, 6))
    matrix[np.triu_indices(6)] = measured(ramp)[0]
    assert matrix[0, 0] == pytest.approx(np.log1p(1000 * np.var(range(10, 110, 10))), abs=1e-4)
    assert not matrix[1:5].any()


@pytest.mark.parametrize(("zero", "step"), [(-32768, 1), (-100.0, 0.25)])
def test_the_way_in_which_values_are_stored_changes_nothing(zero, step):
    values = noise(40, 33)
    levels = ((values - np.float64(zero)) / step).astype(np.uint16)
    assert measured(levels, scale=Scale(zero, step)) == pytest.approx(measured(values), abs=1e-4)


def test_turning_or_mirroring_changes_nothing():
    # With sides of 2^n + 1, each octave keeps the same pixels from either end.
    pixels = noise(65, 33, 3)
    for turned in (np.rot90(pixels), pixels[::-1]):
        assert measured(turned.copy()) == pytest.approx(measured(pixels), abs=1e-3)


def test_a_blank_region_and_a_line_give_zeros():
    disc = np.hypot(*np.ogrid[-20:20, -20:20]) < 15
    assert not measured(np.where(disc[..., None], np.uint8([200, 90, 30]), noise(40, 40, 3)), disc).any()
    assert not measured(noise(40, 40), np.eye(40)).any()


def test_a_small_region_repeats_its_last_octave():
    mask = np.zeros((64, 64))
    mask[20:32, 20:32] = 1
    first, second, *others = measured(noise(64, 64), mask, octaves=4).tolist()
    assert first != second and others == [second, second]


def test_grey_stored_as_colour_has_no_chromatic_entries():
    grey = noise(40, 40)
    chromatic = np.triu_indices(18)[1] >= 6
    values = measured(np.dstack([grey] * 3))
    assert not values[:, chromatic].any()
    assert values[:, ~chromatic] == pytest.approx(measured(grey), abs=1e-4)


def test_every_third_row_gives_nearly_the_same_in_the_octaves_that_are_large_enough():
    picture = Picture.of(noise(300, 300))
    whole, sampled = (
        Covariance(channels=["gray"], octaves=2, range=(0, 255), enough_pixels=enough).measure(picture)[0]
        for enough in (None, 30_000)
    )
    assert 0 < np.abs(whole[0] - sampled[0]).max() < 0.05 and np.array_equal(whole[1], sampled[1])
