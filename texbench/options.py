"""What every part's options have in common: frozen, strict about keys, lenient about spelling."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from texbench.errors import suggest

Item = TypeVar("Item")


class Options(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="wrap")
    @classmethod
    def _offer_valid_keys(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError as error:
            details: list[InitErrorDetails] = []
            for problem in error.errors():
                kind, message = problem["type"], problem["msg"]
                if kind == "extra_forbidden":
                    kind, key = "unknown_key", str(problem["loc"][0])
                    message = f"{key!r} is not an option here. {suggest(key, cls.model_fields)}"
                reworded = PydanticCustomError(kind, "{message}", {"message": message})
                details.append({"type": reworded, "loc": problem["loc"], "input": problem["input"]})
            raise ValidationError.from_exception_data(cls.__name__, details) from None


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _without_repeats(items: tuple[Any, ...]) -> tuple[Any, ...]:
    if not items:
        raise ValueError("the list is empty. Give at least one item, or remove the key.")
    for position, item in enumerate(items):
        if item in items[:position]:
            raise ValueError(f"item {position + 1} repeats an earlier one. Remove it.")
    return items


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a null character. Remove it.")
    folder = (info.context or {}).get("folder", Path())
    return folder / Path(str(path).replace("\\", "/")).expanduser()


def _plain_name(name: str) -> str:
    if not name.strip(". ") or not name.isprintable() or set(name) & set('/\\:*?"|'):
        raise ValueError('a name must work as a file name. Leave out / \\ : * ? " | and use a letter or digit.')
    return name


Choice = Annotated[Item, BeforeValidator(_lowered)]
Many = Annotated[tuple[Item, ...], BeforeValidator(_listed), AfterValidator(_without_repeats)]
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
Name = Annotated[str, Field(max_length=100), AfterValidator(_plain_name)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def is_off(value: Any) -> bool:
    """Whether a section is switched off with `none`."""
    return value is None or _lowered(value) == "none"


def listed_or_off(value: Any) -> Any:
    """For a list that may be empty."""
    return [] if is_off(value) else _listed(value)


Kinds = Mapping[str, type[Options]]


def typed(value: Any, info: ValidationInfo, lookup: Callable[[str], Kinds], default: str = "") -> Options:
    """Validate `{type: NAME, ...}`, or a bare NAME, with the class that `lookup(NAME)` has for NAME."""
    if isinstance(value, Options):
        return value
    fields = value if isinstance(value, dict) else {"type": value}
    name = str(_lowered(fields.get("type", default) or ""))
    if name not in (known := lookup(name)):
        cause = f"{name[:100]!r} is not a known type" if name else "`type` is missing"
        raise ValueError(f"{cause}. {suggest(name, known)}")
    return known[name].model_validate({**fields, "type": name}, context=info.context)


def by_type(kinds: Kinds, default: str = "", lookup: Callable[[str], Kinds] | None = None) -> PlainValidator:
    spellings = reduce(operator.or_, kinds.values(), Literal[tuple(kinds)])
    return PlainValidator(
        lambda value, info: typed(value, info, lookup or (lambda _: kinds), default), json_schema_input_type=spellings
    )
