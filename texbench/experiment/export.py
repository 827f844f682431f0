"""Writing features, and simulated cohorts, for other programs to read."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.data.findings import ORIGIN_COLUMN
from texbench.data.manifest import says_simulated
from texbench.data.sheets import read_sheet
from texbench.errors import UserError
from texbench.experiment.study import Study
from texbench.features.matrices import Measurements
from texbench.files import csv_bytes, replacing, write_arrays, write_file, writing_to
from texbench.simulated import Simulation
from texbench.workers import Workers

FEATURE_FORMATS = (".npz", ".csv")
_CELLS_AT_ONCE = 2**22


def write_features(study: Study, file: Path) -> None:
    samples = study.cohort.rows
    if file.suffix.lower() == ".npz":
        paths = np.array([sample.path for sample in samples])
        write_arrays(file, (each for part in ([("path", paths)], _blocks(study, slice(None))) for each in part))
        return
    columns = [name for operator in study.features for name in _columns(study, operator)]
    step = max(_CELLS_AT_ONCE // len(columns), 1)
    with replacing(file) as stream:
        stream.write(csv_bytes([["path", "label", "patient", "split", ORIGIN_COLUMN, *columns]]))
        for start in range(0, len(samples), step):
            blocks = [values for _, values in _blocks(study, slice(start, start + step))]
            for row, sample in enumerate(samples[start : start + step]):
                about = [sample.path, sample.label, sample.patient, sample.split, study.findings.origin]
                numbers = ",".join(",".join(map(str, values[row].tolist())) for values in blocks)
                stream.write(csv_bytes([about])[:-1] + f",{numbers}\n".encode())


def _blocks(study: Study, rows: slice) -> Iterator[tuple[str, Array]]:
    for operator, everything in study.features.items():
        features = everything.take(rows)
        if isinstance(features, Measurements):
            yield f"{operator}/{operator}", features.values
        else:
            yield from ((f"{operator}/{name}", features.dense(name)) for name in features.names)


def _columns(study: Study, operator: str) -> list[str]:
    features = study.features[operator]
    if isinstance(features, Measurements):
        return [f"{operator}/{name}" for name in features.columns]
    return [f"{operator}/{name}/{index}" for name, each in features.blocks.items() for index in range(each.shape[1])]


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
