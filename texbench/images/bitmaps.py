"""PNG, JPEG and the other everyday formats.

OpenCV decodes the pixels, because Pillow cuts 16-bit colour to 8 bits. Pillow reads the header first, because
OpenCV cannot tell an image's size, format or number of frames without decoding it.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from texbench.errors import UserError
from texbench.images.decoded import MOST_PIXELS, check_extent, damaged
from texbench.images.raster import UPRIGHT, Raster

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile as OpenImage

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")
#: Keep the depth, resolve palettes and drop alpha.
_COLOURS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
#: A JPEG decoder can write its colours in this order at no cost.
_RED_FIRST = _COLOURS | cv2.IMREAD_COLOR_RGB


def read_bitmap(data: bytes, file: Path) -> Raster:
    with opened(data, file) as header:
        is_photograph = header.format in ("JPEG", "MPO") and header.mode == "RGB"
        return _decoded(data, header, _RED_FIRST if is_photograph else _COLOURS)


def read_bitmap_in_full(data: bytes, file: Path) -> Raster:
    """With the transparency and the palette's numbers, which only a mask needs."""
    with opened(data, file) as header:
        raster = _decoded(data, header, cv2.IMREAD_UNCHANGED)
        if header.mode != "P":
            return raster
        colours = np.asarray(header.convert("RGBA"))
        return replace(raster, shown=colours[..., :3], alpha=colours[..., 3], numbers=np.asarray(header))


def _decoded(data: bytes, header: "OpenImage", flags: int) -> Raster:
    pixels, kinds, metadata = cv2.imdecodeWithMetadata(np.frombuffer(data, np.uint8), flags=flags)
    if pixels is None:
        raise OSError("the pixels cannot be decoded")
    alpha = pixels[..., 3] if pixels.shape[2:] == (4,) else None
    if pixels.ndim == 3 and flags != _RED_FIRST:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels if alpha is None else None)
    kind = "JPEG" if header.format == "MPO" else str(header.format)
    exif = dict(zip(kinds, metadata, strict=False)).get(cv2.IMAGE_METADATA_EXIF)
    orientation = UPRIGHT if exif is None else _orientation(exif.tobytes())
    return Raster(kind, pixels, orientation, alpha, lossy=kind == "JPEG" or (kind == "WEBP" and b"VP8L" not in data))


def _orientation(exif: bytes) -> int:
    from PIL import ExifTags, Image

    tags = Image.Exif()
    # Viewers show an image whose EXIF is damaged as it is stored.
    with suppress(SyntaxError, ValueError, TypeError, struct.error):
        tags.load(exif)
        return int(tags.get(ExifTags.Base.Orientation, UPRIGHT))
    return UPRIGHT


@contextmanager
def opened(data: bytes, file: Path, formats: tuple[str, ...] = _FORMATS) -> Iterator["OpenImage"]:
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(io.BytesIO(data), formats=formats) as header:
            # The further frames of a camera's JPEG are previews.
            check_extent(file, *header.size, 1 if header.format == "MPO" else getattr(header, "n_frames", 1))
            yield header
    except Image.DecompressionBombError:
        raise UserError(f"{file}: it is past the limit of {MOST_PIXELS:,} pixels. Crop or reduce it.") from None
    except UnidentifiedImageError:
        known = "a PNG, 8-bit JPEG, TIFF, BMP, WebP, GIF, JPEG 2000, PNM or DICOM image"
        cause = f"it is not {known}" if data else "the file is empty"
        raise UserError(f"{file}: {cause}. Copy it again, or export it as PNG.") from None
    except UserError:
        raise
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, cv2.error) as error:
        raise damaged(file, error) from None
