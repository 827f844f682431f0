"""Writing a simulated cohort as image files and a manifest."""

from pathlib import Path

import cv2

from texbench.csv_text import csv_bytes
from texbench.data.manifest import says_simulated
from texbench.data.sheets import read_sheet
from texbench.errors import UserError
from texbench.files import write_file, writing_to
from texbench.simulated.base import Simulation
from texbench.workers import Workers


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
