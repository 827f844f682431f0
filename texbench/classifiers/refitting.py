"""Tuning and prediction for classifiers that are fitted anew on every training set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Goal, Learner, Model, Predictions, Search, Tuned
from texbench.classifiers.folds import Folds, Tuning
from texbench.features.blocks import Features
from texbench.workers import Workers

#: From training rows, their labels, the number of classes, other rows or new features, and values of the
#: parameter: predictions with a first axis for those values.
Scorer = Callable[[Array, Array, int, Array | Features, Sequence[float]], Predictions]


@dataclass
class _Tuned(Tuned):
    grid: Sequence[float]
    #: Inner scores by (parameter, row, class), of the folds that tried all blocks together.
    kept: Mapping[tuple[int, frozenset[int]], Array]

    def inner_scores(self, fold: int) -> Array:
        model = self.models[fold]
        scores = self.kept.get((fold, frozenset(model.blocks)))
        return super().inner_scores(fold) if scores is None else scores[self.grid.index(model.parameter)]


class Refitting(Learner):
    def __init__(self, blocks: int, grid: Sequence[float], workers: Workers) -> None:
        self.blocks, self.grid, self.workers = blocks, grid, workers

    def scorer(self, blocks: Sequence[int]) -> Scorer:
        raise NotImplementedError

    def prepare(self) -> None:
        """Called before threads ask for scorers."""

    def tune(self, tuning: Tuning, search: Search) -> Tuned:
        self.prepare()
        parameters = np.tile(np.array(self.grid), (tuning.folds.count, 1))
        kept: dict[tuple[int, frozenset[int]], Array] = {}
        models = search.choose(tuning.folds, self.blocks, parameters, partial(self._count_errors, tuning, kept))
        return _Tuned(self, tuning, models, self.grid, kept)

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        def predict(fold: int) -> Predictions:
            model, training = models[fold], folds.training_rows(fold)
            queries = folds.held_out[fold] if new is None else new
            found = self.scorer(model.blocks)(
                training, folds.labels[training], folds.classes, queries, [model.parameter or 0]
            )
            return Predictions(found.classes[0], found.scores[0])

        self.prepare()
        parts = self.workers.split(predict, range(folds.count))
        return Predictions.gathered(folds, parts) if new is None else parts[0]

    def _count_errors(
        self, tuning: Tuning, kept: dict[tuple[int, frozenset[int]], Array], chosen: Array, candidates: Array, _: Goal
    ) -> Array:
        folds = tuning.folds
        errors = np.zeros((folds.count, self.blocks, folds.classes, len(self.grid)), np.int32)

        def count(fold: int) -> None:
            labels = folds.labels[folds.training_rows(fold)]
            for block in np.flatnonzero(candidates[fold]).tolist():
                blocks = [*np.flatnonzero(chosen[fold]).tolist(), block]
                found = self._inner_predictions(tuning, fold, blocks)
                if len(blocks) == self.blocks:
                    kept[fold, frozenset(blocks)] = found.scores
                for label in range(folds.classes):
                    errors[fold, block, label] = (found.classes[:, labels == label] != label).sum(axis=1)

        self.workers.split(count, np.flatnonzero(candidates.any(axis=1)).tolist())
        return errors

    def _inner_predictions(self, tuning: Tuning, fold: int, blocks: Sequence[int]) -> Predictions:
        """Of a fold's training rows, by (parameter, row)."""
        folds, score = tuning.folds, self.scorer(blocks)
        rows, inner = folds.training_rows(fold), tuning.inner_folds(fold)
        found = Predictions.of(np.zeros((len(self.grid), len(rows), folds.classes)))
        for part in np.unique(inner):
            training, held_out = rows[inner != part], inner == part
            new = score(training, folds.labels[training], folds.classes, rows[held_out], self.grid)
            found.classes[:, held_out], found.scores[:, held_out] = new.classes, new.scores
        return found
