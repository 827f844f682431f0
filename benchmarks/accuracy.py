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
#: A pooled AUC suffers when folds choose different Cs. This optimistic row shows how much that can matter.
HINDSIGHT = ", best C in hindsight"
#: In points of mean AUC above the better probe.
TARGETS = {DEFAULT: 0, FUSED: 2}
_MEMORY = Memory(feature_cache().folder.parent / "benchmarks", verbose=0)


def outcomes_on(dataset: dict[str, Any]) -> dict[str, Outcomes]:
    """By method, under nested leave-one-patient-out."""
    shared = {"dataset": dataset, "protocols": ["lopo"], "statistics": "none"}
    results = {title: texbench.run(shared | method) for title, method in METHODS.items()}
    found = {title: result.estimates[-1].outcomes for title, result in results.items()}
    for title, model in PROBES.items():
        found[title], found[title + HINDSIGHT] = _probe(results[DEFAULT], model)
    return found


def _probe(result: Result, model: str) -> tuple[Outcomes, Outcomes]:
    """With C tuned in each fold, and with the one C that gives the best AUC."""
    cohort, code = result.cohort, source_digest(ROOT / "benchmarks" / "peer_probe.py", PACKAGE / "images")
    key = [image.content for image in cohort.images], code, network_files(model).digest
    features = _embeddings(cohort.rows, result.config.dataset.preparation, model, key)[cohort.train]
    labels, patients = cohort.training.labels, cohort.training.patients
    folds = result.settings[0].make_folds(cohort.training, result.config.seed).held_out_by
    tuned, *fixed = (
        Outcomes(labels, scores.argmax(axis=1), scores, patients)
        for scores in _probabilities(features, labels, patients, folds, code)
    )
    return tuned, max(fixed, key=lambda outcomes: outcomes.rates(None)["auc"])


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
    arguments = features, labels, patients, folds
    return np.concatenate([peer_probe.held_out_probabilities(*arguments, tuned) for tuned in (True, False)])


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
        print(f"{title}: {lead:+.1f} points of mean AUC on the better tuned probe. Target {target:+}: {verdict}.")


if __name__ == "__main__":
    main(sys.argv[1:] or list(SETS))
