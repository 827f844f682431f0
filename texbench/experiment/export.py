"""Writing features, and simulated cohorts, for other programs to read."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.data.findings import ORIGIN_COLUMN
from texbench.data.manifest import says_simulated
from texbench.data.sheets import read_sheet
from texbench.errors import UserError
from texbench.experiment.study import Study
from texbench.files import csv_bytes, replacing, write_arrays, write_file, writing_to
from texbench.images.info import ImageInfo
from texbench.images.regions import PATCH_COLUMNS
from texbench.simulated import Simulation
from texbench.workers import Workers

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


def write_simulated(simulation: Simulation, folder: Path, workers: Workers) -> int:
    """Write the images and then the manifest. Returns the number of images."""
    manifest, (sheet, sources) = folder / "manifest.csv", simulation.sheet()
    if manifest.exists() and not says_simulated(read_sheet(manifest, ["path"], "manifest", "Choose another folder.")):
        raise UserError(f"{manifest}: this manifest is not a simulated one. Choose another folder.")
    paths = sheet.column("path")

    def write(row: int) -> None:
        pixels = cv2.cvtColor(sources[row].fetch().decode().pixels, cv2.COLOR_RGB2BGR)
        (folder / paths[row]).write_bytes(cv2.imencode(".png", pixels)[1].data)

    with writing_to(folder), workers.started():
        (folder / paths[0]).parent.mkdir(parents=True, exist_ok=True)
        # An earlier cohort's manifest must not outlive an interruption, beside images that are no longer its own.
        manifest.unlink(missing_ok=True)
        workers.run(write, range(len(paths)), "images", len(paths))
    used = [name for name in sheet.header if any(sheet.column(name))]
    write_file(manifest, csv_bytes([used, *zip(*map(sheet.column, used), strict=True)]))
    return len(paths)
