"""What the constants of an operator are fitted on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from texbench.images.picture import Channel, Moments


@dataclass(frozen=True)
class Training:
    """What constants may be fitted on: statistics of the training images, and no label."""

    depth: int
    channels: tuple[Channel, ...]
    images: Sequence[Mapping[Channel, Moments]]
    seed: int = 0
    #: The shorter side of the smallest.
    side: int = 2**31

    def grey_range(self, channels: Sequence[Channel]) -> tuple[float, float]:
        """The lowest and the highest value: ints if all values are whole, and otherwise floats."""
        if self.depth == 8:
            return 0, 255
        moments = [image[channel] for image in self.images for channel in channels]
        bounds = [bound for plane in moments for bound in plane.bounds]
        lowest, highest = min(bounds), max(bounds)
        if lowest == highest:
            highest += 1
        if all(isinstance(bound, int) for bound in bounds):
            return lowest, highest
        return float(lowest), float(highest)

    def mean_deviation(self, channel: Channel) -> float:
        return math.fsum(image[channel].deviation for image in self.images) / len(self.images)
