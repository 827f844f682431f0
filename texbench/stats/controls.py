"""Controls: a baseline that texture should beat, and shortcuts that should tell nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Folds, Model
from texbench.classifiers.knn import Knn, vote_shares
from texbench.data.cohort import Groups
from texbench.features.matrices import Histograms, Measurements
from texbench.images.info import ImageInfo
from texbench.metrics import Outcomes
from texbench.stats.resampling import permutation_p, permuted_labels
from texbench.workers import Workers

SHORTCUTS = ("metadata", "background")
FALSE_ALARM_RATE = 0.05
PERMUTATIONS = 399
#: Fixed, so that neighbours do not depend on labels, and a permutation costs only a new count of the votes.
NEIGHBOURS = 9


@dataclass(frozen=True)
class Control:
    name: str
    auc: float
    balanced_accuracy: float
    #: None where no test was made: for the baseline, and for a shortcut that is the same in every image.
    p: float | None = None
    flagged: bool = False


def has_background(facts: Sequence[ImageInfo]) -> bool:
    """Whether enough images have one. A few dark corners are more likely to be tissue in shadow."""
    return 4 * sum(each.background for each in facts) >= len(facts)


def control_features(facts: Sequence[ImageInfo], background: Histograms | None) -> Iterator[Measurements]:
    channels = [channel for channel in ("red", "green", "blue") if all(channel in each.moments for each in facts)] or [
        "gray"
    ]
    yield Measurements("colour", channels, np.array([[each.moments[c].mean for c in channels] for each in facts]))  # type: ignore[index]
    yield _metadata(facts)
    if background is not None:
        counts = background.dense(background.names[0])
        roots = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
        yield Measurements("background", [str(code) for code in range(roots.shape[1])], roots)


def _metadata(images: Sequence[ImageInfo]) -> Measurements:
    columns: dict[str, list[float]] = {
        "width": [image.width for image in images],
        "height": [image.height for image in images],
        "spacing": [image.header.spacing or 0 for image in images],
    }
    for name in sorted({image.header.format for image in images}):
        columns[f"format {name}"] = [image.header.format == name for image in images]
    for name in sorted({image.header.device for image in images}):
        columns[f"device {name}"] = [image.header.device == name for image in images]
    if has_background(images):
        columns["surround"] = [image.background for image in images]
    return Measurements("metadata", list(columns), np.array(list(columns.values()), float).T)


def run_controls(
    features: Sequence[Measurements], groups: Groups, folds: Folds, seed: int, workers: Workers
) -> list[Control]:
    """Rows that no fold holds out only train. The shortcuts share one false alarm rate."""
    varies = {each.name: bool(np.ptp(each.values, axis=0).any()) for each in features}
    level = FALSE_ALARM_RATE / max(sum(varies.get(name, False) for name in SHORTCUTS), 1)
    return [
        _control(each, groups, folds, seed, level, workers)
        if varies[each.name]
        else Control(each.name, 0.5, 1 / groups.classes)
        for each in features
    ]


def _control(
    features: Measurements, groups: Groups, folds: Folds, seed: int, level: float, workers: Workers
) -> Control:
    scored = np.flatnonzero(folds.held_out_by >= 0)
    models = [Model((0,), NEIGHBOURS, np.nan)] * folds.count
    new = features.take(scored) if len(scored) < len(groups) else None
    found = Knn().bind(features, workers).predict(folds, models, new)

    def rates(labels: Array) -> dict[str, float]:
        assert found.neighbours is not None and found.weights is not None
        sizes = replace(folds, labels=labels).training_sizes[folds.held_out_by[scored]]
        scores = vote_shares(found.neighbours, found.weights, labels, sizes)
        return Outcomes(labels[scored], found.classes, scores, groups.patients[scored]).rates(None)

    observed = rates(groups.labels)
    control = Control(features.name, observed["auc"], observed["balanced_accuracy"])
    if features.name not in SHORTCUTS:
        return control
    permuted = [rates(permuted_labels(groups, seed, index))["auc"] for index in range(PERMUTATIONS)]
    p = permutation_p(control.auc, permuted)
    return replace(control, p=p, flagged=p <= level)
