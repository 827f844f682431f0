"""Whether images are alike enough to be compared, among themselves and with those that a model was fitted on."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from texbench.config import Config
from texbench.data.rows import ManifestRow
from texbench.errors import listing
from texbench.images.info import ImageInfo
from texbench.images.picture import COLOURS
from texbench.images.scale import PLAIN, SIGNED_OFFSET, TOP_LEVEL, Scale
from texbench.operators import BUILT_IN
from texbench.operators.base import Operator
from texbench.operators.ranged import RangedOperator
from texbench.operators.training import Training
from texbench.options import Options

#: Sizes and spacings within this factor of the training images' pass without a warning.
_SLACK = 1.25


class ImageKind(Options):
    """What the images of a model were."""

    depth: Literal[8, 16]
    #: The least and the greatest shorter side, after resizing.
    sides: tuple[int, int]
    #: The least and the greatest pixel spacing after resizing, if files gave it.
    spacings: tuple[float, float] | None = None
    #: The BitsStored of DICOM whose values have no unit.
    bits: tuple[int, ...] = ()
    #: What their levels stood for, if that was the same in all.
    scale: Scale | None = PLAIN
    first_rules: bool = Field(False, description="Whether they were read as for a model of format 1.")

    @classmethod
    def of(cls, images: Sequence[ImageInfo]) -> "ImageKind":
        sides, scales = [image.side for image in images], {image.scale for image in images}
        spacings = list(filter(None, map(_spacing, images)))
        return cls.model_validate(
            {
                "depth": images[0].depth,
                "sides": (min(sides), max(sides)),
                "spacings": (min(spacings), max(spacings)) if spacings else None,
                "bits": sorted({image.header.bits for image in images if image.header.bits}),
                "scale": scales.pop() if len(scales) == 1 else None,
            }
        )


def image_problems(
    rows: Sequence[ManifestRow],
    images: Sequence[ImageInfo],
    operators: Sequence[Operator],
    fitted_depth: int | None = None,
) -> Iterator[str]:
    depths = Counter(image.depth for image in images)
    usual = fitted_depth or max(depths, key=depths.__getitem__, default=8)
    others = "the training images" if fitted_depth else f"{depths[usual]} images"
    support, widest = max(((operator.support(), operator.name) for operator in operators), default=(1, ""))
    for row, image in zip(rows, images, strict=True):
        if image.depth != usual:
            yield f"{_named(row)} has {image.depth} bits, but {others} have {usual}. Export all at one depth."
        if image.side < support and not image.layout.patch_size:
            yield (
                f"{_named(row)} is {image.side} pixels on its shorter side, and operator {widest} needs {support}. "
                + ("Leave it out." if fitted_depth else f"{_enlarging_fix(image, support)}, or use smaller `scales`.")
            )
    if operators and images and (size := images[0].layout.patch_size):
        if size < support:
            yield (
                f"`patches` have {size} pixels a side, and operator {widest} needs {support}. "
                "Raise their `size`, or use smaller `scales`."
            )
        yield from _no_patch_problems(rows, images, size, fitted=bool(fitted_depth))
    yield from _colour_problems(rows, images, operators, fitted=bool(fitted_depth))


def mixture_problems(
    rows: Sequence[ManifestRow], images: Sequence[ImageInfo], operators: Sequence[Operator]
) -> Iterator[str]:
    """Images whose counts would differ for a reason other than their tissue. The operators are not yet fitted."""
    masked = {row.has_mask: row for row in rows}
    if len(masked) == 2:
        yield (
            f"{masked[False].place}: it has no mask, and {masked[True].place} has one. "
            "Give both sets masks, or ignore them with `columns: {mask: none}`."
        )
    pairs = list(zip(rows, images, strict=True))
    unstated = [operator for operator in _ranged(operators) if not operator.units]
    by_bits = {image.header.bits: row for row, image in pairs if image.header.bits}
    if unstated and len(by_bits) > 1:
        fewest, most = min(by_bits), max(by_bits)
        yield (
            _bits_problem(by_bits[fewest], fewest, f"{by_bits[most].path} has {most}", unstated)
            + " If a value does mean the same in all of them, give the operator `units: modality`."
        )
    if rescaled := next((row for row, image in pairs if image.header.rescaled), None):
        yield from _pinned_range_problems(rescaled, unstated)
    by_scale = {image.scale: row for row, image in pairs}
    if len(by_scale) > 1:
        first, second, *_ = by_scale.values()
        yield from _plugin_problems(first, second.path, operators)


def new_image_problems(
    rows: Sequence[ManifestRow], images: Sequence[ImageInfo], operators: Sequence[Operator], kind: ImageKind
) -> Iterator[str]:
    """The checks of a run, between new images and those that the operators were fitted on."""
    yield from image_problems(rows, images, operators, kind.depth)
    ranged = _ranged(operators)
    for row, image in zip(rows, images, strict=True):
        if kind.first_rules:
            yield from _shift_problems(row, image, ranged)
            continue
        if ranged and kind.bits and image.header.bits and image.header.bits not in kind.bits:
            yield _bits_problem(row, image.header.bits, f"the training images have {listing(kind.bits)}", ranged)
        if image.scale != kind.scale:
            yield from _plugin_problems(row, "the training images", operators)


def scale_warnings(rows: Sequence[ManifestRow], images: Sequence[ImageInfo], kind: ImageKind) -> Iterator[str]:
    if odd := _beyond(rows, [image.side for image in images], kind.sides):
        yield (
            f"{odd}: unlike the training images in size (shorter side {kind.sides[0]} to {kind.sides[1]}). Texture "
            "depends on scale, so if they show the same field, fit the model with `resize`."
        )
    if kind.spacings and (odd := _beyond(rows, list(map(_spacing, images)), kind.spacings)):
        yield (
            f"{odd}: unlike the training images in pixel spacing ({kind.spacings[0]:.3g} to {kind.spacings[1]:.3g} "
            "mm). Texture depends on scale, so resample them to that spacing."
        )


def is_used_whole(row: ManifestRow, image: ImageInfo) -> bool:
    """Under `mask: fov`: no surround was found in it, and it has no mask of its own."""
    return not image.surround and not row.has_mask


def surround_warnings(rows: Sequence[ManifestRow], images: Sequence[ImageInfo]) -> Iterator[str]:
    if whole := [row.path for row, image in zip(rows, images, strict=True) if is_used_whole(row, image)]:
        yield (
            f"`mask: fov` found no surround in {len(whole)} of {len(rows)} images, which are used whole: "
            f"{listing(whole, 3)}. If they have one, give masks in the manifest."
        )


def training_of(images: Sequence[ImageInfo], config: Config) -> Training:
    channels = ("gray",) if all(image.neutral for image in images) else COLOURS
    # Constants and scales suit what operators are given.
    moments = [part for image in images for part in image.patch_moments or [image.moments]]
    side = min(image.layout.patch_size or image.side for image in images)
    return Training(images[0].depth, channels, moments, config.seed, side)


def _enlarging_fix(image: ImageInfo, side: int) -> str:
    """For an image whose shorter side is below this."""
    crop, stored = image.layout.crop, min(image.width, image.height)
    if image.side != min(crop.height, crop.width):
        return "Raise `resize`"
    if image.side < stored and stored >= side:
        return "Raise `crop`"
    return f"Leave such images out with `min_size: {math.ceil(side * stored / image.side)}` under `dataset`"


def _no_patch_problems(
    rows: Sequence[ManifestRow], images: Sequence[ImageInfo], size: int, fitted: bool
) -> Iterator[str]:
    without = [(row, image) for row, image in zip(rows, images, strict=True) if not image.layout.patches]
    if small := [(row, image) for row, image in without if image.side < size]:
        image = small[0][1]
        cause = f"too small for a patch of {size} pixels, with {image.side} on its shorter side"
        fix = "Leave such images out" if fitted else f"{_enlarging_fix(image, size)}, or lower the `size` of `patches`"
        yield f"{_all_are([row for row, _ in small], cause)}. {fix}."
    if narrow := [row for row, image in without if image.side >= size]:
        cause = f"masked so narrowly that no patch of {size} pixels lies wholly inside"
        fix = "Widen the masks" if fitted else "Lower the `size` of `patches`, enlarge the images with `resize`"
        yield f"{_all_are(narrow, cause)}. {fix}, or remove the rows."


def _colour_problems(
    rows: Sequence[ManifestRow], images: Sequence[ImageInfo], operators: Sequence[Operator], fitted: bool
) -> Iterator[str]:
    """One message, which names the grey files or the colour ones, whichever are fewer."""
    operator = next((operator for operator in operators if set(operator.channels) - {"gray"}), None)
    grey = [row for row, image in zip(rows, images, strict=True) if image.stored_grey]
    if not (operator and grey):
        return
    coloured = [row for row, image in zip(rows, images, strict=True) if not image.neutral]
    reads = f"operator {operator.name} reads {listing(operator.channels)}"
    if fitted:
        yield f"{_all_are(grey, 'grey')}, but {reads}. Fit with `channels: gray`."
    elif 0 < len(coloured) < len(images) / 2:
        yield (
            f"{_all_are(coloured, 'in colour')}, so {reads}, but the other {len(images) - len(coloured)} images are "
            "grey. Set `channels: gray`, or leave the colour ones out."
        )
    else:
        yield f"{_all_are(grey, 'grey')}, but {reads}. Set `channels: gray`."


def _bits_problem(row: ManifestRow, bits: int, others: str, operators: Sequence[Operator]) -> str:
    return (
        f"{_named(row)} has a BitsStored of {bits} and {others}, and no rescale gives their values one unit. So they "
        f"share no grey range for {listing(operator.name for operator in operators)}. "
        "Export all alike, or use operators such as lbp."
    )


def _pinned_range_problems(row: ManifestRow, operators: Sequence[RangedOperator]) -> Iterator[str]:
    """A range that could be in the stored, shifted levels that texbench 0.1 counted must say that it is not."""
    for operator in operators:
        if operator.range and all(isinstance(bound, int) and 0 <= bound <= TOP_LEVEL for bound in operator.range):
            unshifted = [bound - SIGNED_OFFSET for bound in operator.range]
            yield (
                f"{_named(row)} is signed or rescaled DICOM, so `range: {list(operator.range)}` of operator "
                f"{operator.name} has two meanings. If it is in modality values, add `units: modality`. If it is "
                f"shifted up by {SIGNED_OFFSET:,}, as texbench 0.1 had it, write `range: {unshifted}` too. "
                "Or remove it, to have it fitted."
            )


def _shift_problems(row: ManifestRow, image: ImageInfo, operators: Sequence[RangedOperator]) -> Iterator[str]:
    """A model of format 1 does not say whether its images were shifted, but its grey range shows it."""
    mean = image.moments["gray"].mean
    for operator in operators:
        lowest, highest = operator.grey_range
        if image.depth > 8 and max(lowest - mean, mean - highest) > _far(lowest, highest):
            yield (
                f"{_named(row)} lies far outside the grey range of operator {operator.name}. This model is of "
                "format 1, which cannot compare signed or rescaled DICOM with other images. Fit the model again."
            )


def _far(lowest: float, highest: float) -> float:
    """Half of the gap between a range and its shifted copy. A range that overlaps its copy shows nothing."""
    gap = SIGNED_OFFSET - (highest - lowest)
    return gap / 2 if gap > 0 else math.inf


def _plugin_problems(row: ManifestRow, others: str, operators: Sequence[Operator]) -> Iterator[str]:
    for operator in operators:
        if operator.type not in BUILT_IN and not operator.any_scale:
            yield (
                f"{_named(row)} and {others} hold negative or fractional values on different scales, and operator "
                f"{operator.name} may take their levels for values. If it uses `picture.scale`, or only the order of "
                "levels, give its class `any_scale: ClassVar[bool] = True`."
            )


def _ranged(operators: Sequence[Operator]) -> list[RangedOperator]:
    return [operator for operator in operators if isinstance(operator, RangedOperator)]


def _spacing(image: ImageInfo) -> float | None:
    """After resizing, if the file gives one."""
    crop, spacing = image.layout.crop, image.header.spacing
    return spacing * min(crop.height, crop.width) / image.side if spacing else None


def _beyond(rows: Sequence[ManifestRow], numbers: Sequence[float | None], usual: tuple[float, float]) -> str:
    least, most = usual[0] / _SLACK, usual[1] * _SLACK
    pairs = zip(rows, numbers, strict=True)
    return listing((row.path for row, number in pairs if number and not least <= number <= most), 3)


def _named(row: ManifestRow) -> str:
    return f"{row.place}: {row.path}"


def _all_are(rows: Sequence[ManifestRow], what: str) -> str:
    others = f", like {listing(row.path for row in rows[1:])}" if rows[1:] else ""
    return f"{_named(rows[0])} is {what}{others}"
