"""Single-frame DICOM, through the `dicom` extra."""

import io
from pathlib import Path

import numpy as np

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.decoded import SIGNED_DICOM, check_extent

#: Added to images that can hold negative values, such as Hounsfield units.
SIGNED_OFFSET = 2**15


def decode_dicom(data: bytes, file: Path) -> tuple[Array, str]:
    """The pixels, and the name of their format."""
    try:
        import pydicom
        from pydicom.pixels.processing import apply_color_lut
    except ImportError:
        fix = 'Install texbench with its extra: pip install ".[dicom]"'
        raise UserError(f"{file}: reading DICOM needs pydicom. {fix}") from None
    try:
        record = pydicom.dcmread(io.BytesIO(data))
        check_extent(file, record.Columns, record.Rows, int(record.get("NumberOfFrames") or 1))
        pixels, colours = record.pixel_array, record.PhotometricInterpretation
        if colours == "PALETTE COLOR":
            return np.ascontiguousarray(apply_color_lut(pixels, record)[..., :3]), "DICOM"
        signed, bits = pixels.dtype.kind == "i", record.BitsStored
        slope, intercept = float(record.get("RescaleSlope") or 1), float(record.get("RescaleIntercept") or 0)
    except UserError:
        raise
    except Exception as error:  # pydicom reports a damaged file with many types of error.
        raise UserError(f"{file}: cannot decode this DICOM file ({error}). Export it again, uncompressed.") from None
    values = pixels.astype(np.int64)
    if colours == "MONOCHROME1":
        values = (-1 if signed else 2**bits - 1) - values
    shift = round(intercept) if slope == 1 and colours == "MONOCHROME2" else 0
    if signed or shift:
        values += shift + SIGNED_OFFSET
    if pixels.dtype.kind == "f" or values.min() < 0 or values.max() > 65535:
        raise UserError(f"{file}: its values do not fit 16-bit integers. Export it as a 16-bit PNG or TIFF.")
    depth = np.uint8 if pixels.dtype == np.uint8 and not shift else np.uint16
    return values.astype(depth), SIGNED_DICOM if signed or shift else "DICOM"
