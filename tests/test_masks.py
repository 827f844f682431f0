"""What operators see. Every image here is simulated."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from texbench.errors import UserError
from texbench.features.extraction import checked_values
from texbench.images.decoded import Decoded, Header
from texbench.images.field_of_view import field_and_surround
from texbench.images.picture import Picture
from texbench.images.preparation import Preparation
from texbench.operators import BUILT_IN, Operator
from texbench.operators.training import Training

SIDE = 128
DOWN, ACROSS = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
RADIUS, DEPTH = np.hypot(DOWN, ACROSS), np.hypot(DOWN + 1.2, ACROSS)
FIELDS = {
    "circle": RADIUS < 0.9,
    "cut circle": RADIUS < 1.15,
    "small": RADIUS < 0.3,
    "octagon": (abs(ACROSS - 0.15) < 0.75) & (abs(DOWN) < 0.9) & (abs(ACROSS - 0.15) + abs(DOWN) < 1.3),
    "fan": (DEPTH > 0.7) & (DEPTH < 2.1) & (abs(ACROSS) < 0.6 * (DOWN + 1.2)),
    "letterbox": abs(DOWN) < 0.75,
}
OPTIONS = {"brief": {"bits": 8, "patch": 9}, "glcm": {"levels": 32}, "clbp": {"combine": "concatenate"}}
OPERATORS = [
    kind(**OPTIONS.get(name, {})) for name, kind in BUILT_IN.items() if issubclass(kind, Operator) and name != "network"
]
OPERATORS.append(BUILT_IN["clbp"](mapping="riu2"))

seeds, depths = st.integers(0, 2**32 - 1), st.sampled_from([np.uint8, np.uint16])


def tissue(seed=0, lowest=70, highest=200):
    return np.random.default_rng(seed).integers(lowest, highest, (SIDE, SIDE, 3), np.uint8)


def framed(pixels, field, colour, noise=0):
    surround = np.add(colour, np.random.default_rng(1).integers(-noise, noise + 1, pixels.shape))
    return np.where(field[..., None], pixels, surround.clip(0, 255).astype(np.uint8))


def deepened(pixels, depth):
    return pixels.astype(depth) * (np.iinfo(depth).max // 255)


def prepared(pixels, mask=None, **options):
    return Preparation(**options).apply(Decoded(pixels, Header("PNG"), mask), "image.png")


def field_of(pixels, mask=None):
    return prepared(pixels, mask, fov=True)[0].mask


def features(pixels, mask, **options):
    picture, image = prepared(pixels, mask, **options)
    training = Training(picture.depth, picture.channels[:1], [image.moments], side=image.side)
    operators = [operator.fitted(training) for operator in OPERATORS]
    values = [checked_values(operator, picture, sum(operator.blocks().values())).tobytes() for operator in operators]
    return image.moments, values


@settings(max_examples=40)
@given(seeds, depths, st.none() | st.integers(24, 200), st.booleans(), st.integers(70, SIDE), st.booleans())
def test_nothing_outside_a_mask_changes_a_feature(seed, depth, resize, fov, width, grey):
    random = np.random.default_rng(seed)
    pixels = deepened(framed(tissue(seed), FIELDS["circle"], random.choice([0, 40])), depth)[:, :width]
    mask = (np.hypot(DOWN - random.uniform(-0.6, 0.6), ACROSS + 0.4) < random.uniform(0.5, 1.2))[:, :width]
    mask &= random.random(mask.shape) > 0.002
    white = np.iinfo(depth).max
    outsides = 0, white, random.integers(0, white, pixels.shape)
    images = [np.where(mask[..., None], pixels, outside).astype(depth) for outside in outsides]
    first, *others = (features(image[..., 0] if grey else image, mask, resize=resize, fov=fov) for image in images)
    assert others == [first, first]


@settings(max_examples=40)
@given(
    seeds,
    depths,
    st.none() | st.integers(40, 200),
    st.sampled_from(list(FIELDS)),
    st.sampled_from([0, 16, 24, 40, (10, 20, 45), 235, 255]),
    st.integers(0, 4),
    st.booleans(),
)
def test_nothing_in_a_surround_changes_a_feature(seed, depth, resize, shape, colour, noise, caption):
    black, other = framed(tissue(seed), FIELDS[shape], 0), framed(tissue(seed), FIELDS[shape], colour, noise)
    if caption:
        other[2:6, 2:6] = other[-3, 3:9] = 255, 255, 0
    first, second = (features(deepened(image, depth), None, resize=resize, fov=True) for image in (black, other))
    assert first == second


@pytest.mark.parametrize("shape", FIELDS)
@pytest.mark.parametrize("colour", [0, 16, 40, (20, 30, 60), 255])
def test_the_field_is_found_through_jpeg_ringing(shape, colour):
    pixels, inside = (
        np.kron(array, np.ones((4, 4, 1), np.uint8)) for array in (tissue(), FIELDS[shape][..., None].astype(np.uint8))
    )
    inside = inside[..., 0] > 0
    _, stored = cv2.imencode(".jpg", framed(pixels, inside, colour), [cv2.IMWRITE_JPEG_QUALITY, 80])
    field = field_of(cv2.imdecode(stored, cv2.IMREAD_COLOR))
    assert not field[~inside].any() and field[inside].mean() > 0.7


@pytest.mark.parametrize("level", [16, 24, 40])
def test_a_dim_field_is_told_from_a_grey_surround(level):
    dim = tissue(lowest=50, highest=75)
    picture, image = prepared(framed(dim, FIELDS["circle"], level, noise=2), fov=True)
    assert image.surround and np.array_equal(picture.mask, field_of(framed(dim, FIELDS["circle"], 0)))


@pytest.mark.parametrize(
    "pixels",
    [
        tissue(),
        np.full((SIDE, SIDE, 3), 90, np.uint8),
        (tissue(highest=74) + 120 * np.cos(RADIUS)[..., None]).astype(np.uint8),
        framed(tissue(), DOWN + 0.3 * ACROSS > 0, 240, noise=2),
        framed(tissue(), 0.6 + 0.2 * np.sin(3 * np.arctan2(ACROSS, DOWN)) > RADIUS, 240, noise=2),
    ],
    ids=["texture", "blank", "vignette", "edge of a section", "fragment on a slide"],
)
def test_no_surround_is_invented(pixels):
    assert field_and_surround(Picture.of(pixels).planes) is None


@pytest.mark.parametrize("level", [0, 40, 255])
def test_fov_takes_only_the_surround_from_a_mask(level):
    pixels = framed(tissue(), FIELDS["circle"], level)
    assert np.array_equal(field_of(pixels, RADIUS < 0.5), RADIUS < 0.5)
    two_parts = (ACROSS < -0.2) | (ACROSS > 0.4)
    field = field_of(pixels, two_parts)
    assert not field[RADIUS >= 0.9].any() and field[two_parts & (RADIUS < 0.8)].all()


@pytest.mark.parametrize(("resize", "inside"), [(4, range(2, 3)), (16, range(7, 11))])
def test_a_resized_mask_keeps_the_pixels_made_from_inside_it(resize, inside):
    mask = np.zeros((8, 8), bool)
    mask[:, 3:6] = True
    assert np.flatnonzero(prepared(tissue()[:8, :8], mask, resize=resize)[0].mask[0]).tolist() == list(inside)


@given(seeds, depths, st.integers(1, 90), st.integers(90, SIDE))
def test_shrinking_gives_the_levels_of_opencv(seed, depth, resize, width):
    pixels = deepened(tissue(seed, 0, 256), depth)[:, :width, 0]
    plane = prepared(pixels, resize=resize)[0].planes[0]
    assert np.array_equal(plane, cv2.resize(pixels, plane.shape[::-1], interpolation=cv2.INTER_AREA))


def test_a_mask_too_thin_to_resize_is_refused():
    with pytest.raises(UserError, match=r"image\.png: .* Raise `resize`"):
        prepared(tissue(), abs(DOWN) < 0.02, resize=16)


def test_the_first_rules_resize_masks_to_the_nearest_pixel_and_know_only_dark_surrounds():
    mask = FIELDS["circle"]
    assert np.array_equal(prepared(tissue(), mask, resize=64, first_rules=True)[0].mask, mask[1::2, 1::2])
    found = [prepared(framed(tissue(), mask, level), fov=True, first_rules=True)[1].surround for level in (16, 40)]
    assert found == [True, False]
