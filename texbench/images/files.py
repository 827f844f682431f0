"""Image and mask files, read by content.

OpenCV decodes the pixels, because Pillow cuts 16-bit colour to 8 bits. Pillow reads the header first, because
OpenCV cannot tell an image's size, format or number of pages without decoding it.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import xxhash

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.decoded import MOST_PIXELS, Decoded, Header, check_extent
from texbench.images.dicom import decode_dicom
from texbench.images.mask_files import MaskRules
from texbench.text import read_bytes

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile as OpenImage

MOST_FILE_BYTES = 1024 * 2**20
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".dcm")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP")
_WHITE_IS_ZERO, _SEPARATE_PLANES = 0, 2


@dataclass(frozen=True, slots=True)
class ImageFile:
    image: Path
    #: A pixel is inside if any of them has it inside.
    masks: tuple[Path, ...] = ()
    rules: MaskRules | None = None

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.image, *self.masks)

    def fetch(self) -> "FileContent":
        mask = read_bytes(self.masks[0], MOST_FILE_BYTES, "mask") if self.masks else b""
        return FileContent(self, read_bytes(self.image, MOST_FILE_BYTES, "image"), mask)


@dataclass(frozen=True)
class FileContent:
    files: ImageFile
    image: bytes
    mask: bytes

    @property
    def fingerprint(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.image) + (
            xxhash.xxh3_128_hexdigest(self.mask) if self.files.masks else ""
        )

    def decode(self) -> Decoded:
        pixels, kind = _decode_image(self.image, self.files.image)
        if not self.files.masks:
            return Decoded(pixels, Header(kind))
        mask = _decode_mask(self.mask, self.files.masks[0])
        if mask.shape != pixels.shape[:2]:
            raise UserError(
                f"{self.files.masks[0]}: the mask is {mask.shape[1]} x {mask.shape[0]}, but its image is "
                f"{pixels.shape[1]} x {pixels.shape[0]}. Export the mask at the image's size."
            )
        return Decoded(pixels, Header(kind), mask)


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


def is_dicom(data: bytes) -> bool:
    return data[128:132] == b"DICM"


def _decode_image(data: bytes, file: Path) -> tuple[Array, str]:
    if is_dicom(data):
        return decode_dicom(data, file)
    with _opened(data, file) as header:
        # These flags keep the depth, resolve palettes, drop alpha and apply the EXIF orientation.
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
        if pixels is None:
            raise OSError("the pixels cannot be decoded")
        if header.format == "TIFF":
            pixels = _as_viewed(pixels, header, file)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise UserError(f"{file}: its pixels are of type {pixels.dtype}. Convert them to unsigned 8 or 16 bits.")
    kind = "JPEG" if header.format == "MPO" else str(header.format)
    return (pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels)), kind


def _as_viewed(pixels: Array, tiff: Any, file: Path) -> Array:
    """OpenCV silently misreads three kinds of TIFF."""
    from PIL import ExifTags, ImageOps

    if pixels.dtype == np.uint8:
        # It multiplies colours by their alpha.
        return np.array(ImageOps.exif_transpose(tiff))[..., 2::-1].copy() if tiff.mode == "RGBA" else pixels
    if pixels.ndim == 3 and tiff.tag_v2.get(ExifTags.Base.PlanarConfiguration) == _SEPARATE_PLANES:
        raise UserError(f"{file}: it holds 16-bit colours in separate planes. Save it interleaved, or as PNG.")
    inverted = tiff.tag_v2.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    return ~pixels if inverted and pixels.dtype == np.uint16 else pixels


def _decode_mask(data: bytes, file: Path) -> Array:
    from PIL import ImageOps

    with _opened(data, file) as header:
        if header.format in ("JPEG", "MPO"):
            raise UserError(f"{file}: JPEG smears a mask's edge into the zeros around it. Save the mask as PNG.")
        image = ImageOps.exif_transpose(header)
        stored = np.asarray(image)
        if stored.ndim == 2 and image.mode != "P":
            return stored != 0
        colours = np.asarray(image.convert("RGBA"))
    inside = colours[..., :3].any(axis=2) & (colours[..., 3] != 0)
    # A label map's palette may paint its background in any colour.
    return stored != 0 if image.mode == "P" and not np.ptp(inside * 1) and np.ptp(stored) else inside


@contextmanager
def _opened(data: bytes, file: Path) -> Iterator["OpenImage"]:
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as header:
            # The further frames of a camera's JPEG are previews.
            check_extent(file, *header.size, 1 if header.format == "MPO" else getattr(header, "n_frames", 1))
            yield header
    except Image.DecompressionBombError:
        raise UserError(f"{file}: it is past the limit of {MOST_PIXELS:,} pixels. Crop or reduce it.") from None
    except UnidentifiedImageError:
        cause = "it is not a PNG, JPEG, TIFF, BMP or DICOM image" if data else "the file is empty"
        raise UserError(f"{file}: {cause}. Copy or export it again.") from None
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, cv2.error) as error:
        raise UserError(f"{file}: the image is truncated or damaged ({error}). Copy or export it again.") from None
