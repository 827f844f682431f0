"""python -m benchmarks.accuracy [larynx] [fundus] [histology]: texbench and frozen networks on the same folds."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from joblib import Memory
from tabulate import tabulate

import texbench
from benchmarks import peer_probe
from benchmarks.data import FUNDUS, HISTOLOGY, LARYNX, REAL_DATA, ROOT
from benchmarks.timing import require
from texbench.data.rows import ManifestRow
from texbench.experiment.result import Result
from texbench.images.preparation import Preparation
from texbench.metrics import Outcomes
from texbench.operators.network_files import network_files
from texbench.store import PACKAGE, feature_cache, source_digest

SETS: dict[str, dict[str, Any]] = {
    "larynx": {"manifest": LARYNX, "positive": "malignant", "columns": {"split": "none"}},
    "fundus": {"manifest": FUNDUS, "positive": "glaucoma", "mask": "fov", "resize": 512},
    "histology": {"manifest": HISTOLOGY},
}
DEFAULT, FUSED = "The default", "The default with `network` fused in"
METHODS: dict[str, dict[str, Any]] = {
    "LBP with kNN": {"operators": ["lbp"], "classifier": "knn"},
    DEFAULT: {},
    "`network` alone": {"operators": ["network"]},
    FUSED: {"operators": ["network", {"type": "fusion", "name": "all", "of": ["fusion", "network"]}]},
}
PROBES = {"Frozen DINOv2-small probe": peer_probe.DINOV2, "Frozen ResNet-50 probe": peer_probe.RESNET}
#: In points of mean AUC above the better probe.
TARGETS = {DEFAULT: 0, FUSED: 2}
_MEMORY = Memory(feature_cache().folder.parent / "benchmarks", verbose=0)


def outcomes_on(dataset: dict[str, Any]) -> dict[str, Outcomes]:
    """By method, under nested leave-one-patient-out."""
    shared = {"dataset": dataset, "protocols": ["lopo"], "statistics": "none"}
    results = {title: texbench.run(shared | method) for title, method in METHODS.items()}
    ours = {title: result.estimates[-1].outcomes for title, result in results.items()}
    return ours | {title: _probe(results[DEFAULT], model) for title, model in PROBES.items()}


def _probe(result: Result, model: str) -> Outcomes:
    cohort, code = result.cohort, source_digest(ROOT / "benchmarks" / "peer_probe.py", PACKAGE / "images")
    key = [image.content for image in cohort.images], code
    features = _embeddings(cohort.rows, result.config.dataset.preparation, model, (key, network_files(model).digest))
    labels, patients = cohort.training.labels, cohort.training.patients
    folds = result.settings[0].make_folds(cohort.training, result.config.seed).held_out_by
    scores = _probabilities(features[cohort.train], labels, patients, folds, code)
    return Outcomes(labels, scores.argmax(axis=1), scores, patients)


@_MEMORY.cache(ignore=["rows"])
def _embeddings(rows: Sequence[ManifestRow], preparation: Preparation, model: str, key: object) -> np.ndarray:
    """Of the pictures that texbench's operators see, black outside the mask."""
    pictures = (preparation.apply(row.source.fetch().decode(), row.path)[0] for row in rows)
    planes = (picture.planes if picture.mask is None else picture.planes * picture.mask for picture in pictures)
    return peer_probe.embeddings((own.transpose(1, 2, 0) for own in planes), model)


@_MEMORY.cache
def _probabilities(
    features: np.ndarray, labels: np.ndarray, patients: np.ndarray, folds: np.ndarray, key: object
) -> np.ndarray:
    return peer_probe.held_out_probabilities(features, labels, patients, folds)


def main(names: Sequence[str]) -> None:
    require(set(names) <= set(SETS), f"choose sets from {', '.join(SETS)}")
    if not all(SETS[name]["manifest"].exists() for name in names):
        print(f"Skipped: this compares methods on real images, which are not in {REAL_DATA}. See docs/performance.md.")
        return
    by_set = [outcomes_on(SETS[name]) for name in names]
    rows, mean_auc = [], {}
    for title in by_set[0]:
        rates = [outcomes[title].rates(None) for outcomes in by_set]
        percents = 100 * np.array([[own["balanced_accuracy"], own["auc"]] for own in rates])
        mean_auc[title] = percents[:, 1].mean()
        rows.append([title, *(f"{accuracy:.1f} / {auc:.1f}" for accuracy, auc in [*percents, percents.mean(axis=0)])])
    print(tabulate(rows, ["Balanced accuracy / AUC (%)", *names, "mean"], "github"), end="\n\n")
    for title, target in TARGETS.items():
        lead = mean_auc[title] - max(mean_auc[probe] for probe in PROBES)
        verdict = "met" if lead >= target else "missed"
        print(
            f"{title}: {lead:+.1f} points of mean AUC against the better probe. The target of {target:+} is {verdict}."
        )


if __name__ == "__main__":
    main(sys.argv[1:] or list(SETS))
