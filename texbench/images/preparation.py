"""From decoded pixels to what operators see."""

from dataclasses import dataclass

import numpy as np

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.decoded import Decoded, check_extent
from texbench.images.field_of_view import field_and_surround
from texbench.images.first_rules import first_regions
from texbench.images.info import ImageInfo, describe
from texbench.images.picture import Picture
from texbench.images.regions import Box, Layout, Patches, central_box, patch_corners
from texbench.images.resizing import resized_mask, resized_planes

MOST_PATCHES = 10_000


@dataclass(frozen=True)
class Preparation:
    resize: int | None = None
    fov: bool = False
    #: Models of format 1 hold counts that were taken under the first rules for masks, and must go on using them.
    first_rules: bool = False
    crop: float | None = None
    patches: Patches | None = None

    def apply(self, decoded: Decoded, name: str) -> tuple[Picture, ImageInfo]:
        """The picture, not yet cut into patches: its `layout` says where they are."""
        original = Picture.of_decoded(decoded)
        steps = self._by_first_rules if self.first_rules else self._by_current_rules
        masked, picture, surround = steps(original, self._shape(original.shape, name))
        picture.background = surround if decoded.mask is None else _outside_mask(picture)
        crop = central_box(original.shape, self.crop or 1)
        if (crop.height, crop.width) != original.shape:
            picture = self._cropped(masked, crop, picture, name)
        _check_mask(masked, crop, picture, name)
        return picture, describe(
            decoded.header, original, picture, self._layout(picture, crop, name), surround is not None
        )

    def _by_current_rules(self, picture: Picture, shape: tuple[int, int]) -> tuple[Picture, Picture, Array | None]:
        """The picture in its mask, as stored and resized; and its surround, resized."""
        if not self.fov:
            resized = _resized(picture, shape)
            return picture, resized, _surround(resized) if resized.mask is None else None
        # The field comes first: resizing would blend the surround into its rim.
        picture, surround = _within_field(picture)
        return picture, _resized(picture, shape), None if surround is None else resized_mask(surround, shape)

    def _by_first_rules(self, picture: Picture, shape: tuple[int, int]) -> tuple[Picture, Picture, Array | None]:
        planes = resized_planes(picture.planes, shape)
        mask, surround = first_regions(planes, picture.mask, self.fov)
        return picture, picture.with_pixels(planes, mask), surround

    def _cropped(self, masked: Picture, crop: Box, uncropped: Picture, name: str) -> Picture:
        picture = _resized(masked.cut(crop), self._shape((crop.height, crop.width), name))
        if uncropped.background is not None:
            picture.uncropped = uncropped.with_pixels(uncropped.plane("gray")[None], None)
            picture.uncropped.background = uncropped.background
        return picture

    def _shape(self, shape: tuple[int, int], name: str) -> tuple[int, int]:
        if self.resize is None:
            return shape
        height, width = (round(extent * self.resize / min(shape)) for extent in shape)
        check_extent(f"{name}, resized", width, height)
        return height, width

    def _layout(self, picture: Picture, crop: Box, name: str) -> Layout:
        if self.patches is None:
            return Layout(crop, picture.shape)
        mask, size = np.ones(picture.shape, np.uint8) if picture.mask is None else picture.mask, self.patches.size
        corners = patch_corners(mask, self.patches)
        if len(corners) > MOST_PATCHES:
            raise UserError(
                f"{name}: its {len(corners):,} patches are past the limit of {MOST_PATCHES:,} an image. "
                "Raise the `size` or the `stride` of `patches`, or set a smaller `resize`."
            )
        return Layout(crop, picture.shape, size, tuple(Box(top, left, size, size) for top, left in corners.tolist()))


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


def _check_mask(stored: Picture, crop: Box, picture: Picture, name: str) -> None:
    if picture.mask is None or picture.mask.any():
        return
    if stored.mask is not None and stored.mask.any() and not stored.mask[crop.slices].any():
        raise UserError(f"{name}: its mask lies outside the crop. Raise `crop`, or remove the row.")
    if picture.shape != stored.shape and (stored.mask is None or stored.mask.any()):
        raise UserError(f"{name}: no pixel is inside its mask once it is resized. Raise `resize`, or remove the row.")
    raise UserError(f"{name}: no pixel is inside its mask. Draw the mask again, or remove the row.")
