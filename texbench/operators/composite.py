"""Entries of `operators` that do not look at images themselves."""

from typing import Literal

from texbench.operators.base import FeatureSource
from texbench.options import ConfigPath, Many


class Union(FeatureSource):
    """The blocks of other operators together."""

    type: Literal["union"] = "union"
    of: Many[str]


class Table(FeatureSource):
    """Numeric features from elsewhere, joined to the manifest by path."""

    type: Literal["table"] = "table"
    file: ConfigPath
    column: str = "path"
