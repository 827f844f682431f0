"""python -m benchmarks familiarity: how often `unfamiliar` marks new patients, and images of another organ."""

import csv
from collections.abc import Iterator

import cv2
import numpy as np
from tabulate import tabulate

from benchmarks.data import REAL_DATA
from texbench.arrays import Array, numbered
from texbench.estimators.images import FittedOperator
from texbench.estimators.shared import checked_config
from texbench.experiment.probe import PROBE, views_of
from texbench.stats.familiarity import Familiarity

SETS = ("larynx", "histology", "fundus")
DRAWS = 10


def read_set(name: str) -> tuple[list[Array], Array]:
    """Images and patients. The fundus photographs are read at an eighth of their side."""
    with (REAL_DATA / name / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    mode = cv2.IMREAD_REDUCED_COLOR_8 if name == "fundus" else cv2.IMREAD_COLOR
    images = [cv2.imread(str(REAL_DATA / name / row["path"]), mode)[..., ::-1].copy() for row in rows]
    return images, numbered(row["patient"] for row in rows)


def marked(images: list[Array], patients: Array, others: list[list[Array]]) -> Iterator[list[object]]:
    """For some numbers of training patients, percentages over random draws of them."""
    operator = FittedOperator.on(images, checked_config({}, operators=[PROBE]), 1)
    own, foreign = operator.features(images, 1), [operator.features(other, 1) for other in others]
    total = patients.max() + 1
    for count in sorted({min(size, total * 4 // 5) for size in (10, 20, total)}):
        shares = []
        for draw in range(DRAWS):
            trains = np.isin(patients, np.random.default_rng(draw).permutation(total)[:count])
            training, new = own.take(np.flatnonzero(trains)), own.take(np.flatnonzero(~trains))
            fitted = Familiarity.fit(views_of(operator.source, training), patients[trains])
            shares.append([fitted.unfamiliar(views_of(operator.source, scored)).mean() for scored in (new, *foreign)])
        percent = 100 * np.array(shares)
        yield [count, percent[:, 0].mean(), percent[:, 0].max(), *percent[:, 1:].mean(axis=0)]


def sections() -> Iterator[tuple[str, str]]:
    coloured = {name: read_set(name) for name in SETS}
    grey = {name: [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in coloured[name][0]] for name in SETS}
    for name, (_, patients) in coloured.items():
        rows, others = [], [other for other in SETS if other != name]
        for kind, sets in (("colour", {own: images for own, (images, _) in coloured.items()}), ("grey", grey)):
            size, stored = sets[name][0].shape[1::-1], [sets[other][:: len(sets[other]) // 150] for other in others]
            resized = [[cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images] for images in stored]
            rows += [[kind, *row] for row in marked(sets[name], patients, stored + resized)]
        header = ["", "patients", "new patients", "worst draw", *others, *(f"{other}, resized" for other in others)]
        yield f"Marked unfamiliar (%) after training on {name}", tabulate(rows, header, "github", floatfmt=".1f")
