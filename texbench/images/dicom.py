"""Single-frame DICOM, through the `dicom` extra."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.decoded import Decoded, Header, check_extent
from texbench.images.raster import Raster
from texbench.images.scale import as_levels

_INSTALL = 'Add the extra; in a clone: pip install ".[dicom]"'
#: A file without a preamble starts with an element of group 2 or 8, and then its type or its short length.
_FIRST_ELEMENT = re.compile(rb"[\x02\x08]\0.\0(?:[A-Z]{2}|.\0\0\0)|\0\x08\0.[A-Z]{2}", re.DOTALL)
#: What anonymisers write in place of every id, without punctuation.
_NO_ID = re.compile(
    r"(?:patient)?(?:0*|x+|anon(?:ym(?:ous|i[sz]ed)?)?|deidentified|removed|redacted|hidden|unknown|none|null|na"
    r"|no|empty|blank|dummy|default)(?:patient)?(?:id)?"
)


def is_dicom(data: bytes) -> bool:
    """From a file's first 132 bytes."""
    return data[128:132] == b"DICM" or bool(_FIRST_ELEMENT.match(data))


def patient_id_in(file: Path) -> str:
    """From the header alone. Empty for a placeholder, and for a file that is not readable DICOM. It needs the extra."""
    with _reading(file):
        from pydicom import dcmread
    # `check` and `run` report unreadable images, all together.
    with suppress(UserError), _reading(file), file.open("rb") as stream:
        if is_dicom(stream.read(132)):
            stream.seek(0)
            return _patient_id(dcmread(stream, stop_before_pixels=True, force=True, specific_tags=["PatientID"]))
    return ""


def decode_dicom(data: bytes, file: Path) -> Decoded:
    """Grey images give their modality values, such as Hounsfield units, with larger ones brighter."""
    with stored_pixels(data, file) as (record, stored):
        if stored.ndim == 3:
            if stored.dtype not in (np.uint8, np.uint16):
                raise UserError(f"{file}: its colours are of type {stored.dtype}. Export it as PNG.")
            return Decoded(stored, _header(record))
        if stored.dtype.kind == "f":
            raise UserError(f"{file}: its pixels are floating-point numbers. Export it as a 16-bit PNG or TIFF.")
        tissue = _tissue(record, stored, file)
        values, unit, changed = _modality_values(record, stored)
        if tissue is not None:
            values = np.where(tissue, values, values[tissue].min())
        # Only a rescale or a table gives values a unit. Without one, their size depends on the number of bits.
        has_unit = changed or record.get("Modality") == "CT"
        header = _header(record, None if has_unit else int(record.BitsStored), changed or stored.dtype.kind == "i")
        if not changed and stored.dtype.kind == "u" and stored.itemsize <= 2:
            return Decoded(values.astype(f"u{stored.itemsize}"), header, tissue=tissue)
        levels, scale = as_levels(values, unit, file)
        return Decoded(levels, header, tissue=tissue, scale=scale)


def read_dicom_mask(data: bytes, file: Path) -> Raster:
    with stored_pixels(data, file) as (record, stored):
        from pydicom import uid

        lossy = record.file_meta.TransferSyntaxUID in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
        return Raster("DICOM", stored, lossy=lossy)


