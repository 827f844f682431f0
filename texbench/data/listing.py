"""How a manifest is to be read: its columns, filters and labels."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter, model_serializer, model_validator

from texbench.data.spellings import label_key
from texbench.images.mask_files import MaskRules
from texbench.options import ConfigPath, Many, Options, is_off

Text = Annotated[str, Field(min_length=1)]
OptionalColumn = Annotated[Text | None, BeforeValidator(lambda name: None if is_off(name) else name)]


class Columns(Options):
    """The manifest's column for each role. `none` ignores an optional one."""

    path: Text = "path"
    label: Text = "label"
    patient: OptionalColumn = "patient"
    case: OptionalColumn = "case"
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
    mask_files: MaskRules = Field(default_factory=MaskRules)

    @model_validator(mode="after")
    def _each_label_has_one_class(self) -> Self:
        classes: dict[str, str] = {}
        for name, labels in self.labels.items():
            for label in labels:
                if classes.setdefault(label_key(label), name) != name:
                    raise ValueError(
                        f"`labels` puts {label!r} in both {classes[label_key(label)]!r} and {name!r}. Keep one."
                    )
        return self
