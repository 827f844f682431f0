"""Random numbers and noise that are the same on every machine, so that results on them can be pinned.

Only raw generator output and correctly rounded arithmetic are used: no exp, no sin and no fused multiply-add.
"""

import cv2
import numpy as np

from texbench.arrays import Array


class Chance:
    def __init__(self, *seed: int) -> None:
        self._bits = np.random.PCG64(seed)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * (self._bits.random_raw() >> 11) / 2**53

    def bell(self, deviation: float = 1) -> float:
        """Nearly normal, and never beyond three deviations."""
        return deviation * (self.between(-1, 1) + self.between(-1, 1) + self.between(-1, 1))

    def white(self, *shape: int) -> Array:
        """Independent pixels of unit variance."""
        return (self._bytes(shape).astype(np.float32) - np.float32(127.5)) * np.float32(1 / 73.9)

    def smooth(self, side: int, grain: float) -> Array:
        """A square field of about unit variance, with features some `grain` pixels across."""
        coarse = max(round(4 * side / grain), 2)
        # OpenCV's Gaussian blur and exact resize use fixed point on 16-bit images.
        noise = cv2.GaussianBlur(self._bytes((coarse + 12,) * 2).astype(np.uint16) << 8, (13, 13), 2)[6:-6, 6:-6]
        field = cv2.resize(noise, (side, side), interpolation=cv2.INTER_LINEAR_EXACT)
        return (field.astype(np.float32) - np.float32(32640)) * np.float32(1 / 2669)

    def _bytes(self, shape: tuple[int, ...]) -> Array:
        count = int(np.prod(shape))
        words = self._bits.random_raw((count + 7) // 8).astype("<u8")
        return words.view(np.uint8)[:count].reshape(shape)


def softened(plane: Array, amount: float) -> Array:
    """Part of the way to a 3 x 3 blur, as when the lens is out of focus. It loses one pixel at each edge."""
    rows = plane[:-2] + plane[1:-1] + plane[2:]
    blurred = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]
    return plane[1:-1, 1:-1] * (1 - amount) + blurred * (amount / 9)


def exposed(planes: list[Array]) -> Array:
    return cv2.merge([np.clip(plane, 0, 255).astype(np.uint8) for plane in planes])
