"""How DICOM and mask files were read for models of format 1, whose counts new images must match."""

from pathlib import Path

import numpy as np

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.bitmaps import opened
from texbench.images.decoded import Decoded, Header
from texbench.images.dicom import stored_pixels
from texbench.images.mask_files import smeared
from texbench.images.scale import SIGNED_OFFSET, TOP_LEVEL


def first_dicom(data: bytes, file: Path) -> Decoded:
    """Stored values, shifted up if they can be negative. An intercept counts only at a slope of 1."""
    with stored_pixels(data, file) as (record, stored):
        signed, colours = stored.dtype.kind == "i", record.PhotometricInterpretation
        values, shift = stored.astype(np.int64), 0
        if colours == "MONOCHROME1":
            values = (-1 if signed else 2**record.BitsStored - 1) - values
        if colours == "MONOCHROME2" and (record.get("RescaleSlope") or 1) == 1:
            shift = round(record.get("RescaleIntercept") or 0)
    if signed or shift:
        values += shift + SIGNED_OFFSET
    if stored.dtype.kind == "f" or values.min() < 0 or values.max() > TOP_LEVEL:
        raise UserError(f"{file}: its values do not fit 16-bit integers. Export it as a 16-bit PNG or TIFF.")
    return Decoded(values.astype(np.uint8 if stored.dtype == np.uint8 and not shift else np.uint16), Header("DICOM"))


def first_mask(data: bytes, file: Path) -> Array:
    """Whatever a viewer does not show as black is inside."""
    from PIL import ImageOps

    with opened(data, file, ("PNG", "JPEG", "TIFF", "BMP")) as header:
        if header.format in ("JPEG", "MPO"):
            raise smeared(file)
        image = ImageOps.exif_transpose(header)
        stored = np.asarray(image)
        if stored.ndim == 2 and image.mode != "P":
            return stored != 0
        colours = np.asarray(image.convert("RGBA"))
    inside = colours[..., :3].any(axis=2) & (colours[..., 3] != 0)
    # A label map's palette may paint its background in any colour.
    return stored != 0 if image.mode == "P" and inside.all() == inside.any() and np.ptp(stored) else inside
