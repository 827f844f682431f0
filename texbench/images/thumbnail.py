"""A small grey square that stands for an image in the search for near copies."""

import cv2
import numpy as np

from texbench.arrays import Array

SIDE = 64
#: With fewer pixels along a side, unrelated images can agree by chance.
LEAST_SIDE = 20


def thumbnail(pixels: Array) -> bytes:
    """SIDE x SIDE grey levels, whatever the image's shape. An image too small to recognise gives a blank one."""
    if min(pixels.shape[:2]) < LEAST_SIDE:
        return bytes(SIDE * SIDE)
    # Eight rows for each of the square's are enough to average over.
    step = max(len(pixels) // (8 * SIDE), 1)
    pixels = pixels[step // 2 :: step]
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    # Halving is several times faster than averaging over areas of any other size.
    while max(grey.shape) > 4 * SIDE:
        height, width = (side // 2 if side > 4 * SIDE else side for side in grey.shape)
        grey = cv2.resize(grey, (width, height), interpolation=cv2.INTER_LINEAR)
    height, width = (min(side, SIDE) for side in grey.shape)
    reduced = cv2.resize(grey.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    square = cv2.resize(reduced, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    square -= square.min()
    # Levels are squeezed but never stretched, which would turn rounding into detail.
    return np.rint(square * (255 / max(square.max(), 255))).astype(np.uint8).tobytes()


def thumbnail_pixels(stored: bytes) -> Array:
    return np.frombuffer(stored, np.uint8).reshape(SIDE, SIDE).astype(np.float32)
