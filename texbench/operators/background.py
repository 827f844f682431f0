"""The texture of what lies outside the tissue. It feeds a control, and cannot be asked for by name."""

from collections.abc import Iterable

import numpy as np

from texbench.arrays import Array
from texbench.images.picture import Picture
from texbench.operators.lbp import Lbp


class Background(Lbp):
    def support(self) -> int:
        return 1

    def count(self, picture: Picture) -> Iterable[Array]:
        if picture.background is None:
            return [np.zeros(sum(self.blocks().values()), np.uint32)]
        return super().count(picture.with_pixels(picture.plane("gray")[None], picture.background))


BACKGROUND = Background(name="(background)", channels=("gray",), scales=(1,), shape="square", mapping="none")
