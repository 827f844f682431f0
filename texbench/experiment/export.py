"""Writing features, and simulated cohorts, for other programs to read."""

from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from texbench.data.findings import ORIGIN_COLUMN
from texbench.data.manifest import says_simulated
from texbench.data.sheets import read_sheet
from texbench.errors import UserError
from texbench.experiment.study import Study
from texbench.files import csv_bytes, replacing, write_arrays, write_file, writing_to
from texbench.simulated import Simulation
from texbench.workers import Workers

FEATURE_FORMATS = (".npz", ".csv")
_CELLS_AT_ONCE = 2**22


def write_features(study: Study, file: Path) -> None:
    rows = study.cohort.rows
    blocks = {
        f"{operator}/{name}": block
        for operator, features in study.features.items()
        for name, block in features.blocks.items()
    }
    if file.suffix.lower() == ".npz":
        paths = ("path", np.array([row.path for row in rows]))
        write_arrays(file, chain([paths], ((name, block.dense()) for name, block in blocks.items())))
        return
    columns = [column for name, block in blocks.items() for column in block.column_names(name)]
    step = max(_CELLS_AT_ONCE // len(columns), 1)
    with replacing(file) as stream:
        stream.write(csv_bytes([["path", "label", "patient", "split", ORIGIN_COLUMN, *columns]]))
        for start in range(0, len(rows), step):
            chunks = [block.take(slice(start, start + step)).dense() for block in blocks.values()]
            for index, row in enumerate(rows[start : start + step]):
                about = [row.path, row.label, row.patient, row.split, study.findings.origin]
                numbers = ",".join(",".join(map(str, chunk[index].tolist())) for chunk in chunks)
                stream.write(csv_bytes([about])[:-1] + f",{numbers}\n".encode())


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
