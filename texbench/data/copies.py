"""Near copies: images that are the same but for compression, size, flips, a slight crop, contrast or a few marks.

Coarse outlines propose a few candidates for each image. Each candidate is then aligned, and is a copy only if its
fine detail agrees all over the image. That verdict rests on the two images alone, not on the rest of the set.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.images.thumbnail import SIDE, thumbnail_pixels
from texbench.workers import Workers

#: The least similarity of a copy. Unrelated detail scores about 0, and the same detail 1.
THRESHOLD = 0.5

#: How many others each image is aligned with.
CANDIDATES = 2
COARSE_SIDE = SIDE // 2
#: An outline holds this many of the lowest frequencies along each axis.
WAVES = 9
#: The parts of an image that are sought among the others: width, and centre across and down, in image widths.
CROPS = (
    (1.0, 0.0, 0.0),
    (0.85, 0.0, 0.0),
    *((0.92, across, down) for across in (-0.035, 0.035) for down in (-0.035, 0.035)),
)
#: Flips and quarter turns: whether to transpose, then the direction across and down.
TURNS = tuple((transpose, across, down) for transpose in (False, True) for across in (1, -1) for down in (1, -1))
#: Larger sets try only the likeliest turns of each image, since the work grows with the square of their size.
SMALL_SET = 6000
LIKELY_TURNS = 3
#: Images searched for in one step. It is fixed, so that rounding does not depend on the number of jobs.
BLOCK = 16
#: The correlation that a candidate must have at each step of its alignment. Most fail early, which saves time.
COARSE_PROGRESS = (0.18, 0.33, 0.45, 0.55, 0.55)
FINE_PROGRESS = (0.4, 0.5, 0.5)

#: Detail below this many grey levels may be only rounding, which leaves about 0.04.
FAINT = 0.15
#: Where the ratio of two images' variances is this many times off its median, one of them carries a mark.
MARKED = 2.5
#: Fewer separate spots of detail than this can agree by chance. An image full of sharp detail has over 150.
LEAST_SPOTS = 50
#: The share of the middle's rows, and of its columns, that must hold detail. A line of text fills too few.
LEAST_SPREAD = 0.7


class Match(NamedTuple):
    first: int
    second: int
    similarity: float


class _Candidate(NamedTuple):
    """The image `other` may show one of the CROPS of `image`, after one of the TURNS."""

    image: int
    other: int
    crop: int
    turn: int


def near_copies(thumbnails: Sequence[bytes], workers: Workers, owners: Array | None = None) -> list[Match]:
    """Enough pairs of copies to connect each group of them, in order. Images of one owner are not compared."""
    if len(thumbnails) < 2:
        return []
    images = np.arange(len(thumbnails))
    search = _Search(thumbnails, images if owners is None else owners)
    similarities: dict[tuple[int, int], float] = {}
    # Each image starts in a group of its own, which bears the number of one of its members.
    groups, pending = images.copy(), images
    while len(pending):
        blocks = [pending[start : start + BLOCK] for start in range(0, len(pending), BLOCK)]
        joined = []
        for matches in workers.split(partial(search.matches, groups), blocks):
            for first, second, similarity in matches:
                similarities[first, second] = max(similarity, similarities.get((first, second), 0))
                groups[groups == groups[second]] = groups[first]
                joined.append(first)
        # A group may have filled its members' few candidates, so one member looks again, outside it.
        pending = np.unique(groups[joined])
    return [Match(*pair, similarity) for pair, similarity in sorted(similarities.items())]


class _Search:
    """Every image's outline, turned upright, among which the crops and turns of any image can be sought."""

    def __init__(self, thumbnails: Sequence[bytes], owners: Array) -> None:
        self._thumbnails, self._owners = thumbnails, owners
        self._coarse = np.empty((len(thumbnails), COARSE_SIDE, COARSE_SIDE), np.float32)
        for index, stored in enumerate(thumbnails):
            self._coarse[index] = _coarse(thumbnail_pixels(stored))
        whole = _outlines(self._coarse, CROPS[0])
        self._whitening = _whitening(whole)
        turned = _turned_outlines(whole)
        self._upright = _uprightness(turned).argmax(axis=-1)
        self._targets = self._comparable(turned[np.arange(len(whole)), self._upright])
        self._turns_tried = len(TURNS) if len(thumbnails) <= SMALL_SET else LIKELY_TURNS

    def matches(self, groups: Array, images: Array) -> list[Match]:
        """Copies of these images in other groups."""
        matches = []
        for candidate in self._candidates(groups, images):
            similarity = self._similarity(candidate)
            if similarity >= THRESHOLD:
                first, second = sorted((candidate.image, candidate.other))
                matches.append(Match(first, second, similarity))
        return matches

    def _comparable(self, outlines: Array) -> Array:
        whitened = outlines.reshape(-1, WAVES**2) @ self._whitening
        return whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-6)

    def _candidates(self, groups: Array, images: Array) -> list[_Candidate]:
        turned = _turned_outlines(np.stack([_outlines(self._coarse[images], crop) for crop in CROPS], axis=1))
        turns = np.argsort(-_uprightness(turned))[..., : self._turns_tried]
        views = self._comparable(np.take_along_axis(turned, turns[..., None], axis=2))
        scores = (views @ self._targets.T).reshape(len(images), -1, len(self._targets))
        candidates = []
        for image, image_scores, image_turns in zip(images.tolist(), scores, turns, strict=True):
            best = image_scores.max(axis=0)
            best[(self._owners == self._owners[image]) | (groups == groups[image])] = 0
            for _ in range(CANDIDATES):
                other = int(best.argmax())
                if best[other] <= 0:
                    break
                best[other] = 0
                crop, rank = divmod(int(image_scores[:, other].argmax()), self._turns_tried)
                candidates.append(_Candidate(image, other, crop, image_turns[crop, rank]))
        return candidates

    def _similarity(self, candidate: _Candidate) -> float:
        image, other, crop, turn = candidate
        width, across, down = CROPS[crop]
        transpose, flip_across, flip_down = TURNS[turn]
        if transpose:
            across, down = down, across
        start = _Window(width, width, across * flip_across, down * flip_down)
        upright = self._upright[other]
        moving, fixed = _turned(self._coarse[image], turn), _turned(self._coarse[other], upright)
        window = _aligned(moving, fixed, start, COARSE_PROGRESS)
        if window is None:
            return 0
        moving = _turned(thumbnail_pixels(self._thumbnails[image]), turn)
        fixed = _turned(thumbnail_pixels(self._thumbnails[other]), upright)
        if _is_lossless_copy(moving, fixed):
            return 1.0
        window = _aligned(_levelled(_detail(moving), 2), _levelled(_detail(fixed), 2), window, FINE_PROGRESS)
        if window is None:
            return 0
        return _agreement(moving, fixed, window)


