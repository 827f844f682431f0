"""A classifier on columns in arbitrary units, standardised anew on each fold's training rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Predictions, Search, Tuned
from texbench.classifiers.folds import Folds, Tuning
from texbench.features.blocks import Features, Reals
from texbench.workers import SERIAL, Workers


def on_grid(values: Array) -> Array:
    """Round to multiples of 2^-20. Dot products are then exact, in whatever order BLAS adds them up."""
    return np.rint(values * 2**20) / 2**20


def standardiser(training: Features) -> Callable[[Features], Features]:
    """Turns any rows into standardised vectors. Among several blocks, each weighs the same, whatever its width."""
    standardisers = {name: block.standardiser() for name, block in training.blocks.items()}

    def standardised(features: Features) -> Features:
        vectors = {name: standardise(features.blocks[name]) for name, standardise in standardisers.items()}
        if len(vectors) > 1:
            vectors = {name: values / np.sqrt(max(values.shape[1], 1)) for name, values in vectors.items()}
        return Features({name: Reals(on_grid(values)) for name, values in vectors.items()})

    return standardised


class Standardised(Learner):
    def __init__(self, features: Features, bind: Callable[[Features, Workers], Learner], workers: Workers) -> None:
        self._features, self._bind, self._workers = features, bind, workers

    def take(self, rows: Array) -> Learner:
        return Standardised(self._features.take(rows), self._bind, self._workers)

    def tune(self, tuning: Tuning, search: Search) -> Tuned:
        def choose(fold: int) -> Model:
            standardised = standardiser(self._features.take(tuning.folds.training_rows(fold)))
            return self._bind(standardised(self._features), SERIAL).tune(tuning.alone(fold), search).models[0]

        return Tuned(self, tuning, self._workers.split(choose, range(tuning.folds.count)))

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        def predict(fold: int) -> Predictions:
            # Only the chosen blocks, as in a stored model, whose scale must be the same.
            own = self._features.only([self._features.names[block] for block in models[fold].blocks])
            standardised = standardiser(own.take(folds.training_rows(fold)))
            queries = standardised(own.take(folds.held_out[fold]) if new is None else new)
            model = replace(models[fold], blocks=tuple(range(len(own.blocks))))
            return self._bind(standardised(own), SERIAL).predict(folds.alone(fold), [model], queries)

        parts = self._workers.split(predict, range(folds.count))
        return Predictions.gathered(folds, parts) if new is None else parts[0]
