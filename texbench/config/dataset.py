"""The config's `dataset` section."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from texbench.data.identity import SamePatient
from texbench.data.listing import Listing, Text
from texbench.data.rows import TEST
from texbench.images.preparation import Preparation
from texbench.images.regions import Crop, Patches
from texbench.options import Choice, ConfigPath, Many, Name, Options, by_type, listed_or_off
from texbench.simulated import SIMULATIONS, Simulation
from texbench.text import folded


class TestSet(Listing):
    manifest: ConfigPath
    name: Name | None = Field(None, description="Default: `test`, or among several the manifest's stem.")


class Split(Options):
    test: float = Field(0.5, gt=0, lt=1, description="The test set's share of the images.")


class Dataset(Listing):
    simulate: Annotated[SerializeAsAny[Simulation], by_type(SIMULATIONS)] | None = None
    positive: Text | None = None
    split: Split | None = None
    test: Many[TestSet] | None = None
    subgroups: Annotated[tuple[Text, ...], BeforeValidator(listed_or_off)] = ()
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
        names = [folded(name) for name in self.test_sets]
        if len(set(names)) < len(self.test or ()) or "train" in names:
            raise ValueError("each test set needs a `name` of its own, other than `train`. Add or change one.")
        return self

    @property
    def test_sets(self) -> dict[str, TestSet]:
        sets = self.test or ()
        return {outside.name or (TEST if len(sets) == 1 else outside.manifest.stem): outside for outside in sets}

    @property
    def title(self) -> str:
        """For messages."""
        return str(self.manifest or "the simulated cohort")

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.resize, self.mask == "fov", crop=self.crop, patches=self.patches)
