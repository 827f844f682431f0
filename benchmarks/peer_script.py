"""All of celiac_lopo's estimates, from OpenCV, Numba and NumPy, on every core. Usage: peer_script MANIFEST OUT.json"""

import csv
import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from PIL import Image

from benchmarks import peer_operators as operators
from benchmarks.peer_numba import circle_codes
from benchmarks.peer_selection import PlainKnn, intersections


def features(pixels: np.ndarray, betas: np.ndarray) -> list[np.ndarray]:
    lbp, elbp, eltp = [], [], []
    for plane, beta in zip(pixels.transpose(2, 0, 1), betas, strict=True):
        # The paper sets a bit where the neighbour is at most the centre.
        lbp += operators.ring_blocks(255 - plane, None, circle_codes, False)
        elbp += operators.ring_blocks(255 - plane, None, circle_codes, True)
        threshold = operators.eltp_threshold(plane.std(), beta)
        eltp += operators.ring_blocks(plane.copy(), None, partial(circle_codes, threshold=threshold), True)
    return [np.array(blocks) for blocks in (lbp, elbp, eltp)]


def main(manifest: Path, out: Path) -> None:
    rows = sorted(csv.DictReader(manifest.read_text().splitlines()), key=lambda row: row["split"] == "test")
    count = sum(row["split"] == "train" for row in rows)
    labels = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    train, test = np.arange(count), np.arange(count, len(rows))
    splits = {"loocv": train, "lopo": np.unique([row["patient"] for row in rows[:count]], return_inverse=True)[1]}
    images = [np.asarray(Image.open(manifest.parent / row["path"])) for row in rows]
    betas, accuracy = np.mean([image.std(axis=(0, 1)) for image in images[:count]], axis=0), {}
    with Parallel(-1) as parallel:
        extracted = parallel(delayed(features)(image, betas) for image in images)
        for name, counts in zip(("lbp", "elbp", "eltp"), zip(*extracted, strict=True), strict=True):
            matrices = np.concatenate(parallel(delayed(intersections)([block]) for block in np.stack(counts, axis=1)))
            knn, own = PlainKnn(matrices, labels), PlainKnn(matrices[:, :count, :count], labels)
            accuracy[f"{name} distinct inner"] = (
                knn.predict(test, train, *own.select(train, train)) == labels[test]
            ).mean()
            for protocol, folds in splits.items():
                accuracy[f"{name} {protocol} outer"] = (own.outer(folds)[2] == labels[train]).mean()
                nested = parallel(delayed(own.nested_fold)(folds, fold, train) for fold in range(folds.max() + 1))
                hits = sum((calls == labels[train][folds == fold]).sum() for fold, (_, _, calls) in enumerate(nested))
                accuracy[f"{name} {protocol} inner"] = hits / count
    out.write_text(json.dumps(accuracy))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
