"""Numeric features from elsewhere."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from texbench.operators.base import FeatureSource
from texbench.options import ConfigPath


class Table(FeatureSource):
    """A sheet of numbers, joined to the manifest by path. They form one block."""

    type: Literal["table"] = "table"
    file: ConfigPath
    column: str = "path"
    columns: tuple[str, ...] = Field((), description="The features. Default: every column of measurements.")

    @property
    def gives_counts(self) -> bool:
        return False

    def blocks(self) -> dict[str, int]:
        return {self.name: len(self.columns)}

    def describe(self) -> str:
        return f"a table of {len(self.columns)} precomputed values, standardised without labels ({self.name})"


def tables_in(sources: Iterable[FeatureSource]) -> list[Table]:
    parts = (part for source in sources for part in source.parts().values())
    return list({part.name: part for part in parts if isinstance(part, Table)}.values())
