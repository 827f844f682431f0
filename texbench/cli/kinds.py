"""How to tell the files that each command writes, or that an earlier release of it wrote, from any other."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from texbench.data.findings import ORIGIN_COLUMN
from texbench.images.regions import PATCH_COLUMNS
from texbench.outputs import Kind, array_names, csv_header

#: The order counts: `label` at the end is a column that the user has added.
_PREDICTIONS_HEADER = re.compile(
    rf"""
    ((path|patient|case|images|label),)+
    predicted,score
    (,probability|,unfamiliar|(,score_[^,]*){{3,}}+|(,probability_[^,]*){{2,}}+)*
    ((,patient)?(,label)?(,unfamiliar|,{ORIGIN_COLUMN}))?
    (,{ORIGIN_COLUMN})?
    """,
    re.VERBOSE,
)
_BEFORE_FEATURES = ["path", "label", "patient", "split", ORIGIN_COLUMN]
_HISTOGRAM_BIN = re.compile(r".+/.+/\d+", re.DOTALL)
#: Pins that were written without these still count.
_OPTIONAL_PINS = {"test_set"}


def _is_predictions(file: Path) -> bool:
    return bool(_PREDICTIONS_HEADER.fullmatch(",".join(name.replace(",", " ") for name in csv_header(file))))


def _is_model(file: Path) -> bool:
    if not array_names(file) >= {"record", "labels"}:
        return False
    with np.load(file, allow_pickle=False) as archive:
        return '"format_version"' in str(archive["record"])


def _is_feature_archive(file: Path) -> bool:
    names = array_names(file)
    return len(names) > 1 and {name for name in names if "/" not in name} in ({"path"}, {"path", *PATCH_COLUMNS})


PREDICTIONS = Kind("a file of predictions as `texbench predict` writes it", _is_predictions)
MODEL = Kind("a texbench model", _is_model)
FEATURE_ARCHIVE = Kind("an archive as `texbench features` writes it", _is_feature_archive)


def feature_table(operators: Iterable[str]) -> Kind:
    """Only its operator's name tells the column of a `table` from one such as `cup/disc` that the user has added."""
    prefixes = tuple(f"{name}/" for name in ("table", *operators))

    def recognises(file: Path) -> bool:
        header = csv_header(file)
        about, features = header[: len(_BEFORE_FEATURES)], header[len(_BEFORE_FEATURES) :]
        if features[: len(PATCH_COLUMNS)] == PATCH_COLUMNS:
            features = features[len(PATCH_COLUMNS) :]
        if about != _BEFORE_FEATURES or not features:
            return False
        return all(name.startswith(prefixes) or _HISTOGRAM_BIN.fullmatch(name) for name in features)

    return Kind("a table as `texbench features` writes it", recognises)


def pins(columns: Iterable[str]) -> Kind:
    expected = {*columns, ORIGIN_COLUMN} - _OPTIONAL_PINS
    return Kind(
        "a file of pins as `texbench verify --update` writes it",
        lambda file: set(csv_header(file)) - _OPTIONAL_PINS == expected,
    )
