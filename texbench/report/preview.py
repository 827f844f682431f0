"""A contact sheet of what the operators will see: masks, crops and patches, on a spread of a study's images."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.config.dataset import Dataset
from texbench.data.findings import Findings
from texbench.data.rows import ManifestRow
from texbench.data.spellings import label_key
from texbench.experiment.likeness import is_used_whole
from texbench.experiment.runtime import Runtime
from texbench.experiment.survey import read_rows
from texbench.features.extraction import Extractor
from texbench.images.info import ImageInfo
from texbench.images.picture import Picture
from texbench.images.preparation import Preparation
from texbench.images.regions import Box, Layout
from texbench.report.figures.chart import ALERT, Lettering
from texbench.report.figures.fonts import choose_lettering
from texbench.report.figures.montage import Montage
from texbench.report.in_colour import fitted_shape, in_colour, scaled

_USUAL_TILES, _MOST_OF_A_KIND, _COLUMNS = 24, 3, 6
#: In pixels.
_TILE, _GAP, _CAPTION, _HEADING, _LINE = 280, 14, 66, 78, 16
_LEFT_OUT, _EDGE, _CROP, _PATCH = (0, 90, 200), (0, 230, 255), (255, 255, 255), (255, 225, 0)
_TINT, _LEAST_GRID = 0.55, 6
_MOST_CHARACTERS, _CAPTION_POINTS = 38, 8.5


@dataclass(frozen=True)
class Shown:
    row: ManifestRow
    image: ImageInfo
    #: What is wrong with it, or else in which way it is an extreme.
    note: str = ""


@dataclass(frozen=True)
class Preview:
    png: bytes
    #: A sentence for the terminal: what it shows.
    summary: str
    #: What any stand-ins for users' words mean.
    key: str


def draw_preview(dataset: Dataset, runtime: Runtime, software: str) -> Preview | None:
    """None if no image can be prepared. Whatever else is wrong with the study is left to `check`."""
    findings = Findings()
    rows = read_rows(dataset, findings)
    survey = Extractor(dataset.preparation, runtime.cache, runtime.workers).survey(rows)
    pairs = zip(survey.rows, survey.images, strict=True)
    usable = [
        Shown(row, image, _trouble(row, image, dataset))
        for row, image in pairs
        if min(image.width, image.height) >= (dataset.min_size or 0)
    ]
    if not usable:
        return None
    chosen = spread(usable)
    tiles = runtime.workers.within_task.split(lambda shown: _tile(shown.row, dataset.preparation), chosen)
    summary = f"{len(chosen)} of {len(usable)} {'simulated images' if findings.simulated else 'images'}"
    title = f"What the operators will see: {summary}"
    if survey.unreadable:
        title += f". {len(survey.unreadable)} more could not be prepared"
    lettering = choose_lettering(
        {"class": sorted({shown.row.label for shown in chosen}), "file": [shown.row.path for shown in chosen]}
    )
    sheet = _sheet(chosen, tiles, [title, *_legend(dataset, chosen)], lettering, findings.simulated)
    return Preview(sheet.png(lettering, software), summary, lettering.key)


def _trouble(row: ManifestRow, image: ImageInfo, dataset: Dataset) -> str:
    if not image.feature_rows:
        return "no patch fits"
    return "no surround found" if dataset.mask == "fov" and is_used_whole(row, image) else ""


def spread(images: Sequence[Shown]) -> list[Shown]:
    """The extremes, and then each class in turn."""
    chosen: dict[str, Shown] = {}
    for shown in _extremes(images):
        chosen.setdefault(shown.row.place, shown)
    classes = defaultdict(list)
    for shown in images:
        if shown.row.place not in chosen:
            classes[label_key(shown.row.label)].append(shown)
    room = max(_USUAL_TILES - len(chosen), len(classes))
    samples = [_evenly(members, math.ceil(room / len(classes))) for members in classes.values()]
    in_turn = [shown for turn in zip_longest(*samples) for shown in turn if shown]
    return [*chosen.values(), *sorted(in_turn[:room], key=lambda shown: label_key(shown.row.label))]


def _extremes(images: Sequence[Shown]) -> Iterator[Shown]:
    def least(measure: Callable[[ImageInfo], float], count: int, note: str) -> Iterator[Shown]:
        ranked = sorted(images, key=lambda shown: measure(shown.image))
        for shown in ranked[:count]:
            if measure(shown.image) < measure(ranked[-1].image):
                yield replace(shown, note=shown.note or note)

    for trouble in sorted({shown.note for shown in images} - {""}):
        yield from _evenly([shown for shown in images if shown.note == trouble], _MOST_OF_A_KIND)
    yield from least(_mask_share, _MOST_OF_A_KIND, "among the smallest masks")
    yield from least(lambda image: -_mask_share(image), 1, "largest mask")
    yield from least(lambda image: image.feature_rows, 1, "fewest patches")
    yield from least(lambda image: min(image.width, image.height), 1, "smallest image")
    yield from least(lambda image: -min(image.width, image.height), 1, "largest image")
    yield from least(lambda image: image.moments["gray"].mean, 1, "darkest")
    yield from least(lambda image: -image.moments["gray"].mean, 1, "brightest")


def _evenly(images: Sequence[Shown], most: int) -> list[Shown]:
    """From all along the manifest, whose neighbouring rows are often of one patient."""
    count = min(most, len(images))
    return [images[(2 * index + 1) * len(images) // (2 * count)] for index in range(count)]


def _mask_share(image: ImageInfo) -> float:
    return image.moments["gray"].pixels / math.prod(image.layout.shape)


def _tile(row: ManifestRow, preparation: Preparation) -> Array:
    """The stored image, tinted where nothing is counted, with the prepared picture in its place."""
    decoded = row.source.fetch().decode()
    picture, image = preparation.apply(decoded, row.path)
    stored = Picture.of(decoded.pixels)
    shape = fitted_shape(stored.shape, _TILE)
    # A layout maps boxes from one size to another, so these lead from the stored and the prepared picture to the tile.
    crop = Layout(Box(0, 0, *shape), stored.shape).in_stored(image.layout.crop)
    crop = Box(min(crop.top, shape[0] - 1), min(crop.left, shape[1] - 1), max(crop.height, 1), max(crop.width, 1))
    patches = [*map(Layout(crop, picture.shape).in_stored, image.layout.patches)]

    tile = in_colour(stored, shape, picture)
    tile[crop.slices] = in_colour(picture, (crop.height, crop.width), picture)
    counted = np.zeros(shape, np.float32)
    counted[crop.slices] = scaled(_counted(picture, image.layout), (crop.height, crop.width))
    tint = _TINT * (1 - counted[..., None])
    tile = np.rint(tile * (1 - tint) + tint * _LEFT_OUT).astype(np.uint8)

    if picture.mask is not None and not picture.mask.all():
        inside = (scaled(picture.mask.astype(np.float32), (crop.height, crop.width)) > 0).astype(np.uint8)
        tile[crop.slices][inside > cv2.erode(inside, np.ones((3, 3), np.uint8))] = _EDGE
    if preparation.crop:
        _outline(tile, crop, _CROP)
    # Lines that lie too close together would hide the image.
    is_dense = preparation.patches and preparation.patches.step * crop.height / picture.shape[0] < _LEAST_GRID
    for box in patches[:1] if is_dense else patches:
        _outline(tile, box, _PATCH)
    return tile


def _counted(picture: Picture, layout: Layout) -> Array:
    if not layout.patch_size:
        return np.ones(picture.shape, np.float32) if picture.mask is None else picture.mask.astype(np.float32)
    counted = np.zeros(picture.shape, np.float32)
    for box in layout.patches:
        counted[box.slices] = 1
    return counted


def _outline(tile: Array, box: Box, colour: tuple[int, int, int]) -> None:
    last = min(box.left + box.width, tile.shape[1] - 1), min(box.top + box.height, tile.shape[0] - 1)
    cv2.rectangle(tile, (box.left, box.top), last, colour)


def _legend(dataset: Dataset, chosen: Sequence[Shown]) -> list[str]:
    line = "Blue: not counted. Cyan: the edge of the mask."
    if dataset.crop:
        line += " White: the crop."
    if dataset.patches:
        line += " Yellow: the patches, or the first of a dense grid."
    if any(shown.image.depth > 8 for shown in chosen):
        return [line, "Each 16-bit image is stretched to its own range, for this sheet alone."]
    return [line]


def _caption(shown: Shown, lettering: Lettering) -> list[str]:
    image, (height, width) = shown.image, shown.image.layout.shape
    size = f"{image.width} x {image.height}"
    if (height, width) != (image.height, image.width):
        size += f" to {width} x {height}"
    if _mask_share(image) < 1:
        size += f", {_mask_share(image):.1%} in mask"
    about = [_ending(lettering.shown(shown.row.label), _MOST_CHARACTERS - 12)]
    if image.layout.patch_size:
        about.append(f"patches: {image.feature_rows}")
    return [_ending(lettering.shown(shown.row.path), _MOST_CHARACTERS), "; ".join(about), size]


def _ending(text: str, most: int) -> str:
    """Paths differ at their ends."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"\N{HORIZONTAL ELLIPSIS}{text[1 - most :]}"


def _sheet(
    chosen: Sequence[Shown], tiles: Sequence[Array], heading: Sequence[str], lettering: Lettering, simulated: bool
) -> Montage:
    tallest = max(map(len, tiles))
    across, down = _TILE + _GAP, tallest + _CAPTION + _GAP
    width, height = _COLUMNS * across + _GAP, _HEADING + math.ceil(len(tiles) / _COLUMNS) * down
    sheet = Montage(width, height)
    sheet.write(_GAP, 10, heading[0], 13)
    for line, text in enumerate(heading[1:]):
        sheet.write(_GAP, 36 + line * _LINE, text, 10)
    if simulated:
        sheet.mark_simulated(width - _GAP, 10)
    for index, (shown, tile) in enumerate(zip(chosen, tiles, strict=True)):
        row, column = divmod(index, _COLUMNS)
        left, top = _GAP + column * across, _HEADING + row * down
        sheet.paste(left, top, tile)
        below = top + tallest + 4
        for line, text in enumerate(_caption(shown, lettering)):
            sheet.write(left, below + line * _LINE, text, _CAPTION_POINTS)
        sheet.write(left, below + 3 * _LINE, shown.note, _CAPTION_POINTS, ALERT)
    return sheet
