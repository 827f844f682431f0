import numpy as np
import pytest

from tests.reference import operators as slow
from tests.test_operators import fast, joined


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (131, 67), (3, 4099), (4099, 2)])
def test_differences_equal_the_reference_on_thin_images_and_across_chunks(shape, masked):
    random = np.random.default_rng(0)
    pixels = random.integers(0, 256, shape, np.uint8)
    mask = (random.random(shape) > 0.2).astype(np.uint8) if masked else None
    expected = slow.gld(slow.Plane.of(pixels, mask), 256, (0, 255))
    assert fast("gld", pixels, mask, range=(0, 255)) == joined(expected)