def _blurred(pixels: Array, sigma: float) -> Array:
    side = 2 * round(2 * sigma) + 1
    return cv2.GaussianBlur(pixels, (side, side), sigma)


def _levelled(detail: Array, sigma: float) -> Array:
    """The same contrast everywhere, so that a rim or lettering weighs no more than the tissue."""
    return detail / np.sqrt(_blurred(detail * detail, sigma) + FAINT**2)


def _coarse(pixels: Array) -> Array:
    """Features wide enough to overlap before two copies are aligned."""
    small = _blurred(cv2.resize(pixels, (COARSE_SIDE, COARSE_SIDE), interpolation=cv2.INTER_AREA), 0.7)
    return _levelled(small - _blurred(small, 2), 2)


def _detail(pixels: Array) -> Array:
    """Features a few pixels wide: finer than anatomy that people share, coarser than what resampling alters."""
    smooth = _blurred(pixels, 1)
    return smooth - _blurred(smooth, 1.2)


def _turned(pixels: Array, turn: int) -> Array:
    transpose, across, down = TURNS[turn]
    return np.ascontiguousarray((pixels.T if transpose else pixels)[::down, ::across])


@cache
def _waves(width: float, centre: float) -> Array:
    """Cosines over part of an axis. They fade toward its ends, where crops, frames and lettering are."""
    place = np.clip(((np.arange(COARSE_SIDE) + 0.5) / COARSE_SIDE - 0.5 - centre) / width + 0.5, 0, 1)
    return (np.cos(np.pi * np.arange(WAVES)[:, None] * place) * np.sin(np.pi * place)).astype(np.float32)


def _outlines(coarse: Array, crop: tuple[float, float, float]) -> Array:
    width, across, down = crop
    return _waves(width, down) @ coarse @ _waves(width, across).T


def _turned_outlines(outlines: Array) -> Array:
    """Flat outlines of all TURNS, along a new axis. A flip changes the sign of the odd waves."""
    order = np.arange(WAVES)
    turned = [
        (outlines.mT if transpose else outlines) * np.outer(down**order, across**order).astype(np.float32)
        for transpose, across, down in TURNS
    ]
    return np.stack(turned, axis=-3).reshape(*outlines.shape[:-2], len(TURNS), WAVES**2)


def _uprightness(turned: Array) -> Array:
    """How nearly the lowest waves slope in one chosen direction. Copies mostly agree on the turn that does best."""
    return turned[..., 1] * np.cos(np.pi / 8) + turned[..., WAVES] * np.sin(np.pi / 8)


def _whitening(outlines: Array) -> Array:
    """A matrix that plays down what many images share, such as their layout."""
    turned = _turned_outlines(outlines).reshape(-1, WAVES**2)
    variances, axes = np.linalg.eigh(turned.T @ turned / len(turned))
    # In a small set, what seems shared is each image's own outline, so less is played down.
    floor = (0.3 + WAVES**2 / len(outlines)) * variances.mean() + 1e-6
    return axes / np.sqrt(variances + floor)


