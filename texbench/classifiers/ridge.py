"""Kernel ridge regression on the classes' indicators, with its penalty tuned by exact hold-out."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Predictions, Search, Tuned
from texbench.classifiers.classifier import Classifier, Workload
from texbench.classifiers.folds import Folds, Tuning
from texbench.classifiers.ridge_solvers import MOST_EXACT_ROWS, Solver, rank_for, solver_for
from texbench.classifiers.scaling import LEAST_SPREAD, scaled, standardise
from texbench.errors import joined
from texbench.features.blocks import Features
from texbench.operators.base import FeatureSource
from texbench.options import Many
from texbench.workers import Workers

Penalties = Annotated[
    Many[Annotated[float, Field(ge=1e-5, le=1e6)]], AfterValidator(lambda values: tuple(sorted(values, reverse=True)))
]


class Ridge(Classifier):
    type: Literal["ridge"] = "ridge"
    penalty: Penalties = (30, 3, 0.3, 0.03, 0.003)
    parameter = "penalty"
    can_select = False
    scales_scores = True
    is_closed_form = True
    most_rows_side_by_side = MOST_EXACT_ROWS
    gives_probabilities = True

    def model_post_init(self, _: Any) -> None:
        # SciPy brings a BLAS of its own, whose threads a run can limit only if it is loaded by then.
        import_module("scipy.linalg.cython_lapack")

    @property
    def grid(self) -> Sequence[float]:
        return [float(penalty) for penalty in self.penalty]

    def bind(self, features: Features, workers: Workers) -> Learner:
        return RidgeLearner(self.grid, solver_for(features), len(features.blocks), workers)

    def describe(self, sources: Sequence[FeatureSource], rows: int) -> str:
        form = f" in Nyström's form of rank {rank_for(rows)}" if rows > MOST_EXACT_ROWS else ""
        penalties = joined(f"{penalty:g}" for penalty in reversed(self.grid))
        return (
            f"kernel ridge regression{form}, with a Gaussian kernel on the square roots of normalised histograms or on "
            f"standardised values, and the penalty from {penalties} whose inner scores correlated best with the classes"
        )

    def seconds(self, work: Workload) -> float:
        rows, rank = work.rows, rank_for(work.all_rows)
        if work.all_rows > MOST_EXACT_ROWS:
            solves = 6 * len(self.grid) * min(work.folds, 10) + work.folds
            return rank**2 * (1e-10 * rows + 1.5e-11 * rank * solves)
        inverse, hold_out = (
            3e-11 * rows**3 + 4e-9 * rows**2,
            rows * (4e-10 * rows**2 / max(work.folds, 10) + 4e-8 * work.folds),
        )
        return len(self.grid) * (3e-4 + inverse + hold_out)

    def needed_bytes(self, rows: int, blocks: int, members: int, folds: int, classes: int, jobs: int) -> int:
        if rows > MOST_EXACT_ROWS:
            return 4 * rows * rank_for(rows) * members + 8 * rows * classes * 10 * jobs * (len(self.grid) + members)
        return 8 * rows * (rows * (members + 3 * jobs) + folds * classes * (2 * members + 4 * jobs))


class RidgeLearner(Learner):
    """The inverses hold no label, so further labellings are only further columns of targets."""

    shares_labellings = True

    def __init__(self, penalties: Sequence[float], solver: Solver, blocks: int, workers: Workers) -> None:
        self._penalties, self._solver, self._blocks, self._workers = penalties, solver, blocks, workers
        self.most_tuned_folds = solver.most_tuned_folds

    def take(self, rows: Array) -> Learner:
        return RidgeLearner(self._penalties, self._solver.take(rows), self._blocks, self._workers)

    def tune(self, tuning: Tuning, search: Search) -> Tuned:
        return self.tune_each([tuning], search)[0]

    def tune_each(self, tunings: Sequence[Tuning], search: Search) -> list[Tuned]:
        labellings = [tuning.folds for tuning in tunings]
        targets = np.stack([_targets(folds) for folds in labellings], axis=1)
        fit = _Fit(labellings, targets)
        columns = targets.reshape(len(targets), -1)
        nested = self._solver.nested(labellings[0], tunings[0].units, columns, self._penalties, self._workers)
        # By (fold, row, labelling, column). Ties go to the larger penalty.
        lifts = np.zeros((labellings[0].count, *targets.shape))
        best, penalties = np.full((2, labellings[0].count, len(tunings)), -np.inf)
        for penalty, found in zip(self._penalties, nested, strict=True):
            candidate = found.reshape(lifts.shape)
            correlation = fit.correlation(candidate)
            better = correlation > best
            best[better], penalties[better] = correlation[better], penalty
            np.copyto(lifts, candidate, where=better[:, None, :, None])
        return [self._tuned(tuning, lifts[:, :, index], penalties[:, index]) for index, tuning in enumerate(tunings)]

    def predict(self, folds: Folds, models: Sequence[Model], new: Features | None = None) -> Predictions:
        if new is not None:
            return self.predict_each([folds], models, new)[0]
        lifts = self._solver.held_out(folds, _targets(folds), np.array([model.parameter for model in models]))
        return Predictions.of(scaled(_by_class(lifts), [model.scaling for model in models], folds.held_out_by))

    def predict_each(self, labellings: Sequence[Folds], models: Sequence[Model], new: Features) -> list[Predictions]:
        targets = np.stack([_targets(folds) for folds in labellings], axis=1)
        penalties = np.array([model.parameter for model in models]).repeat(targets.shape[2])
        lifts = self._solver.of_new(targets.reshape(len(targets), -1), penalties, new).reshape(-1, *targets.shape[1:])
        return [
            Predictions.of(scaled(_by_class(lifts[:, index]), [model.scaling], np.zeros(len(lifts), int)))
            for index, model in enumerate(models)
        ]

    def _tuned(self, tuning: Tuning, lifts: Array, penalties: Array) -> Tuned:
        folds, scores = tuning.folds, _by_class(lifts)
        scalings = standardise(scores, folds.balanced_weights, _emphasis(folds))
        choices = zip(penalties.tolist(), folds.balanced_accuracies(scores), scalings, strict=True)
        blocks = tuple(range(self._blocks))
        return Tuned.scored(self, tuning, [Model(blocks, *choice) for choice in choices], scores)


class _Fit:
    """How well the inner lifts of each fold and labelling follow the classes, which all weigh the same."""

    def __init__(self, labellings: Sequence[Folds], targets: Array) -> None:
        self._weights = np.stack([folds.balanced_weights for folds in labellings], axis=2)[..., None]
        self._targets, self._target_means = targets, (self._weights * targets).sum(axis=1)
        self._emphasis = np.stack([_emphasis(folds)[:, : targets.shape[2]] for folds in labellings], axis=1)

    def correlation(self, lifts: Array) -> Array:
        """By (fold, labelling), up to a constant. It keeps its sign: on noise, flipped scores would beat chance."""
        weighted = self._weights * lifts
        means = np.einsum("frlc->flc", weighted)
        covariances = np.einsum("frlc,rlc->flc", weighted, self._targets) - means * self._target_means
        variances = np.einsum("frlc,frlc->flc", weighted, lifts) - means**2
        spreads = np.sqrt(np.maximum((variances * self._emphasis**2).sum(axis=2), LEAST_SPREAD**2))
        # Rounding errors must not break a tie: they are all that held-out labels leave behind.
        return np.round((covariances * self._emphasis).sum(axis=2) / spreads, 8)


def _targets(folds: Folds) -> Array:
    """Each class's indicator. Of two classes, the second says it all."""
    return (folds.labels[:, None] == np.arange(1 if folds.classes == 2 else 0, folds.classes)).astype(float)


def _by_class(lifts: Array) -> Array:
    return np.concatenate([-lifts, lifts], axis=-1) if lifts.shape[-1] == 1 else lifts.copy()


def _emphasis(folds: Folds) -> Array:
    """By (fold, class). A lift counts against its class's share, or a rare class would never be called."""
    sizes = folds.training_sizes
    if folds.classes == 2:
        return np.ones(sizes.shape)
    return np.divide(sizes.sum(axis=1, keepdims=True), sizes, out=np.zeros(sizes.shape), where=sizes > 0)
