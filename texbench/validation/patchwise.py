"""A learner that is trained on patches, and answers for images."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Predictions, Search, Tuned
from texbench.classifiers.folds import Folds, Tuning
from texbench.features.blocks import Features, patch_rows

#: Labellings that are tuned together hold about this many scores of patches.
_MOST_SCORES = 2**24


class Patchwise(Learner):
    """Each patch takes its image's label, fold and unit, so that no split parts them. An image's score is their mean.

    `chosen` picks the patches to use, of new images as it did of those that the learner is bound to.
    """

    def __init__(self, learner: Learner, counts: Array, chosen: Callable[[Features], Features] | None = None) -> None:
        self._learner, self._counts, self._chosen = learner, counts, chosen
        self.shares_labellings, self.most_tuned_folds = learner.shares_labellings, learner.most_tuned_folds

    def take(self, rows: Array) -> Learner:
        return Patchwise(self._learner.take(patch_rows(self._counts, rows)), self._counts[rows], self._chosen)

    def tune(self, tuning: Tuning, search: Search) -> Tuned:
        return self.tune_each([tuning], search)[0]

    def tune_each(self, tunings: Sequence[Tuning], search: Search) -> list[Tuned]:
        folds = tunings[0].folds
        size = max(_MOST_SCORES // (folds.count * int(self._counts.sum()) * folds.classes), 1)
        batches = (tunings[start : start + size] for start in range(0, len(tunings), size))
        return [tuned for batch in batches for tuned in self._tune_together(batch, search)]

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        if new is not None:
            return self.predict_each([folds], models, new)[0]
        return Predictions.of(image_means(self._learner.predict(self._folds(folds), models).scores, self._counts))

    def predict_each(self, labellings: Sequence[Folds], models: Sequence[Model], new: Features) -> list[Predictions]:
        new = self._chosen(new) if self._chosen else new
        found = self._learner.predict_each([*map(self._folds, labellings)], models, new.by_patch())
        return [Predictions.of(image_means(patches.scores, new.row_counts)) for patches in found]

    def _tune_together(self, tunings: Sequence[Tuning], search: Search) -> list[Tuned]:
        pairs = zip(tunings, self._learner.tune_each([*map(self._tuning, tunings)], search), strict=True)
        if not self.shares_labellings:
            # Its scores take further fits, which wait until they are asked for.
            return [Tuned(self, tuning, patches.models) for tuning, patches in pairs]
        return [
            Tuned.scored(self, tuning, patches.models, image_means(patches.scores, self._counts))
            for tuning, patches in pairs
        ]

    def _folds(self, folds: Folds) -> Folds:
        counts = self._counts
        return replace(folds, labels=folds.labels.repeat(counts), held_out_by=folds.held_out_by.repeat(counts))

    def _tuning(self, tuning: Tuning) -> Tuning:
        counts = self._counts

        def inner_folds(fold: int) -> Array:
            return tuning.inner_folds(fold).repeat(counts[tuning.folds.training_rows(fold)])

        units, patients = tuning.units.repeat(counts), tuning.patients.repeat(counts)
        return Tuning(self._folds(tuning.folds), units, inner_folds, patients)


def image_means(scores: Array, counts: Array) -> Array:
    """From scores by (..., patch, class) to scores by (..., image, class).

    >>> image_means(np.array([[1.0], [3.0], [7.0]]), np.array([2, 1])).tolist()
    [[2.0], [7.0]]
    """
    return np.add.reduceat(scores, counts.cumsum() - counts, axis=-2) / counts[:, None]
