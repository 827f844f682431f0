"""Settings that suit the images, from the headers of many and the pixels of a few."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from texbench.errors import UserError
from texbench.images.field_of_view import field_and_surround
from texbench.images.files import ImageFile
from texbench.images.picture import Picture
from texbench.scaffold.inventory import Inventory
from texbench.scaffold.parts import sampled

_HEADERS_READ, _IMAGES_DECODED = 5000, 8
_USUAL_SIDE = 512
#: One size is much larger than another from this ratio on.
_MUCH = 1.5
_LEAST_USEFUL_SIDE = 32


@dataclass(frozen=True)
class Suggestion:
    key: str
    value: object
    reason: str


@dataclass(frozen=True)
class _Header:
    shorter: int
    longer: int
    is_grey: bool


def settings_for(inventory: Inventory) -> list[Suggestion]:
    paths, headers, surrounds = inventory.paths, [], []
    for path in sampled(paths, _HEADERS_READ):
        if header := _header(inventory.folder / path):
            headers.append(header)
    for path in sampled(paths, _IMAGES_DECODED):
        # `check` and `run` report unreadable images, all together.
        with suppress(UserError):
            pixels = ImageFile(inventory.folder / path).fetch().decode().pixels
            surrounds.append(field_and_surround(Picture.of(pixels).planes) is not None)
            # Pillow reads no DICOM header, so the decoded images stand in.
            if len(headers) < len(surrounds):
                headers.append(_Header(min(pixels.shape[:2]), max(pixels.shape[:2]), pixels.ndim == 2))
    settings = _size_settings(headers, len(paths) > _HEADERS_READ) if headers else []
    if "mask" not in inventory.sources and 2 * sum(surrounds) > len(surrounds):
        settings.append(Suggestion("mask", "fov", "the images have a dark surround, which can give the class away"))
    if len({header.is_grey for header in headers}) > 1:
        settings.append(Suggestion("channels", "gray", "some files are grey and some in colour"))
    return settings


def _size_settings(headers: list[_Header], is_sample: bool) -> list[Suggestion]:
    settings = []
    least = min(_LEAST_USEFUL_SIDE, int(np.median([header.shorter for header in headers])) // 2)
    if slivers := sum(header.shorter < least for header in headers):
        reason = f"{slivers} of the {len(headers)} images measured are slivers, and are left out"
        settings.append(Suggestion("min_size", least, reason))
    elif is_sample and least:
        settings.append(Suggestion("min_size", least, "not all images were measured, and some may be slivers"))
    # A tile that was cut short at the slide's edge is at the same scale as the others.
    tile = Counter(header.shorter for header in headers).most_common(1)[0][0]
    sides = [tile if header.longer == tile else header.shorter for header in headers if header.shorter >= least]
    small, usual, large = np.percentile(sides, [5, 50, 95], method="nearest").tolist()
    if usual > _MUCH * _USUAL_SIDE:
        settings.append(
            Suggestion("resize", _USUAL_SIDE, f"the images are large (their shorter side is about {usual})")
        )
    elif large > _MUCH * small:
        side = min(_USUAL_SIDE, max(small, _LEAST_USEFUL_SIDE))
        settings.append(
            Suggestion("resize", side, f"shorter sides range from {small} to {large}, and scale is texture")
        )
    return settings


def _header(file: Path) -> _Header | None:
    from PIL import Image

    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError), Image.open(file) as image:
        return _Header(min(image.size), max(image.size), Image.getmodebase(image.mode) == "L")
    return None