class _Window(NamedTuple):
    """A part of an image: its size, and its centre's distance from the image's, in image widths."""

    width: float
    height: float
    across: float
    down: float

    def cut(self, pixels: Array) -> Array:
        """This part, at the size of the whole. What lies beyond the image is 0."""
        side = len(pixels)
        left = (1 - self.width) * (side - 1) / 2 + self.across * side
        top = (1 - self.height) * (side - 1) / 2 + self.down * side
        matrix = np.array([[self.width, 0, left], [0, self.height, top]])
        return cv2.warpAffine(pixels, matrix, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _aligned(moving: Array, fixed: Array, window: _Window, progress: Sequence[float]) -> _Window | None:
    """The window of `moving` that shows `fixed`, by Gauss-Newton steps. None if they make too little progress."""
    side = len(fixed)
    place = (np.arange(side, dtype=np.float32) - (side - 1) / 2) / side
    across, down = (cv2.Sobel(fixed, -1, *axis, ksize=1, scale=side / 2) for axis in ((1, 0), (0, 1)))
    # What is seen is fitted as a gain times `fixed`, plus its change with the width, the height and the two shifts.
    terms = np.array([fixed, across * place, down * place[:, None], across, down]).reshape(5, -1)
    inverse = cv2.invert(terms @ terms.T, flags=cv2.DECOMP_CHOLESKY)[1]
    for least in progress:
        seen = window.cut(moving)
        gain, *errors = (inverse @ (terms @ seen.ravel())).tolist()
        if gain <= 0 or _correlation(seen, fixed) < least or _correlation(_middle(seen), _middle(fixed)) < least:
            return None
        window = _Window(*(value - error / gain for value, error in zip(window, errors, strict=True)))
        pixels_moved = side * max(map(abs, errors)) / gain
        if pixels_moved < 0.1:
            break
    return window


def _is_lossless_copy(one: Array, other: Array) -> bool:
    """Detail that is too faint to align still tells, where it agrees level for level."""
    difference = one - other
    is_one_offset = np.mean(difference == difference[SIDE // 2, SIDE // 2]) > 0.99
    return bool(is_one_offset and _middle(_uneven(other)).mean() > 0.5)


def _agreement(moving: Array, fixed: Array, window: _Window) -> float:
    """The local correlation of fine detail that three quarters of the image reach, and of its middle too.

    Flat parts, plain edges and marks on one image say nothing either way, and enough else must be left.
    """
    one, other = _detail(window.cut(moving)), _detail(fixed)
    one_variance, other_variance = _variance(one), _variance(other)
    inside = cv2.erode(window.cut(np.ones_like(moving)), np.ones((7, 7), np.uint8), borderValue=0) > 0.99
    edges, spots = _structure(one + other)
    telling = inside & (np.minimum(one_variance, other_variance) > FAINT**2) & _uneven(fixed) & ~edges
    if not telling.any():
        return 0
    contrast = np.log(one_variance / other_variance)
    telling &= np.abs(contrast - _quantile(contrast[telling], 0.5)) < np.log(MARKED)
    spread = min(_middle(telling).any(axis=0).mean(), _middle(telling).any(axis=1).mean())
    if spread < LEAST_SPREAD or spots[telling].sum() < LEAST_SPOTS:
        return 0
    correlation = _covariance(one, other) / np.sqrt(one_variance * other_variance)
    overall, central = correlation[telling], _middle(correlation)[_middle(telling)]
    return min(_quantile(overall, 0.25), _quantile(central, 0.25), 1.0)


def _quantile(values: Array, share: float) -> float:
    """Several times faster than NumPy's on so few values."""
    return float(np.sort(values)[int(share * len(values))])


def _local_mean(pixels: Array) -> Array:
    return cv2.blur(pixels, (7, 7))


def _covariance(one: Array, other: Array) -> Array:
    return _local_mean(one * other) - _local_mean(one) * _local_mean(other)


def _variance(pixels: Array) -> Array:
    return np.maximum(_covariance(pixels, pixels), 1e-6)


def _uneven(pixels: Array) -> Array:
    """Where the pixels themselves leave a plane. Wider filters spread lettering over the flat ground beside it."""
    return cv2.dilate(np.abs(pixels - cv2.blur(pixels, (3, 3))), np.ones((3, 3), np.uint8)) > 0.4


def _structure(detail: Array) -> tuple[Array, Array]:
    """From the structure tensor: where the slopes lie along one line, and how many separate spots a pixel holds."""
    across, down = (cv2.Sobel(detail, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
    xx, yy, xy = _local_mean(across * across), _local_mean(down * down), _local_mean(across * down)
    both_ways = np.sqrt(np.abs(xx * yy - xy * xy))
    return both_ways < 0.3 * (xx + yy), both_ways / (2 * np.pi * _variance(detail))


def _middle(pixels: Array) -> Array:
    margin = len(pixels) // 4
    return pixels[margin:-margin, margin:-margin]


def _correlation(one: Array, other: Array) -> float:
    """Of two images whose means are near 0."""
    one, other = one.ravel(), other.ravel()
    return float(one @ other) / (float(one @ one) * float(other @ other) + 1e-6) ** 0.5
