"""Whether images are alike enough to be compared, among themselves and with those that a model was fitted on."""

from collections import Counter
from collections.abc import Iterator, Sequence

from texbench.config import Config
from texbench.data.rows import ManifestRow
from texbench.errors import listing
from texbench.images.decoded import SIGNED_DICOM
from texbench.images.info import ImageInfo
from texbench.images.picture import COLOURS
from texbench.operators.base import Operator
from texbench.operators.ranged import RangedOperator
from texbench.operators.training import Training


def image_problems(
    samples: Sequence[ManifestRow],
    facts: Sequence[ImageInfo],
    operators: Sequence[Operator],
    fitted_depth: int | None = None,
) -> Iterator[str]:
    depths = Counter(each.depth for each in facts)
    usual = fitted_depth or max(depths, key=depths.__getitem__, default=8)
    others = "the training images" if fitted_depth else f"{depths[usual]} images"
    support, widest = max(((operator.support(), operator.name) for operator in operators), default=(1, ""))
    colour = next((operator for operator in operators if set(operator.channels) - {"gray"}), None)
    for sample, image in zip(samples, facts, strict=True):
        place = f"{sample.place}: {sample.path}"
        if image.depth != usual:
            yield f"{place} has {image.depth} bits, but {others} have {usual}. Export all at one depth."
        if image.side < support:
            resized = image.side != min(image.width, image.height)
            fix = "Raise `resize`" if resized else f"Leave such images out with `min_size: {support}` under `dataset`"
            yield (
                f"{place} is {image.side} pixels on its shorter side, and operator {widest} needs {support}. "
                + ("Leave it out." if fitted_depth else f"{fix}, or use smaller `scales`.")
            )
        if colour and image.stored_grey:
            fix = "Fit with `channels: gray`." if fitted_depth else "Set `channels: gray`."
            yield f"{place} is grey, but operator {colour.name} reads {listing(colour.channels)}. {fix}"


def mixture_problems(
    samples: Sequence[ManifestRow], facts: Sequence[ImageInfo], operators: Sequence[Operator]
) -> Iterator[str]:
    """Images whose counts would differ for a reason other than their tissue."""
    masked = {each.has_mask: each for each in samples}
    if len(masked) == 2:
        yield (
            f"{masked[False].place}: it has no mask, and {masked[True].place} has one. "
            "Give both sets masks, or ignore them with `columns: {mask: none}`."
        )
    signed = {image.header.format == SIGNED_DICOM: sample for sample, image in zip(samples, facts, strict=True)}
    if len(signed) == 2 and (ranged := [each.name for each in operators if isinstance(each, RangedOperator)]):
        yield (
            f"{signed[True].place}: {signed[True].path} is signed or rescaled DICOM, and {signed[False].path} is not, "
            f"so they share no grey range for {listing(ranged)}. Export all alike, or use operators such as lbp."
        )


def scale_warnings(
    samples: Sequence[ManifestRow], facts: Sequence[ImageInfo], fitted_sides: tuple[int, int]
) -> Iterator[str]:
    least, most = fitted_sides
    if odd := [
        sample.path
        for sample, image in zip(samples, facts, strict=True)
        if not 0.8 * least <= image.side <= 1.25 * most
    ]:
        yield (
            f"{listing(odd, 3)}: unlike the training images in size (shorter side {least} to {most}). Texture depends "
            "on scale, so if they show the same field, fit the model with `resize`."
        )


def training_of(facts: Sequence[ImageInfo], config: Config) -> Training:
    channels = ("gray",) if all(each.neutral for each in facts) else COLOURS
    return Training(facts[0].depth, channels, [each.moments for each in facts], config.seed)
