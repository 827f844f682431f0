"""Tables whose rows each belong to one estimate."""

from collections.abc import Iterable, Sequence

from texbench.experiment.estimate import KEY_COLUMNS, Estimate
from texbench.report.table import Row, Table


def key_of(estimate: Estimate) -> Row:
    return {**estimate.key, "optimistic": " and ".join(estimate.optimistic)}


def keyed_table(columns: Sequence[str], rows: Iterable[Row]) -> Table:
    return Table([*KEY_COLUMNS, *columns], list(rows))
