"""Pictures as they are shown on a screen."""

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.images.picture import Picture


def in_colour(picture: Picture, shape: tuple[int, int], prepared: Picture) -> Array:
    """RGB levels of 8 bits. Deeper ones are stretched over what is inside the prepared picture's mask."""
    levels = np.stack([scaled(plane, shape) for plane in picture.planes], axis=2).astype(np.float32)
    if picture.depth > 8:
        inside = prepared.planes if prepared.mask is None else prepared.planes[:, prepared.mask > 0]
        black, white = np.percentile(inside, [0.5, 99.5])
        levels = np.clip((levels - black) * (255 / max(white - black, 1)), 0, 255)
    return levels * np.ones(3)  # One grey plane becomes three.


def fitted_shape(shape: tuple[int, int], longer_side: int) -> tuple[int, int]:
    height, width = (max(round(extent * longer_side / max(shape)), 1) for extent in shape)
    return height, width


def scaled(plane: Array, shape: tuple[int, int]) -> Array:
    """Enlarged pixels stay squares, so that a coarse `resize` looks coarse."""
    method = cv2.INTER_AREA if shape[0] < len(plane) else cv2.INTER_NEAREST_EXACT
    return cv2.resize(plane, shape[::-1], interpolation=method)
