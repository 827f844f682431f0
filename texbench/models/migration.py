"""Records of earlier formats, as today's format would have them."""

from typing import Any


def from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Its counts were taken under the first rules for DICOM and masks, so new images must be read by those.

    >>> from_format_1({"format_version": 1, "depth": 8, "sides": [32, 40]})
    {'format_version': 2, 'images': {'depth': 8, 'sides': [32, 40], 'first_rules': True}}
    """
    kept = {name: value for name, value in fields.items() if name not in ("depth", "sides")}
    images = {"depth": fields["depth"], "sides": fields["sides"], "first_rules": True}
    return kept | {"format_version": 2, "images": images}
