"""Controls: a baseline that texture should beat, and shortcuts that should tell nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Model
from texbench.classifiers.folds import Folds
from texbench.classifiers.knn import Knn, vote_shares
from texbench.classifiers.standardised import standardiser
from texbench.data.cohort import Groups
from texbench.features.blocks import Features, Reals, shares
from texbench.images.info import ImageInfo
from texbench.images.picture import COLOURS, Channel
from texbench.metrics import Outcomes
from texbench.stats.resampling import permutation_p, permuted_labels
from texbench.workers import SERIAL, Workers

SHORTCUTS = ("metadata", "background")
FALSE_ALARM_RATE = 0.05
#: Below this, a shortcut does not matter, however sure it is.
LEAST_FLAGGED_AUC = 0.6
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
    #: None for a control that is the same in every image.
    outcomes: Outcomes | None = field(default=None, compare=False, repr=False)


def has_background(images: Sequence[ImageInfo]) -> bool:
    """Whether enough images have one. A few dark corners are more likely to be tissue in shadow."""
    return 4 * sum(image.background for image in images) >= len(images)


def control_features(images: Sequence[ImageInfo], background: Features | None) -> Features:
    """A block for each control."""
    channels: Sequence[Channel] = ("gray",) if any(image.stored_grey for image in images) else COLOURS
    blocks = {
        "colour": Reals(np.array([[image.moments[channel].mean for channel in channels] for image in images])),
        "metadata": _metadata(images),
    }
    if background is not None:
        blocks["background"] = Reals(np.sqrt(next(shares(background[0]))[0]))
    return Features(blocks)


def _metadata(images: Sequence[ImageInfo]) -> Reals:
    columns: list[list[float]] = [
        [image.width for image in images],
        [image.height for image in images],
        [image.header.spacing or 0 for image in images],
    ]
    for names in ([image.header.format for image in images], [image.header.device for image in images]):
        columns += [[name == kind for name in names] for kind in sorted(set(names))]
    if has_background(images):
        columns.append([image.background for image in images])
    return Reals(np.array(columns, float).T)


def run_controls(features: Features, groups: Groups, folds: Folds, seed: int, workers: Workers) -> list[Control]:
    """Rows that no fold holds out only train. The shortcuts share one false alarm rate."""
    varying = [name for name, block in features.blocks.items() if np.ptp(block.values, axis=0).any()]
    level = FALSE_ALARM_RATE / max(len(set(varying) & set(SHORTCUTS)), 1)
    controls = {name: Control(name, 0.5, 1 / groups.classes) for name in features.names}
    for name in varying:
        voters = _Voters(features.only([name]), groups, folds, workers)
        outcomes = voters.outcomes(groups.labels)
        controls[name] = Control(name, outcomes.auc, outcomes.balanced_accuracy, outcomes=outcomes)
        if name in SHORTCUTS:
            labellings = permuted_labels(groups, seed, range(PERMUTATIONS))
            p = permutation_p(outcomes.auc, [voters.outcomes(labels).auc for labels in labellings])
            controls[name] = replace(controls[name], p=p, flagged=p <= level and outcomes.auc >= LEAST_FLAGGED_AUC)
    return list(controls.values())


class _Voters:
    """The nearest training rows of each held-out row."""

    def __init__(self, features: Features, groups: Groups, folds: Folds, workers: Workers) -> None:
        def find(fold: int) -> tuple[Array, Array, Array]:
            vectors = standardiser(features.take(folds.training_rows(fold)))(features)
            queries, model = vectors.take(folds.held_out[fold]), Model((0,), NEIGHBOURS, np.nan)
            return Knn().on_vectors(vectors, SERIAL).vote(folds.alone(fold), [model], queries)

        self._folds, self._rows = folds, np.concatenate(folds.held_out)
        self._patients = groups.patients[self._rows]
        by_fold = workers.split(find, range(folds.count))
        self._winners, self._neighbours, self._weights = map(np.concatenate, zip(*by_fold, strict=True))

    def outcomes(self, labels: Array) -> Outcomes:
        sizes = replace(self._folds, labels=labels).training_sizes[self._folds.held_out_by[self._rows]]
        scores = vote_shares(self._neighbours, self._weights, labels, sizes)
        return Outcomes(labels[self._rows], self._winners, scores, self._patients)
