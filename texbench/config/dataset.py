"""The config's `dataset` section."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    model_validator,
)

from texbench.data.identity import SamePatient
from texbench.data.listing import Listing, Text
from texbench.images.preparation import Preparation
from texbench.images.regions import Crop, Patches
from texbench.options import Choice, ConfigPath, Options, by_type
from texbench.simulated import SIMULATIONS, Simulation


class TestSet(Listing):
    manifest: ConfigPath


class Split(Options):
    test: float = Field(0.5, gt=0, lt=1, description="The test set's share of the images.")


class Dataset(Listing):
    simulate: Annotated[SerializeAsAny[Simulation], by_type(SIMULATIONS)] | None = None
    positive: Text | None = None
    split: Split | None = None
    test: TestSet | None = None
    same_patient: SamePatient = Field(default_factory=SamePatient)
    resize: int | None = Field(None, ge=3, le=8192)
    crop: Crop | None = None
    patches: Patches | None = None
    min_size: int | None = Field(None, ge=1)
    mask: Annotated[Choice[Literal["none", "fov"]], BeforeValidator(lambda mask: mask or "none")] = "none"

    @model_validator(mode="after")
    def _one_source_and_one_test_set(self) -> Self:
        if (self.manifest is None) == (self.simulate is None):
            raise ValueError("give exactly one of `manifest: FILE` and `simulate: celiac` (or `glaucoma`).")
        if self.split and self.test:
            raise ValueError("`split` draws a test set and `test` names one. Keep one of them.")
        return self

    @property
    def title(self) -> str:
        """For messages."""
        return str(self.manifest or "the simulated cohort")

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.resize, self.mask == "fov", crop=self.crop, patches=self.patches)
