"""Near copies are found through the usual edits, and images that share only a template are not copies."""

import cv2
import numpy as np
import pytest

from texbench.data import copies
from texbench.data.copies import near_copies
from texbench.images.thumbnail import SIDE, thumbnail
from texbench.simulated.celiac import Celiac
from texbench.simulated.glaucoma import Glaucoma
from texbench.workers import SERIAL, Workers


def levels(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def noise(seed, side=128, blur=2.0, contrast=35):
    smooth = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(side, side)), (0, 0), blur)
    return levels(128 + contrast * smooth / smooth.std())


def simulated(cohort, images):
    _, sources = cohort(images=images).sheet()
    return [source.decode().pixels for source in sources]


def pairs(images, owners=None):
    return [match[:2] for match in near_copies([thumbnail(image) for image in images], SERIAL, owners)]


def recompressed(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_UNCHANGED)


def lettered(image, heights=(0.1, 0.95)):
    image, side = image.copy(), len(image)
    for height in heights:
        cv2.putText(image, "L9 12 MHz 4 cm", (side // 20, int(height * side)), 0, side / 330, (255, 255, 255))
    return image


def in_disc(image, surround, radius=0.42):
    down, across = np.indices(image.shape) / len(image) - 0.5
    return levels(np.where(np.hypot(down, across) < radius, image, surround))


def slope(seed, side=48):
    down, across = np.indices((side, side)) / side - 0.5
    return across * np.cos(seed) + down * np.sin(seed)


def turns(image):
    return [np.rot90(side, quarters) for side in (image, image[::-1]) for quarters in range(4)]


EDITS = {
    "recompressed": recompressed,
    "halved": lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "stretched": lambda image: cv2.resize(image, None, fx=2, fy=1.3),
    "trimmed": lambda image: image[2:, 2:],
    "cropped at a corner": lambda image: image[12:, :-12],
    "cropped all round": lambda image: image[12:-12, 12:-12],
    "dimmed": lambda image: levels(image * 0.6 + 20),
    "greyed": lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
    "16-bit": lambda image: image.astype(np.uint16) * 257,
    "lettered": lettered,
    "several": lambda image: recompressed(cv2.resize(np.rot90(lettered(image)[7:, 3:-5]), (150, 170))),
}

UNRELATED = {
    "small noise": lambda seed: noise(seed, 32, 1),
    "smooth noise": lambda seed: noise(seed, 32, 3),
    "blank": lambda seed: np.full((40, 40), seed % 3, np.uint8),
    "nearly blank": lambda seed: noise(seed, 40, 0.5, contrast=0.5),
    "gradient": lambda seed: levels(128 + 150 * slope(seed)),
    "edge": lambda seed: levels(np.where(slope(seed) > 0, 200, 40)),
    "disc": lambda seed: in_disc(noise(seed, 48, 1), surround=seed % 4 * 20),
    "empty disc": lambda seed: in_disc(noise(seed, 64, 0.5, contrast=0.5), surround=0, radius=0.3),
    "lettering round a small disc": lambda seed: lettered(in_disc(noise(seed), 0, 0.25), (0.1, 0.2, 0.85, 0.95)),
    "lettering all over": lambda seed: lettered(noise(seed), (0.1, 0.3, 0.5, 0.7, 0.9)),
    "lettering on a blank": lambda seed: lettered(noise(seed, 256, 0.5, contrast=1), (0.1, 0.5, 0.95)),
}


@pytest.fixture(scope="module", params=[Celiac, Glaucoma])
def cohort(request):
    return simulated(request.param, 24)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_matches_its_original_and_nothing_else(cohort, edit):
    edited = [EDITS[edit](image) for image in cohort[:3]]
    assert pairs([*cohort, *edited]) == [(index, len(cohort) + index) for index in range(3)]


@pytest.mark.parametrize("small_set", [0, copies.SMALL_SET])
def test_every_turn_of_a_cropped_copy_is_found(monkeypatch, small_set):
    monkeypatch.setattr(copies, "SMALL_SET", small_set)
    originals = [noise(seed, 40, 1) for seed in range(8)]
    turned = [turns(image[3:, :-2])[turn] for turn, image in enumerate(originals)]
    assert pairs(originals + turned) == [(index, index + 8) for index in range(8)]


@pytest.mark.parametrize("count", [2, 60])
@pytest.mark.parametrize("kind", UNRELATED)
def test_images_that_share_no_content_are_not_copies(kind, count):
    assert pairs([UNRELATED[kind](seed) for seed in range(count)]) == []


def test_a_template_that_few_images_have_is_no_copy():
    framed = [lettered(in_disc(noise(seed), 0)) for seed in range(3)]
    assert pairs(framed + [noise(seed) for seed in range(3, 40)]) == []


def test_a_large_group_is_connected_by_few_pairs():
    image = noise(0)
    found = pairs([image] * 100 + [recompressed(image[6:, 4:])] * 100)
    reached = {0}
    for _ in range(10):
        reached |= {index for pair in found if reached.intersection(pair) for index in pair}
    assert len(reached) == 200
    assert len(found) < 3 * 200


def test_repeats_within_an_owner_do_not_hide_a_copy_elsewhere():
    image = noise(0)
    found = pairs([image] * 5 + [image[5:]] * 5, owners=np.repeat([0, 1], 5))
    assert found
    assert all(first < 5 <= second for first, second in found)


def test_jobs_change_nothing():
    thumbnails = [thumbnail(turned) for seed in range(8) for turned in turns(noise(seed, 40, 1))]
    matches = near_copies(thumbnails, SERIAL)
    assert {(first // 8, second // 8) for first, second, _ in matches} == {(seed, seed) for seed in range(8)}
    assert near_copies(thumbnails, Workers(jobs=3)) == matches == sorted(matches)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 1), (1, 900, 3), (20, 5000), (701, 33, 3)])
def test_any_shape_has_a_thumbnail(shape, dtype):
    pixels = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape, dtype=dtype)
    assert len(thumbnail(pixels)) == SIDE * SIDE


def test_fewer_than_two_images_have_no_copies():
    assert pairs([]) == pairs([noise(0)]) == []
