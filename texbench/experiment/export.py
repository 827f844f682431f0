"""Writing features for other programs to read."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from texbench.arrays import Array
from texbench.csv_text import csv_bytes
from texbench.data.findings import ORIGIN_COLUMN
from texbench.experiment.study import Study
from texbench.files import replacing, write_arrays
from texbench.images.info import ImageInfo
from texbench.images.regions import PATCH_COLUMNS

FEATURE_FORMATS = (".npz", ".csv")
_CELLS_AT_ONCE = 2**22


def write_features(study: Study, file: Path) -> None:
    """A row for each image; or with patches, a row for each patch that says where it is."""
    rows, by_operator = study.cohort.rows, study.features
    places: dict[str, Array] = {}
    if any(features.patch_counts is not None for features in by_operator.values()):
        counts = np.array([image.feature_rows for image in study.cohort.images])
        rows = [row for row, count in zip(rows, counts, strict=True) for _ in range(count)]
        by_operator = {operator: features.for_patches(counts) for operator, features in by_operator.items()}
        places = _patch_places(study.cohort.images)
    blocks = {
        f"{operator}/{name}": block
        for operator, features in by_operator.items()
        for name, block in features.blocks.items()
    }
    if file.suffix.lower() == ".npz":
        paths = ("path", np.array([row.path for row in rows]))
        write_arrays(file, chain([paths], places.items(), ((name, block.dense()) for name, block in blocks.items())))
        return
    columns = [column for name, block in blocks.items() for column in block.column_names(name)]
    step = max(_CELLS_AT_ONCE // len(columns), 1)
    with replacing(file) as stream:
        stream.write(csv_bytes([["path", "label", "patient", "split", ORIGIN_COLUMN, *places, *columns]]))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            chunks = [numbers[part, None] for numbers in places.values()]
            chunks += [block.take(part).dense() for block in blocks.values()]
            for index, row in enumerate(rows[part]):
                about = [row.path, row.label, row.patient, row.split, study.findings.origin]
                numbers = ",".join(",".join(map(str, chunk[index].tolist())) for chunk in chunks)
                stream.write(csv_bytes([about])[:-1] + f",{numbers}\n".encode())


def _patch_places(images: Sequence[ImageInfo]) -> dict[str, Array]:
    places = [
        (number, *image.layout.in_stored(box)) for image in images for number, box in enumerate(image.layout.patches)
    ]
    return dict(zip(PATCH_COLUMNS, np.array(places).T, strict=True))
