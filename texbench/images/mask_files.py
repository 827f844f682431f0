"""Which pixels of a mask file are inside."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.images.raster import UPRIGHT, Raster, turned
from texbench.options import Choice, Many, Options

#: Grey levels up to this are invisible in a viewer, so they are labels, and nobody's painted background.
_LAST_LABEL = 32
#: A background holds all four corners and this much of the edge.
_MOST_OF_EDGE = 0.9
_WHERE = "under `dataset`, or under `test` for its masks"


def _rgb(colour: str) -> tuple[int, ...]:
    from PIL import ImageColor

    try:
        return ImageColor.getrgb(colour)[:3]
    except ValueError:
        raise ValueError(f"{colour[:40]!r} is no colour. Give a number, a name such as red, or '#c80000'.") from None


def _known(paint: int | str) -> int | str:
    if isinstance(paint, str):
        _rgb(paint)
    return paint


Paint = Annotated[int | str, Field(union_mode="left_to_right"), AfterValidator(_known)]


class MaskRules(Options):
    """The config's `mask_files`: how masks are to be read, where the files leave that open."""

    inside: Many[Paint] | None = Field(None, description="The only values or colours that are inside.")
    outside: Many[Paint] | None = Field(None, description="The only values or colours that are outside.")
    drawn_on: Choice[Literal["stored", "turned"]] | None = Field(
        None, description="Whether masks fit an image as it is stored, or as its orientation tag turns it."
    )

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if self.inside and self.outside:
            raise ValueError("`inside` and `outside` each settle the other. Keep one of them.")
        return self


def smeared(file: Path) -> UserError:
    return UserError(f"{file}: JPEG and lossy WebP smear a mask's edge into the zeros around it. Save the mask as PNG.")


def region_of(mask: Raster, rules: MaskRules, file: Path, shape: tuple[int, ...], orientation: int) -> Array:
    """True where a mask is inside, on an image that its `orientation` has turned to this shape."""
    if mask.lossy:
        raise smeared(file)
    inside = _inside(mask, rules, file).view(np.uint8)
    on_stored, on_turned = turned(inside, orientation), turned(inside, mask.orientation)
    if rules.drawn_on == "stored":
        return on_stored.view(bool)
    if rules.drawn_on == "turned" or mask.orientation != UPRIGHT or on_stored.shape != shape:
        return on_turned.view(bool)
    if on_turned.shape == shape and not np.array_equal(on_stored, on_turned):
        raise UserError(
            f"{file}: its image has an orientation tag, and the mask fits it both as stored and as a viewer turns it. "
            f"Set `mask_files: {{drawn_on: stored}}` or `{{drawn_on: turned}}` {_WHERE}."
        )
    return on_stored.view(bool)


def _inside(mask: Raster, rules: MaskRules, file: Path) -> Array:
    colours = np.atleast_3d(mask.shown)
    if (colours == colours[..., :1]).all():
        colours = colours[..., :1]
    # Some writers leave the whole alpha channel at zero.
    opaque = mask.alpha != 0 if mask.alpha is not None and mask.alpha.any() else np.ones(colours.shape[:2], bool)
    if paints := rules.inside or rules.outside:
        named = np.any([_painted_with(paint, colours, mask.numbers) for paint in paints], axis=0)
        return opaque & (named if rules.inside else ~named)
    drawn = np.where(opaque[..., None], np.nan_to_num(colours), 0)
    if not opaque.all() and not drawn.any():
        return opaque
    if mask.numbers is not None and (mask.numbers_meant or _is_label_map(mask.numbers, drawn)):
        drawn = mask.numbers[..., None]
    # The order of a palette is arbitrary, so its low numbers say nothing.
    if _has_background(drawn, labels=mask.numbers is None or mask.numbers_meant):
        raise UserError(
            f"{file}: its background may be {(paint := _name(drawn))} and not 0 or black, so it is unclear what is "
            f"inside. If so, set `mask_files: {{outside: {paint}}}` {_WHERE}; if not, set `{{outside: 0}}`."
        )
    return np.asarray(drawn.any(axis=2))


def _painted_with(paint: int | str, colours: Array, numbers: Array | None) -> Array:
    if isinstance(paint, str):
        return (colours == np.array(_rgb(paint)) * (257 if colours.dtype == np.uint16 else 1)).all(axis=2)
    return numbers == paint if numbers is not None else (colours == paint).all(axis=2)


def _is_label_map(numbers: Array, colours: Array) -> bool:
    """Whether a palette only displays labels: it paints all or none of them black, or is ImageJ's inverted grey."""
    lit = colours.any(axis=2)
    inverted = colours.shape[2] == 1 and np.array_equal(colours[..., 0], 255 - numbers.astype(int))
    return bool(numbers.min() != numbers.max() and (inverted or lit.all() or not lit.any()))


def _has_background(drawn: Array, labels: bool) -> bool:
    """Whether something seems to be drawn on a background other than zero."""
    corner = _background(drawn)
    like_corner = (drawn == corner).all(axis=2)
    if not corner.any() or like_corner.all():
        return False
    has_zero, is_label = not drawn.any(axis=2).all(), labels and corner.max() <= _LAST_LABEL
    if not has_zero and not is_label:
        return True
    edge = np.concatenate([like_corner[0], like_corner[-1], like_corner[:, 0], like_corner[:, -1]])
    surrounds = like_corner[[0, 0, -1, -1], [0, -1, 0, -1]].all() and edge.mean() >= _MOST_OF_EDGE
    return bool(surrounds and not (is_label and has_zero))


def _background(drawn: Array) -> Array:
    """What most of the corners hold."""
    paints, counts = np.unique(drawn[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0, return_counts=True)
    return paints[counts.argmax()]


def _name(drawn: Array) -> str:
    """The background, as a config spells it."""
    paint = _background(drawn)
    if len(paint) == 1:
        return str(int(paint[0]))
    return f"'#{bytes((paint >> 8 * (paint.itemsize - 1)).tolist()).hex()}'"
