"""From decoded pixels to what operators see."""

from dataclasses import dataclass

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.decoded import Decoded, check_extent
from texbench.images.field_of_view import field_and_surround
from texbench.images.first_rules import first_regions
from texbench.images.info import ImageInfo, describe
from texbench.images.picture import Picture
from texbench.images.regions import Patches
from texbench.images.resizing import resized_mask, resized_planes


@dataclass(frozen=True)
class Preparation:
    resize: int | None = None
    fov: bool = False
    #: Models of format 1 hold counts that were taken under the first rules for masks, and must go on using them.
    first_rules: bool = False
    crop: float | None = None
    patches: Patches | None = None

    def apply(self, decoded: Decoded, name: str) -> tuple[Picture, ImageInfo]:
        original = Picture.of_decoded(decoded)
        steps = self._by_first_rules if self.first_rules else self._by_current_rules
        picture, surround = steps(original, self._shape(original, name))
        _check_mask(original, picture, name)
        picture.background = surround if decoded.mask is None else _outside_mask(picture)
        return picture, describe(decoded.header, original, picture, surround is not None)

    def _by_current_rules(self, picture: Picture, shape: tuple[int, int]) -> tuple[Picture, Array | None]:
        if not self.fov:
            picture = _resized(picture, shape)
            return picture, _surround(picture) if picture.mask is None else None
        # The field comes first: resizing would blend the surround into its rim.
        picture, surround = _within_field(picture)
        return _resized(picture, shape), None if surround is None else resized_mask(surround, shape)

    def _by_first_rules(self, picture: Picture, shape: tuple[int, int]) -> tuple[Picture, Array | None]:
        planes = resized_planes(picture.planes, shape)
        mask, surround = first_regions(planes, picture.mask, self.fov)
        return picture.with_pixels(planes, mask), surround

    def _shape(self, picture: Picture, name: str) -> tuple[int, int]:
        if self.resize is None:
            return picture.shape
        height, width = (round(extent * self.resize / min(picture.shape)) for extent in picture.shape)
        check_extent(f"{name}, resized", width, height)
        return height, width


def _within_field(picture: Picture) -> tuple[Picture, Array | None]:
    """The picture masked to its field of view, and the surround that was taken away."""
    regions = field_and_surround(picture.planes, picture.mask)
    if regions is None:
        return picture, None
    field, surround = regions
    return picture.with_pixels(picture.planes, field if picture.mask is None else field & picture.mask), surround


def _resized(picture: Picture, shape: tuple[int, int]) -> Picture:
    if shape == picture.shape:
        return picture
    mask = None if picture.mask is None else resized_mask(picture.mask, shape)
    return picture.with_pixels(resized_planes(picture.planes, shape), mask)


def _surround(picture: Picture) -> Array | None:
    regions = field_and_surround(picture.planes)
    return None if regions is None else regions[1]


def _outside_mask(picture: Picture) -> Array | None:
    return None if picture.mask is None or picture.mask.all() else 1 - picture.mask


def _check_mask(original: Picture, picture: Picture, name: str) -> None:
    if picture.mask is None or picture.mask.any():
        return
    if picture.shape != original.shape and (original.mask is None or original.mask.any()):
        raise UserError(f"{name}: no pixel is inside its mask once it is resized. Raise `resize`, or remove the row.")
    raise UserError(f"{name}: no pixel is inside its mask. Draw the mask again, or remove the row.")
