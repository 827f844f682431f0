"""The features of a frozen, pretrained network, pooled at several depths and inside the mask."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import AfterValidator, Field, TypeAdapter, ValidationInfo

from texbench.arrays import Array
from texbench.errors import UserError, joined, listing
from texbench.images.picture import Picture
from texbench.operators.network_backbone import Backbone, load_backbone
from texbench.operators.ranged import RangedOperator
from texbench.operators.training import Training
from texbench.options import ConfigPath, Many

_DEPTHS = 4
_MOST_SQUARES = 8
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def _folder_or_hub_name(model: str, info: ValidationInfo) -> str:
    folder = TypeAdapter(ConfigPath).validate_python(model, context=info.context)
    return model if _HUB_NAME.fullmatch(model) and not folder.is_dir() else str(folder.resolve())


class Network(RangedOperator):
    """For each of some layers, a block of its features' means over space and one of their standard deviations."""

    type: Literal["network"] = "network"
    model: Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_folder_or_hub_name)] = Field(
        "facebook/dinov2-small", description="A name on the Hugging Face hub, or a folder."
    )
    layers: Many[Annotated[int, Field(ge=0)]] = Field((), description="0 is the stem. Default: four, evenly spaced.")
    size: int | None = Field(None, ge=16, le=2048, description="The side of its input. Default: the model's own.")
    digest: str | None = Field(None, description="Of the model's files, as a run fills it in. Others are refused.")
    widths: tuple[Annotated[int, Field(ge=1)], ...] = Field((), description="Of `layers`, as a run fills them in.")

    def suited(self, training: Training) -> Self:
        if not training.images:
            # A model file is being read, which needs no weights. One that lacks their digest is not fitted.
            return super().suited(training).model_copy(update={"widths": self.widths if self.digest else ()})
        backbone = self.backbone()
        channels = self.channels or (("gray",) if backbone.channels == 1 else training.channels)
        size = self.size or backbone.side
        with self._named_in_errors():
            if len(channels) not in (1, backbone.channels):
                raise UserError(f"it cannot read {joined(channels)} at once. Remove its `channels`, or name one.")
            widths = backbone.widths(size)
            layers = self.layers or _evenly_spaced(len(widths) - 1)
            if max(layers) >= len(widths):
                raise UserError(f"it has no layer {max(layers)}. Choose `layers` from 0 to {len(widths) - 1}.")
        settled = {"channels": channels, "size": size, "layers": layers, "digest": backbone.digest}
        return self.model_copy(update={**settled, "widths": tuple(widths[layer] for layer in layers)})

    def backbone(self) -> Backbone:
        """Refuses, if the weights cannot be had or are not the recorded ones."""
        with self._named_in_errors():
            backbone = load_backbone(self.model)
            if self.digest not in (None, backbone.digest):
                raise UserError(
                    f"these are other weights or settings than were recorded: their digest is {backbone.digest}, not "
                    f"{self.digest}. Restore the earlier files, or fit again with no `digest` in the config."
                )
        return backbone

    def seconds(self, pixels: int) -> float:
        return 0.12 * ((self.size or 224) / 224) ** 2

    def check_ready(self) -> None:
        self.backbone()

    def blocks(self) -> dict[str, int]:
        layers = zip(self.layers, self.widths, strict=False)
        return {f"layer{layer}/{moment}": width for layer, width in layers for moment in ("mean", "sd")}

    def measure(self, picture: Picture) -> Iterable[Array]:
        assert self.size, "the operator must be fitted first"
        backbone, levels = self.backbone(), 2**picture.depth
        planes, mask = _region(self.quantised(picture, levels), picture.mask)
        # A long region becomes a row or a column of squares, since many networks take nothing else.
        down, across = (min(max(round(extent / min(mask.shape)), 1), _MOST_SQUARES) for extent in mask.shape)
        planes = np.array([_resized(plane / (levels - 1), down * self.size, across * self.size) for plane in planes])
        axis = 1 if down > 1 else 2
        by_square = [backbone.maps(square) for square in np.split(planes, down * across, axis)]
        for layer in self.layers:
            yield from _pooled(np.concatenate([maps[layer] for maps in by_square], axis), mask)

    def describe(self) -> str:
        name = Path(self.model).name if Path(self.model).is_absolute() else self.model
        return (
            f"the means and standard deviations over space of layers {listing(self.layers, 99)} of the frozen network "
            f"{name} ({self.name}: channels {'/'.join(self.channels)}, size {self.size}, digest {self.digest!s:.12})"
        )

    @contextmanager
    def _named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            raise UserError(f"operator {self.name}, model {self.model}: {error}") from None


def _evenly_spaced(last: int) -> tuple[int, ...]:
    """
    >>> _evenly_spaced(12), _evenly_spaced(2)
    ((3, 6, 9, 12), (1, 2))
    """
    return tuple(sorted({math.ceil(last * step / _DEPTHS) for step in range(1, _DEPTHS + 1)}))


def _region(planes: Array, mask: Array | None) -> tuple[Array, Array]:
    """The box around the mask, in float32. The mean colour inside takes the place of every pixel outside."""
    if mask is None:
        return planes.astype(np.float32), np.ones(planes.shape[1:], np.float32)
    left, top, width, height = cv2.boundingRect(mask)
    planes, inside = (
        planes[:, top : top + height, left : left + width],
        mask[top : top + height, left : left + width] != 0,
    )
    mean = planes[:, inside].mean(axis=1)[:, None, None]
    return np.where(inside, planes, mean.astype(np.float32)), inside.astype(np.float32)


def _resized(plane: Array, height: int, width: int) -> Array:
    method = cv2.INTER_AREA if height * width < plane.size else cv2.INTER_CUBIC
    return cv2.resize(plane, (width, height), interpolation=method)


def _pooled(features: Array, mask: Array) -> tuple[Array, Array]:
    """Each feature's mean and standard deviation, where a place counts by how much of it lies inside the mask.

    >>> [moment.tolist() for moment in _pooled(np.array([[[1.0, 3.0, 9.0]]]), np.float32([[1, 1, 0]]))]
    [[2.0], [1.0]]
    """
    weights = cv2.resize(mask, features.shape[:0:-1], interpolation=cv2.INTER_AREA).ravel().astype(float)
    values = features.reshape(len(features), -1)
    mean = np.average(values, axis=1, weights=weights)
    variance = np.average((values - mean[:, None]) ** 2, axis=1, weights=weights)
    return mean.astype(np.float32), np.sqrt(variance).astype(np.float32)
