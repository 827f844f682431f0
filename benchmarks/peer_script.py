"""All of celiac_lopo's estimates, from scikit-image and NumPy, on every core. Usage: peer_script MANIFEST OUT.json"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from PIL import Image

from benchmarks import peer_operators as operators
from benchmarks.peer_selection import PlainKnn, intersections


def features(pixels: np.ndarray, betas: np.ndarray) -> list[np.ndarray]:
    lbp, elbp, eltp = [], [], []
    for plane, beta in zip(pixels.transpose(2, 0, 1), betas, strict=True):
        # The paper sets a bit where the neighbour is at most the centre.
        lbp += operators.ring_blocks(255 - plane, None, operators.skimage_codes, False)
        elbp += operators.ring_blocks(255 - plane, None, operators.skimage_codes, True)
        eltp += operators.ring_blocks(
            plane, None, operators.ternary_codes(operators.eltp_threshold(plane.std(), beta)), True
        )
    return [np.array(each) for each in (lbp, elbp, eltp)]


def main(manifest: Path, out: Path) -> None:
    rows = sorted(csv.DictReader(manifest.read_text().splitlines()), key=lambda row: row["split"] == "test")
    count = sum(row["split"] == "train" for row in rows)
    labels = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    train, test = np.arange(count), np.arange(count, len(rows))
    splits = {"loocv": train, "lopo": np.unique([row["patient"] for row in rows[:count]], return_inverse=True)[1]}
    images = [np.asarray(Image.open(manifest.parent / row["path"])) for row in rows]
    betas, accuracy = np.mean([each.std(axis=(0, 1)) for each in images[:count]], axis=0), {}
    with Parallel(-1) as parallel:
        extracted = parallel(delayed(features)(each, betas) for each in images)
        for name, counts in zip(("lbp", "elbp", "eltp"), zip(*extracted, strict=True), strict=True):
            matrices = np.concatenate(parallel(delayed(intersections)([block]) for block in np.stack(counts, axis=1)))
            knn, own = PlainKnn(matrices, labels), PlainKnn(matrices[:, :count, :count].copy(), labels)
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
