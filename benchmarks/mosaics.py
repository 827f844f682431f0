"""Whether `explain` finds the one tumour tile in a 3 x 3 mosaic of histology tiles from slides that never trained.

Run `python -m benchmarks.mosaics`. Each split holds out two of the ten slides. By chance, one map in 9 would hit.
"""

import argparse
import csv
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import REAL_DATA
from texbench.config import Overrides, load_config
from texbench.csv_text import csv_bytes
from texbench.experiment.runtime import Runtime
from texbench.models.explain import explainable_inputs
from texbench.models.fit import fit_model

HISTOLOGY = REAL_DATA / "histology"
TUMOUR, SIDE, SPLITS = "tumor", 3, 5
METHODS = {
    "default": {},
    "shuffled": {},
    "knn": {"operators": "lbp", "classifier": "knn"},
    "svm": {"operators": "lbp", "classifier": "svm"},
}
Tile = dict[str, str]


def write_mosaics(tiles: Sequence[Tile], count: int, folder: Path, random: np.random.Generator) -> dict[Path, int]:
    """Each file, with the place of its tumour tile. The other eight are drawn from all the other classes."""
    tumours = [tile["path"] for tile in tiles if tile["label"] == TUMOUR]
    others = [tile["path"] for tile in tiles if tile["label"] != TUMOUR]
    places = {}
    for number in range(count):
        paths, place = random.choice(others, SIDE**2, replace=False).tolist(), int(random.integers(SIDE**2))
        paths[place] = random.choice(tumours)
        pixels = np.array([cv2.imread(str(HISTOLOGY / path)) for path in paths])
        file = folder / f"mosaic{number}.png"
        cv2.imwrite(str(file), np.vstack([np.hstack(list(row)) for row in np.split(pixels, SIDE)]))
        places[file] = place
    return places


def hits(method: str, tiles: Sequence[Tile], labels: Sequence[str], places: dict[Path, int], folder: Path) -> int:
    """How many mosaics have the highest pixel of their tumour map in the tumour tile."""
    runtime, manifest = Runtime.of(1, None, None), folder / "training.csv"
    rows = [(HISTOLOGY / tile["path"], label, tile["patient"]) for tile, label in zip(tiles, labels, strict=True)]
    manifest.write_bytes(csv_bytes([("path", "label", "patient"), *rows]))
    dataset = {"manifest": str(manifest), "positive": TUMOUR}
    model, _ = fit_model(load_config({"dataset": dataset, **METHODS[method]}, Overrides()), runtime)
    mosaics, found = explainable_inputs(model, list(places), runtime), 0
    for explanation, place in zip(
        mosaics.explainer.explain(mosaics.rows, mosaics.features), places.values(), strict=True
    ):
        evidence = explanation.evidence()[model.record.classes.index(TUMOUR)]
        row, column = np.array(np.unravel_index(np.nanargmax(evidence), evidence.shape)) * SIDE // evidence.shape
        found += row * SIDE + column == place
    return int(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--mosaics", type=int, default=20, help="For each split.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--two-classes", action="store_true", help="Train on tumour against all the rest.")
    options = parser.parse_args()
    with (HISTOLOGY / "manifest.csv").open(encoding="utf-8", newline="") as stream:
        tiles = list(csv.DictReader(stream))
    slides = np.random.default_rng(options.seed).permutation(sorted({tile["patient"] for tile in tiles}))
    for method in options.methods:
        by_split = []
        for split, held_out in enumerate(np.array_split(slides, SPLITS)):
            random = np.random.default_rng([options.seed, split])
            training = [tile for tile in tiles if tile["patient"] not in held_out]
            labels = [tile["label"] for tile in training]
            if options.two_classes:
                labels = [label if label == TUMOUR else "other" for label in labels]
            with tempfile.TemporaryDirectory() as folder:
                unseen = [tile for tile in tiles if tile["patient"] in held_out]
                places = write_mosaics(unseen, options.mosaics, Path(folder), random)
                if method == "shuffled":
                    random.shuffle(labels)
                by_split.append(hits(method, training, labels, places, Path(folder)))
        print(f"{method}: {sum(by_split)} of {SPLITS * options.mosaics}; by split {by_split}", flush=True)


if __name__ == "__main__":
    main()
