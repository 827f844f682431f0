import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from skimage.feature import graycomatrix, local_binary_pattern

from tests.reference import operators as slow
from texbench.features.extraction import checked_values
from texbench.images.picture import Moments, Picture
from texbench.operators import BUILT_IN, patterns
from texbench.operators.noise import noise_level
from texbench.operators.training import Training

IMAGE_OPERATORS = ["lbp", "elbp", "eltp", "clbp", "rank", "brief", "glcm", "gld"]


@st.composite
def images(draw, least=1, most=30):
    """Grey pixels and a mask. Few levels make ties; the extremes test for overflow."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = most - draw(st.integers(0, most - least)), most - draw(st.integers(0, most - least))
    kind = draw(st.sampled_from([np.uint8, np.uint16]))
    top = np.iinfo(kind).max
    levels = draw(st.sampled_from([np.arange(top + 1), np.arange(3), np.array([0, top]), np.array([7])]))
    grain = draw(st.sampled_from([1, 1, 8]))
    pixels = random.choice(levels, shape).repeat(grain, 0).repeat(grain, 1)[: shape[0], : shape[1]].astype(kind)
    holes = draw(st.sampled_from([None, 0.002, 0.05]))
    return pixels, None if holes is None else (random.random(shape) > holes).astype(np.uint8)


rings = st.fixed_dictionaries(
    {
        "scales": st.sampled_from([[1], [2], [3], [1, 2]]),
        "shape": st.sampled_from(["circle", "square"]),
        "mapping": st.sampled_from(["u2", "riu2", "none"]),
    }
)


def fitted(kind, picture, **options):
    channels = picture.channels[:3]
    training = Training(picture.depth, channels, [{channel: picture.moments(channel) for channel in picture.channels}])
    return BUILT_IN[kind](**options).fitted(training)


def fast(kind, pixels, mask=None, **options):
    picture = Picture.of(pixels, mask)
    operator = fitted(kind, picture, **options)
    return checked_values(operator, picture, sum(operator.blocks().values())).tolist()


def joined(blocks):
    return [count for block in blocks for count in block]


@given(images(), rings, st.sampled_from([">=", "<="]), st.booleans())
@settings(max_examples=120)
def test_lbp_and_elbp_equal_the_reference(image, ring, compare, gradients):
    expected = slow.lbp(slow.Plane.of(*image), **ring, compare=compare, gradients=gradients)
    assert fast("elbp" if gradients else "lbp", *image, **ring, compare=compare) == joined(expected)


@given(images(), rings, st.sampled_from([0, 0.1, 3]), st.sampled_from([0.0, 1.0, 30.7, 200.1]))
@settings(max_examples=80)
def test_eltp_equals_the_reference(image, ring, alpha, beta):
    grey_range = (0, np.iinfo(image[0].dtype).max)
    expected = slow.eltp(slow.Plane.of(*image), **ring, alpha=alpha, beta=beta, grey_range=grey_range)
    assert fast("eltp", *image, **ring, alpha=alpha, beta=beta, range=grey_range) == joined(expected)


@given(images(), rings, st.sampled_from(["joint", "concatenate"]))
def test_clbp_equals_the_reference(image, ring, combine):
    assert fast("clbp", *image, **ring, combine=combine) == joined(
        slow.clbp(slow.Plane.of(*image), **ring, combine=combine)
    )


@given(images())
def test_rank_equals_the_reference(image):
    assert fast("rank", *image) == joined(slow.rank(slow.Plane.of(*image)))


@given(
    images(),
    st.sampled_from(["glcm", "gld"]),
    st.sampled_from([2, 7, 256, 300]),
    st.sampled_from([(0, 255), (1, 40000)]),
)
def test_pair_operators_equal_the_reference(image, kind, levels, grey_range):
    expected = getattr(slow, kind)(slow.Plane.of(*image), levels, grey_range)
    assert fast(kind, *image, levels=levels, range=grey_range) == joined(expected)


@given(images(least=12, most=40), st.sampled_from([1, 8, 16, 17]), st.sampled_from([0, 0.4, 3]))
def test_brief_equals_the_reference(image, bits, threshold):
    options = {"patch": 9, "bits": bits, "threshold": threshold}
    sigma = noise_level(*image)
    assert sigma == pytest.approx(slow.noise(*image), rel=1e-4, abs=1e-5)
    expected = slow.brief(
        slow.Plane.of(*image), fitted("brief", Picture.of(*image), **options).pairs, threshold * sigma
    )
    assert fast("brief", *image, **options) == joined(expected)


def test_brief_pairs_follow_the_seed_and_stay_in_the_patch():
    pairs = [BUILT_IN["brief"]().fitted(Training(8, ("gray",), [], seed)).pairs for seed in (0, 0, 1)]
    assert pairs[0] == pairs[1] != pairs[2]
    assert len(set(pairs[0])) == 16 and np.abs(pairs).max() <= 13


@pytest.mark.parametrize("kind", IMAGE_OPERATORS)
@pytest.mark.parametrize("masked", [False, True])
def test_strips_of_a_large_image_join_up(kind, masked, monkeypatch):
    random = np.random.default_rng(0)
    pixels, mask = random.integers(0, 256, (700, 190), np.uint8), random.random((700, 190)) > 0.001 if masked else None
    in_strips = fast(kind, pixels, mask)
    monkeypatch.setattr(patterns, "_STRIP_PIXELS", pixels.size)
    assert in_strips == fast(kind, pixels, mask)


@pytest.mark.parametrize("kind", IMAGE_OPERATORS)
def test_separate_parts_of_a_mask_add_up(kind):
    # A gap longer than a vector is skipped. Both parts hold the same pixels, so they share their thresholds.
    part = np.random.default_rng(0).integers(0, 256, (45, 50), np.uint8)
    pixels, mask = np.zeros((2, 120, 300), np.uint8)
    for top, left in ((3, 7), (30, 240)):
        pixels[top : top + 45, left : left + 50], mask[top : top + 45, left : left + 50] = part, 1
    assert fast(kind, pixels, mask) == [2 * count for count in fast(kind, part)]


@pytest.mark.parametrize(("kind", "options"), [("elbp", {"scales": [1], "mapping": "none"}), ("histogram", {})])
def test_a_large_image_is_counted_on_every_third_row(kind, options):
    pixels = np.random.default_rng(0).integers(0, 256, (60, 50), np.uint8)
    margin = fitted(kind, Picture.of(pixels), **options).support() // 2
    rows = [row for row in range(0, 60, 3) if margin <= row < 60 - margin]
    expected = np.sum([fast(kind, pixels[row - margin : row + margin + 1], **options) for row in rows], axis=0)
    assert fast(kind, pixels, **options, enough_pixels=1000) == expected.tolist()
    assert fast(kind, pixels, **options, enough_pixels=1001) == fast(kind, pixels, **options)


def test_a_description_speaks_of_sampled_rows_only_where_there_are_some():
    picture = Picture.of(np.zeros((60, 50), np.uint8))
    assert "every third row from 3,000 pixels on" in fitted("lbp", picture, enough_pixels=1000).describe()
    assert "row" not in fitted("lbp", picture, enough_pixels=1001).describe()


@given(images(), st.sampled_from([1, 20]))
def test_moments_are_exact(image, zoom):
    pixels, mask = (None if part is None else part.repeat(zoom, 0).repeat(zoom, 1) for part in image)
    values = pixels[... if mask is None else mask > 0].astype(np.int64)
    assume(values.size)
    expected = Moments(values.size, values.sum(), (values**2).sum(), values.min(), values.max())
    assert Picture.of(pixels, mask).moments("gray") == expected


@pytest.mark.parametrize("kind", IMAGE_OPERATORS)
def test_blocks_go_channel_by_channel(kind):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 37, 3), np.uint8) // np.array([1, 2, 9], np.uint8)
    assert fast(kind, pixels) == joined(fast(kind, pixels[..., channel].copy()) for channel in range(3))


def test_block_names():
    picture = Picture.of(np.zeros((30, 30, 3), np.uint8))
    assert list(fitted("lbp", picture).blocks())[2:4] == ["red.s3", "green.s1"]
    assert list(fitted("eltp", picture).blocks().items())[1] == ("red.s1.vertical", 116)
    assert list(fitted("glcm", picture, channels=["green"]).blocks()) == [
        "green.0",
        "green.45",
        "green.90",
        "green.135",
    ]


@pytest.mark.parametrize("kind", ["lbp", "elbp"])
def test_adding_a_constant_changes_nothing(kind):
    pixels = np.random.default_rng(0).integers(0, 4, (40, 40), np.uint16)
    assert fast(kind, pixels) == fast(kind, pixels + 65000)


@pytest.mark.parametrize("kind", IMAGE_OPERATORS)
def test_an_image_of_the_stated_support_counts_in_every_block(kind):
    operator = fitted(kind, Picture.of(np.zeros((2, 2), np.uint8)))
    counts = np.array(fast(kind, np.zeros((operator.support(),) * 2, np.uint8)))
    assert counts.reshape(len(operator.blocks()), -1).sum(axis=1).all()


def test_lbp_equals_scikit_image_away_from_ties():
    pixels = np.random.default_rng(0).integers(0, 2**16, (24, 24), np.uint16)
    differences = slow.Plane.of(pixels, None).differences(1, "circle")
    clear = [at for at, ring in differences.items() if min(map(abs, ring)) > 4096 * 40]
    theirs = local_binary_pattern(pixels, 8, 1)
    assert len(clear) > 400
    for y, x in clear:
        assert (
            np.argmax(fast("lbp", pixels[y - 1 : y + 2, x - 1 : x + 2].copy(), scales=1, mapping="none"))
            == theirs[y, x]
        )


def test_glcm_gives_haralicks_example():
    pixels = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]], np.uint8)
    matrices = np.reshape(fast("glcm", pixels, levels=4, range=(0, 3)), (4, 4, 4)).tolist()
    assert matrices[0] == [[4, 2, 1, 0], [2, 4, 0, 0], [1, 0, 6, 1], [0, 0, 1, 2]]
    assert matrices[1] == [[4, 1, 0, 0], [1, 2, 2, 0], [0, 2, 4, 1], [0, 0, 1, 0]]


@pytest.mark.parametrize("side", [50, 900])
def test_glcm_equals_scikit_image(side):
    pixels = np.random.default_rng(0).integers(0, 256, (side, side + 3), np.uint8)
    theirs = graycomatrix(pixels, [1], np.radians([0, 135, 90, 45]), symmetric=True)
    assert fast("glcm", pixels) == theirs[:, :, 0].transpose(2, 0, 1).ravel().tolist()
