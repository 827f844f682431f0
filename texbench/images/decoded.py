"""An image as its file gives it."""

from dataclasses import dataclass
from typing import Protocol

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.scale import PLAIN, Scale

MOST_PIXELS = 80_000_000


@dataclass(frozen=True)
class Header:
    """What a file says of its image. A format that does not say leaves the default."""

    format: str
    patient_id: str = ""
    device: str = ""
    #: Between the centres of two stored pixels, in millimetres.
    spacing: float | None = None
    #: DICOM's BitsStored, if the values have no unit and so depend on it.
    bits: int | None = None
    #: Whether the values are signed, or come from a rescale or a table.
    rescaled: bool = False


@dataclass(frozen=True)
class Decoded:
    """Grey (rows, columns) or RGB (rows, columns, 3) pixels of 8 or 16 bits, and their mask if they have one."""

    pixels: Array
    header: Header
    mask: Array | None = None
    #: True where the file itself does not call a pixel padding. It is no mask that a user gave.
    tissue: Array | None = None
    scale: Scale = PLAIN


class Content(Protocol):
    """An image's bytes, fetched but not decoded."""

    @property
    def fingerprint(self) -> str: ...

    def decode(self) -> Decoded: ...


class Source(Protocol):
    def fetch(self) -> Content: ...


def damaged(file: object, error: Exception) -> UserError:
    return UserError(f"{file}: the image is truncated or damaged ({error}). Copy or export it again.")


def check_extent(file: object, width: int, height: int, frames: int = 1) -> None:
    if width * height > MOST_PIXELS:
        raise UserError(f"{file}: {width} x {height} is past the limit of {MOST_PIXELS:,} pixels. Crop or reduce it.")
    if frames > 1:
        raise UserError(f"{file}: it holds {frames} frames or pages. Save the ones that you want as single images.")
