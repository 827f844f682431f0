"""The config's `dataset` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    SerializeAsAny,
    TypeAdapter,
    model_serializer,
    model_validator,
)

from texbench.data.simulated import SIMULATIONS, Simulation
from texbench.options import Choice, ConfigPath, Many, Options, by_type, is_off
from texbench.text import folded

Text = Annotated[str, Field(min_length=1)]
OptionalColumn = Annotated[Text | None, BeforeValidator(lambda name: None if is_off(name) else name)]


class Columns(Options):
    """The manifest's column for each role. `none` ignores an optional one."""

    path: Text = "path"
    label: Text = "label"
    patient: OptionalColumn = "patient"
    frame: OptionalColumn = "frame"
    split: OptionalColumn = "split"
    mask: OptionalColumn = "mask"

    @model_serializer
    def _only_those_named(self) -> dict[str, str | None]:
        # A column that is named must exist, so the defaults cannot be written out.
        return {role: name for role, name in self if role in self.model_fields_set}


class Bounds(Options):
    min: float | None = None
    max: float | None = None

    def hold(self, value: float) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)


def _condition(value: Any) -> Any:
    if isinstance(value, dict | Bounds):
        return Bounds.model_validate(value)
    return TypeAdapter(Many[str], config={"coerce_numbers_to_str": True}).validate_python(value)


Condition = Annotated[Any, PlainValidator(_condition, json_schema_input_type=Bounds | Many[str])]


class Listing(Options):
    """A manifest, and how to read it."""

    manifest: ConfigPath | None = None
    root: ConfigPath | None = None
    columns: Columns = Field(default_factory=Columns)
    where: dict[Text, Condition] = Field(default_factory=dict)
    labels: dict[Text, Many[Text]] = Field(default_factory=dict)
    independent: bool = False

    @model_validator(mode="after")
    def _each_label_has_one_class(self) -> Self:
        classes: dict[str, str] = {}
        for name, labels in self.labels.items():
            for label in labels:
                if classes.setdefault(folded(label), name) != name:
                    raise ValueError(
                        f"`labels` puts {label!r} in both {classes[folded(label)]!r} and {name!r}. Keep one."
                    )
        return self


class TestSet(Listing):
    manifest: ConfigPath


class Split(Options):
    test: float = Field(0.5, gt=0, lt=1, description="The test set's share of the images.")


class Dataset(Listing):
    simulate: Annotated[SerializeAsAny[Simulation], by_type(SIMULATIONS)] | None = None
    positive: Text | None = None
    split: Split | None = None
    test: TestSet | None = None
    resize: int | None = Field(None, ge=3, le=8192)
    min_size: int | None = Field(None, ge=1)
    mask: Annotated[Choice[Literal["none", "fov"]], BeforeValidator(lambda mask: mask or "none")] = "none"

    @model_validator(mode="after")
    def _one_source_and_one_test_set(self) -> Self:
        if (self.manifest is None) == (self.simulate is None):
            raise ValueError("give exactly one of `manifest: FILE` and `simulate: celiac` (or `glaucoma`).")
        if self.split and self.test:
            raise ValueError("`split` draws a test set and `test` names one. Keep one of them.")
        return self
