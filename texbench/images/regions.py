"""The parts of an image that `crop` and `patches` choose."""

from typing import Annotated

from pydantic import Field

from texbench.options import Options

Crop = Annotated[float, Field(gt=0, le=1, description="The central share of each side, before `resize`.")]


class Patches(Options):
    size: int = Field(ge=3, le=8192)
    stride: int | None = Field(None, ge=1, description="Default: the size.")
