"""Models of earlier formats, as today's format would have them."""

from collections.abc import Mapping
from typing import Any

from texbench.arrays import Array
from texbench.text import folded


def from_format_1(old: dict[str, Any], arrays: Mapping[str, Array]) -> tuple[dict[str, Any], Mapping[str, Array]]:
    fields = {**old, "format_version": 2}
    # Its counts were taken under the first rules for DICOM and masks, so new images must be read by those.
    fields["images"] = {"depth": fields.pop("depth"), "sides": fields.pop("sides"), "first_rules": True}
    *members, operator = fields.pop("operators")
    if operator["type"] == "union":
        by_name = {folded(member["name"]): member for member in members}
        operator = {**operator, "members": [by_name[folded(name)] for name in operator["of"]]}
    if operator["type"] == "table":
        operator = {**operator, "columns": list(fields["blocks"])}
        fields["blocks"] = {operator["name"]: len(operator["columns"])}
        arrays = {"labels": arrays["labels"], "block0": arrays["values"]}
    choice = {name: fields.pop(name) for name in ("parameter", "inner_score")}
    return fields | {"operator": operator, "model": {"blocks": list(range(len(fields["blocks"]))), **choice}}, arrays