@contextmanager
def stored_pixels(data: bytes, file: Path) -> Iterator[tuple[Any, Array]]:
    """A file's elements, and its stored values or RGB colours. Errors inside the block blame the file."""
    with _reading(file):
        from pydicom import dcmread, uid
        from pydicom.pixels.processing import apply_color_lut

        record = dcmread(io.BytesIO(data), force=True)
        if "Rows" not in record:
            raise UserError(f"{file}: this DICOM file holds no image. Leave it out, or export it again.")
        if "TransferSyntaxUID" not in record.file_meta:
            implicit, little_endian = record.original_encoding
            explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
            record.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
        check_extent(file, record.Columns, record.Rows, int(record.get("NumberOfFrames") or 1))
        stored = record.pixel_array
        if stored.shape[:2] != (record.Rows, record.Columns) or stored.ndim > 2 + (record.SamplesPerPixel > 1):
            check_extent(file, record.Columns, record.Rows, len(stored))
        if record.PhotometricInterpretation == "PALETTE COLOR":
            stored = apply_color_lut(stored, record)[..., :3]
        yield record, np.ascontiguousarray(stored, stored.dtype.newbyteorder("="))


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except ImportError:
        raise UserError(f"{file}: reading DICOM needs pydicom. {_INSTALL}") from None
    except Exception as error:  # pydicom reports a damaged file with many types of error.
        cause = " ".join(str(error).split())
        raise UserError(f"{file}: cannot decode this DICOM file ({cause}). Export it again, uncompressed.") from None


def _modality_values(record: Any, stored: Array) -> tuple[Array, float, bool]:
    """The values, the least difference that two can have, and whether a rescale or a table made them."""
    from pydicom.pixels.processing import apply_modality_lut

    transform = _functional_group(record, "PixelValueTransformationSequence")
    transform.RescaleSlope = transform.get("RescaleSlope") or 1
    transform.RescaleIntercept = transform.get("RescaleIntercept") or 0
    tabled = bool(transform.get("ModalityLUTSequence"))
    changed = tabled or (transform.RescaleSlope, transform.RescaleIntercept) != (1, 0)
    # In 64 bits, because a table's first entry is subtracted in the pixels' own type.
    values = apply_modality_lut(stored.astype(np.int64), transform).astype(float) if changed else stored
    if record.PhotometricInterpretation == "MONOCHROME1":
        count = 2**record.BitsStored
        lowest = -count // 2 if stored.dtype.kind == "i" else 0
        storable = np.linspace(lowest, lowest + count - 1, min(count, 2**16), dtype=np.int64)
        possible = apply_modality_lut(storable, transform).astype(float)
        values = possible.min() + possible.max() - values
    return values, 1 if tabled else abs(float(transform.RescaleSlope)), changed


def _tissue(record: Any, stored: Array, file: Path) -> Array | None:
    """Where the image is not padding; None if that is everywhere."""
    limits = [record.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if limits[0] is None:
        return None
    # Writers often give these the wrong sign, so their 16 bits are read as the pixels' are.
    ends = np.array([limit for limit in limits if limit is not None]).astype(f"{stored.dtype.kind}2")
    tissue = (stored < ends.min()) | (stored > ends.max())
    if not tissue.any():
        raise UserError(f"{file}: every pixel has the padding value, so it shows no tissue. Leave it out.")
    return None if tissue.all() else tissue


def _functional_group(record: Any, name: str) -> Any:
    """Where an enhanced image keeps some elements; the others keep them in the record itself."""
    for place in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        for groups in record.get(place) or ():
            if groups.get(name):
                return groups.get(name)[0]
    return record


def _header(record: Any, bits: int | None = None, rescaled: bool = False) -> Header:
    maker_and_model = (str(record.get(name) or "").strip() for name in ("Manufacturer", "ManufacturerModelName"))
    return Header(
        "DICOM", _patient_id(record), " ".join(filter(None, maker_and_model)), _spacing(record), bits, rescaled
    )


def _patient_id(record: Any) -> str:
    text = str(record.get("PatientID") or "").strip()
    return "" if _NO_ID.fullmatch(re.sub(r"[\W_]", "", text.lower())) else text


def _spacing(record: Any) -> float | None:
    # The pixels are sound without it, so a malformed one counts as none.
    with suppress(ValueError, TypeError):
        measures = _functional_group(record, "PixelMeasuresSequence")
        spacing = float(np.mean(np.array(measures.get("PixelSpacing") or record.get("ImagerPixelSpacing"), float)))
        if 0 < spacing < math.inf:
            return spacing
    return None
