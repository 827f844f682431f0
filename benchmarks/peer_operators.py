"""The operators as a careful user would write them, with scikit-image, SciPy and vectorised NumPy."""

import warnings
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import ndimage
from skimage.feature import graycomatrix, local_binary_pattern

Array = np.ndarray
RINGS = ((1.0, 1), (2.4298716, 3), (5.4424964, 7))
UNIFORM = [code for code in range(256) if (code ^ ((code << 1 | code >> 7) & 255)).bit_count() <= 2]
SQUARE = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
warnings.filterwarnings("ignore", "Applying `local_binary_pattern` to floating-point")


def shifted(plane: Array, margin: int, down: int = 0, across: int = 0) -> Array:
    return plane[margin + down : len(plane) - margin + down, margin + across : plane.shape[1] - margin + across]


def histogram(codes: Array, bins: int, inside: Array | None) -> Array:
    return np.bincount(codes.ravel() if inside is None else codes[inside], minlength=bins)


def interior(mask: Array | None, margin: int) -> Array | None:
    return None if mask is None else shifted(ndimage.minimum_filter(mask, 2 * margin + 1), margin) > 0


def packed(bits: Iterator[Array], kind: type = np.uint8) -> Array:
    return sum(bit.astype(kind) << kind(place) for place, bit in enumerate(bits))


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


def numpy_codes(plane: Array, radius: float) -> list[Array]:
    return [packed(each >= 0 for each in circle_differences(plane, radius))]


def ternary_codes(threshold: float) -> Callable[[Array, float], list[Array]]:
    def codes(plane: Array, radius: float) -> list[Array]:
        differences = list(circle_differences(plane, radius))
        return [packed(each >= threshold for each in differences), packed(each <= -threshold for each in differences)]

    return codes


def ring_blocks(
    plane: Array, mask: Array | None, codes: Callable[[Array, float], list[Array]], gradients: bool
) -> list[Array]:
    blocks = []
    for radius, window in RINGS:
        planes = [ndimage.uniform_filter(plane.astype(np.float32), window)]
        if gradients:
            across, down = ndimage.sobel(planes[0], 1), ndimage.sobel(planes[0], 0)
            planes = [across, down, (across + down) / 2]
        blur = window // 2 + gradients
        inside = interior(mask, blur + int(np.ceil(radius)))
        for each in planes:
            blocks.append(
                np.concatenate([histogram(half, 256, inside)[UNIFORM] for half in codes(shifted(each, blur), radius)])
            )
    return blocks


def eltp_threshold(sigma: float, beta: float) -> float:
    return float(np.sqrt(beta) + (0.1 if sigma > beta else -0.1) * sigma)


def skimage_lbp(plane: Array, mask: Array | None) -> list[Array]:
    return [histogram(skimage_codes(plane, 1)[0], 256, interior(mask, 1))]


def square_lbp(plane: Array, mask: Array | None) -> list[Array]:
    return [histogram(packed(shifted(plane, 1, *step) >= shifted(plane, 1) for step in SQUARE), 256, interior(mask, 1))]


def rank(plane: Array, mask: Array | None) -> list[Array]:
    ranks = sum((shifted(plane, 1, *step) < shifted(plane, 1)).view(np.uint8) for step in SQUARE)
    return [histogram(ranks, 9, interior(mask, 1))]


def clbp(plane: Array, mask: Array | None) -> list[Array]:
    inside, wide = interior(mask, 1), plane.astype(np.int16 if plane.itemsize == 1 else np.int32)
    differences = [shifted(wide, 1, *step) - shifted(wide, 1) for step in SQUARE]
    magnitudes = [np.abs(each) for each in differences]
    mean = int(np.ceil(np.mean([(each if inside is None else each[inside]).mean() for each in magnitudes])))
    bright = shifted(plane, 1) >= int(np.ceil((plane if mask is None else plane[mask > 0]).mean()))
    signs, large = packed(each >= 0 for each in differences), packed(each >= mean for each in magnitudes)
    return [
        np.concatenate([histogram(signs, 256, inside), histogram(large, 256, inside), histogram(bright, 2, inside)])
    ]


def brief(plane: Array, mask: Array | None, pairs: Sequence[Sequence[int]]) -> list[Array]:
    values, clear = plane.astype(np.float32), interior(mask, 8)
    residual = shifted(values - ndimage.gaussian_filter(values, 2), 8)
    limit, margin = 3 * (residual if clear is None else residual[clear]).std(), int(np.abs(pairs).max())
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
    wide, inside = levels(plane).astype(np.int16), interior(mask, 1)
    return [histogram(np.abs(shifted(wide, 1, *step) - shifted(wide, 1)), 256, inside) for step in SQUARE[:4]]
