"""The operators as a careful user would write them, with scikit-image, OpenCV and vectorised NumPy.

All the peers filter, erode and count with OpenCV, which is faster at those than SciPy and NumPy.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
from skimage.feature import graycomatrix, local_binary_pattern

from benchmarks import peer_numba

Array = np.ndarray
RINGS = ((1.0, 1), (2.4298716, 3), (5.4424964, 7))
UNIFORM = [code for code in range(256) if (code ^ ((code << 1 | code >> 7) & 255)).bit_count() <= 2]
SQUARE = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
warnings.filterwarnings("ignore", "Applying `local_binary_pattern` to floating-point")


def shifted(plane: Array, margin: int, down: int = 0, across: int = 0) -> Array:
    return plane[margin + down : len(plane) - margin + down, margin + across : plane.shape[1] - margin + across]


def histogram(codes: Array, bins: int, inside: Array | None) -> Array:
    return cv2.calcHist([codes], [0], inside, [bins], [0, bins]).ravel()


def interior(mask: Array | None, margin: int) -> Array | None:
    return None if mask is None else shifted(cv2.erode(mask, np.ones((2 * margin + 1,) * 2, np.uint8)), margin)


def deviation(plane: Array, mask: Array | None) -> float:
    return cv2.meanStdDev(plane, mask=mask)[1].item()


def packed(bits: Iterator[Array], kind: type = np.uint8) -> Array:
    return sum(bit.view(np.uint8) * kind(1 << place) for place, bit in enumerate(bits))


def circle_differences(plane: Array, radius: float) -> Iterator[Array]:
    margin = int(np.ceil(radius))
    for angle in np.arange(8) * np.pi / 4:
        y, x = np.round([-radius * np.sin(angle), radius * np.cos(angle)], 9).tolist()
        corners = {(int(row), int(column)) for row in (np.floor(y), np.ceil(y)) for column in (np.floor(x), np.ceil(x))}
        total = sum(
            (1 - abs(y - row)) * (1 - abs(x - column)) * shifted(plane, margin, row, column) for row, column in corners
        )
        yield total - shifted(plane, margin)


def skimage_codes(plane: Array, radius: float) -> list[Array]:
    return [shifted(local_binary_pattern(plane, 8, radius), int(np.ceil(radius))).astype(np.uint8)]


def numpy_codes(plane: Array, radius: float, threshold: float | None = None) -> list[Array]:
    differences = list(circle_differences(plane, radius))
    codes = [packed(difference >= (threshold or 0) for difference in differences)]
    if threshold is not None:
        codes.append(packed(difference <= -threshold for difference in differences))
    return codes


def ring_blocks(
    plane: Array, mask: Array | None, codes: Callable[[Array, float], list[Array]], gradients: bool
) -> list[Array]:
    blocks = []
    for radius, window in RINGS:
        planes = [cv2.boxFilter(plane, cv2.CV_32F, (window, window))]
        if gradients:
            across, down = cv2.Sobel(planes[0], -1, 1, 0), cv2.Sobel(planes[0], -1, 0, 1)
            planes = [across, down, (across + down) / 2]
        blur = window // 2 + gradients
        inside = interior(mask, blur + int(np.ceil(radius)))
        for filtered in planes:
            halves = codes(shifted(filtered, blur), radius)
            blocks.append(np.concatenate([histogram(half, 256, inside)[UNIFORM] for half in halves]))
    return blocks


def eltp_threshold(sigma: float, beta: float) -> float:
    return float(np.sqrt(beta) + (0.1 if sigma > beta else -0.1) * sigma)


def square_lbp(plane: Array, mask: Array | None) -> list[Array]:
    return [histogram(packed(shifted(plane, 1, *step) >= shifted(plane, 1) for step in SQUARE), 256, interior(mask, 1))]


def numba_square_lbp(plane: Array, mask: Array | None) -> list[Array]:
    return [histogram(peer_numba.square_codes(plane), 256, interior(mask, 1))]


def rank(plane: Array, mask: Array | None) -> list[Array]:
    ranks = sum((shifted(plane, 1, *step) < shifted(plane, 1)).view(np.uint8) for step in SQUARE)
    return [histogram(ranks, 9, interior(mask, 1))]


def clbp(plane: Array, mask: Array | None) -> list[Array]:
    inside, centres = interior(mask, 1), shifted(plane, 1)
    neighbours = [shifted(plane, 1, *step) for step in SQUARE]
    magnitudes = [cv2.absdiff(neighbour, centres) for neighbour in neighbours]
    mean = int(np.ceil(np.mean([cv2.mean(magnitude, inside)[0] for magnitude in magnitudes])))
    signs = packed(neighbour >= centres for neighbour in neighbours)
    large = packed(magnitude >= mean for magnitude in magnitudes)
    bright = (centres >= int(np.ceil(cv2.mean(plane, mask)[0]))).view(np.uint8)
    return [histogram(signs, 256, inside), histogram(large, 256, inside), histogram(bright, 2, inside)]


def brief(plane: Array, mask: Array | None, pairs: Sequence[Sequence[int]]) -> list[Array]:
    values, clear = plane.astype(np.float32), interior(mask, 8)
    residual = shifted(values - cv2.GaussianBlur(values, (17, 17), 2), 8)
    limit, margin = 3 * deviation(residual, clear), int(np.abs(pairs).max())
    bits = (shifted(values, margin, *pair[:2]) - shifted(values, margin, *pair[2:]) > limit for pair in pairs)
    return [histogram(packed(bits, np.uint16), 2 ** len(pairs), interior(mask, margin))]


def levels(plane: Array) -> Array:
    return plane if plane.itemsize == 1 else (plane >> 8).astype(np.uint8)


def glcm(plane: Array, mask: Array | None) -> list[Array]:
    # Pixels outside the mask get a level of their own, whose row and column are dropped.
    image = levels(plane) if mask is None else np.where(mask, levels(plane), np.uint16(256))
    matrices = graycomatrix(image, [1], np.radians([0, 135, 90, 45]), 256 + (mask is not None), symmetric=True)
    return [matrices[:256, :256, 0, direction].ravel() for direction in range(4)]


def gld(plane: Array, mask: Array | None) -> list[Array]:
    image, inside = levels(plane), interior(mask, 1)
    return [histogram(cv2.absdiff(shifted(image, 1, *step), shifted(image, 1)), 256, inside) for step in SQUARE[:4]]
