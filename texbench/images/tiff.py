"""TIFF, through tifffile."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.decoded import check_extent, damaged
from texbench.images.raster import UPRIGHT, Raster, turned

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _CIELAB = 0, 1, 2, 3, 5, 6, 8
_JPEG = (6, 7)


def is_tiff(data: bytes) -> bool:
    return data[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_tiff(data: bytes, file: Path) -> Raster:
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            page, frames = _main_page(tiff)
            check_extent(file, page.imagewidth, page.imagelength, frames)
            if max(np.add(page.dataoffsets, page.databytecounts)) > len(data):
                raise EOFError("it ends before its pixels do")
            return _raster(page, data, file)
    except (UserError, MemoryError):
        raise
    except Exception as error:  # Each codec has its own type of error.
        raise damaged(file, error) from None


def _main_page(tiff: Any) -> tuple[Any, int]:
    """The first image of full size, and how many there are. Thumbnails and a pyramid's levels do not count."""
    pages = [page for page in tiff.pages if not (page.is_reduced or page.is_mask)] or [tiff.pages.first]
    series = tiff.series[0]
    if series.is_pyramidal or tiff.is_svs:
        pages = [series.keyframe]
    return pages[0], max(len(pages), pages[0].imagedepth, series.size // pages[0].size)


def _raster(page: Any, data: bytes, file: Path) -> Raster:
    orientation, kind = int(page.tags.valueof("Orientation", UPRIGHT)), page.photometric
    lossy = page.compression in _JPEG
    if kind == _CIELAB or (kind == _YCBCR and not lossy):
        return Raster("TIFF", _rendered(page, data, orientation), orientation)
    channels = 4 if kind == _CMYK else 3 if kind in (_RGB, _YCBCR) or page.samplesperpixel == 3 else 1
    if kind > _YCBCR or not channels <= page.samplesperpixel <= channels + 1:
        raise UserError(
            f"{file}: its channels ({page.samplesperpixel}) are not grey or colour. Save it as grey or RGB."
        )
    by_plane = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = np.moveaxis(by_plane, 0, 2).reshape(page.imagelength, page.imagewidth, -1)
    stored = samples[..., 0] if channels == 1 else samples[..., :channels]
    alpha = samples[..., channels] if samples.shape[2] > channels and any(page.extrasamples) else None
    if kind == _PALETTE:
        shown = _painted(stored, page.colormap.T)
    else:
        shown = _as_shown(_widened(stored, page.bitspersample), kind)
    numbers = stored if channels == 1 and kind != _BLACK_IS_ZERO else None
    # Programs that save arrays mark a boolean or binary one as white at zero, but mean the numbers.
    from_array = page.is_shaped or page.is_imagej or page.software.startswith("tifffile")
    if kind == _WHITE_IS_ZERO and not from_array:
        numbers = None
    return Raster("TIFF", shown, orientation, alpha, numbers, kind == _WHITE_IS_ZERO and from_array, lossy)


def _widened(samples: Array, bits: Any) -> Array:
    """Depths other than 8 and 16 bits fill the next of those."""
    if samples.dtype.kind not in "bu" or not isinstance(bits, int) or bits == 8 or bits >= 16:
        return samples
    if bits > 8:
        return samples << (16 - bits)
    return (samples.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8)


def _as_shown(samples: Array, kind: int) -> Array:
    if samples.dtype.kind == "f":
        return samples
    if kind == _CMYK:
        light = (~samples).astype(np.uint32)
        return (light[..., :3] * light[..., 3:] // np.iinfo(samples.dtype).max).astype(samples.dtype)
    return ~samples if kind == _WHITE_IS_ZERO else samples


def _painted(indices: Array, palette: Array) -> Array:
    # A palette has 16 bits, of which some writers fill only the low 8.
    if indices.itemsize == 1:
        palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
    return palette.take(indices, axis=0)


def _rendered(page: Any, data: bytes, orientation: int) -> Array:
    """RGB from the colour spaces that tifffile leaves as they are, and libtiff converts."""
    from imagecodecs import tiff_decode

    # libtiff applies the flips of an orientation but not its swap, so they are undone here.
    return turned(tiff_decode(data, index=page.index, asrgb=True)[..., :3], (orientation - 1) % 4 + 1)
