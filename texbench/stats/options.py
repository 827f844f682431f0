"""The config's `statistics` section."""

from typing import Any

from pydantic import Field, model_validator

from texbench.options import Options, is_off

NO_STATISTICS = {"intervals": False, "controls": False}


class Statistics(Options):
    intervals: bool = True
    permutations: int = Field(0, ge=0, le=100_000)
    controls: bool = True
    learning_curve: bool = False

    @model_validator(mode="before")
    @classmethod
    def _none(cls, value: Any) -> Any:
        return NO_STATISTICS if is_off(value) else value
