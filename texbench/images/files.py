"""Image and mask files, read by content."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xxhash

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.bitmaps import read_bitmap, read_bitmap_in_full
from texbench.images.decoded import Decoded, Header, check_extent
from texbench.images.dicom import decode_dicom, read_dicom_mask
from texbench.images.dicom import is_dicom as is_dicom
from texbench.images.first_reading import first_dicom, first_mask
from texbench.images.mask_files import MaskRules, region_of
from texbench.images.raster import UPRIGHT, turned
from texbench.images.scale import as_levels
from texbench.images.tiff import is_tiff, read_tiff
from texbench.text import read_bytes

MOST_FILE_BYTES = 1024 * 2**20
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"),
    *(".jp2", ".j2k", ".pbm", ".pgm", ".ppm", ".pnm", ".dcm", ".dicom", ".dic", ".ima"),
)


@dataclass(frozen=True, slots=True)
class ImageFile:
    image: Path
    #: A pixel is inside if any of them has it inside.
    masks: tuple[Path, ...] = ()
    rules: MaskRules | None = None
    #: Read them as for a model of format 1.
    first_rules: bool = False

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.image, *self.masks)

    def fetch(self) -> "FileContent":
        masks = tuple(read_bytes(mask, MOST_FILE_BYTES, "mask") for mask in self.masks)
        return FileContent(self, read_bytes(self.image, MOST_FILE_BYTES, "image"), masks)


@dataclass(frozen=True)
class FileContent:
    files: ImageFile
    image: bytes
    masks: tuple[bytes, ...]

    @property
    def fingerprint(self) -> str:
        parts = [xxhash.xxh3_128_hexdigest(data) for data in (self.image, *self.masks)]
        if self.masks:
            parts.append(self._rules.model_dump_json())
        if self.files.first_rules:
            parts.append("first rules")
        return " ".join(parts)

    def decode(self) -> Decoded:
        decoded, orientation = self._image()
        if not self.masks:
            return decoded
        shape = decoded.pixels.shape[:2]
        joined = np.zeros(shape, bool)
        for data, file in zip(self.masks, self.files.masks, strict=True):
            mask = self._mask(data, file, shape, orientation)
            if mask.shape != shape:
                raise UserError(
                    f"{file}: the mask is {mask.shape[1]} x {mask.shape[0]}, but its image is "
                    f"{shape[1]} x {shape[0]}. Export the mask at the image's size."
                )
            joined |= mask
        return replace(decoded, mask=joined)

    @property
    def _rules(self) -> MaskRules:
        return self.files.rules or MaskRules()

    def _image(self) -> tuple[Decoded, int]:
        """The image as a viewer turns it, and the orientation that did so."""
        data, file = self.image, self.files.image
        if is_dicom(data):
            return (first_dicom if self.files.first_rules else decode_dicom)(data, file), UPRIGHT
        raster = (read_tiff if is_tiff(data) else read_bitmap)(data, file)
        if raster.shown.dtype in (np.uint8, np.uint16):
            return Decoded(turned(raster.shown, raster.orientation), Header(raster.format)), raster.orientation
        if raster.shown.dtype.kind not in "iu":
            raise UserError(f"{file}: its pixels are of type {raster.shown.dtype}. Convert them to 8 or 16 bits.")
        levels, scale = as_levels(raster.shown.astype(float), 1, file)
        return Decoded(turned(levels, raster.orientation), Header(raster.format), scale=scale), raster.orientation

    def _mask(self, data: bytes, file: Path, shape: tuple[int, ...], orientation: int) -> Array:
        if self.files.first_rules:
            return first_mask(data, file)
        read = read_dicom_mask if is_dicom(data) else read_tiff if is_tiff(data) else read_bitmap_in_full
        return region_of(read(data, file), self._rules, file, shape, orientation)


@dataclass(frozen=True)
class ImageArray:
    """Pixels that a Python caller already has."""

    pixels: Array

    def fetch(self) -> "ImageArray":
        return self

    @property
    def fingerprint(self) -> str:
        return f"{self.pixels.shape}{self.pixels.dtype}{xxhash.xxh3_128_hexdigest(self.pixels.tobytes())}"

    def decode(self) -> Decoded:
        pixels = self.pixels
        if (
            pixels.dtype not in (np.uint8, np.uint16)
            or pixels.ndim < 2
            or pixels.shape[2:] not in ((), (3,))
            or not pixels.size
        ):
            raise UserError(
                f"the array is {pixels.dtype} of shape {pixels.shape}. "
                "Pass uint8 or uint16, shaped (rows, columns) or (rows, columns, 3)."
            )
        check_extent("the array", *pixels.shape[1::-1])
        return Decoded(np.ascontiguousarray(pixels), Header("array"))
