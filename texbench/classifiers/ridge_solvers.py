"""Kernel ridge with a free intercept: exact for a few thousand rows, and of low rank beyond.

Both give lifts: a fitted value less the mean target of that fit's own training rows. A fitted value alone would give
away the held-out class, which is the rarer for being held out.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from texbench.arrays import Array
from texbench.classifiers import cholesky
from texbench.classifiers.folds import Folds
from texbench.classifiers.gaussian import GaussianKernel
from texbench.classifiers.ridge_kernels import nested_lifts, new_scratch
from texbench.features.blocks import Features
from texbench.workers import Workers

Value = TypeVar("Value")

MOST_EXACT_ROWS = 4000
LOW_RANK_INNER_FOLDS = 5
_LEAST_RANK, _MOST_RANK, _MOST_COORDINATES = 512, 1024, 50_000_000
_ROWS_AT_ONCE = 2048


class Solver(Protocol):
    #: With more folds than this, several share the model that they are tuned to.
    most_tuned_folds: int | None

    def take(self, rows: Array) -> "Solver": ...

    def nested(
        self, folds: Folds, units: Array, targets: Array, penalties: Sequence[float], workers: Workers
    ) -> Iterator[Array]:
        """For each penalty, lifts by (fold, row, column): without the fold, and without a training row's unit."""

    def held_out(self, folds: Folds, targets: Array, penalties: Array) -> Array:
        """Lifts by (row, column), each from a fit without the row's fold, at that fold's penalty."""

    def of_new(self, targets: Array, penalties: Array, new: Features) -> Array:
        """Lifts by (new row, column), from a fit on all the rows, at each column's penalty."""


def solver_for(features: Features) -> Solver:
    rows = np.arange(len(features))
    if len(rows) <= MOST_EXACT_ROWS:
        return Exact(_Once(GaussianKernel, features), rows)
    return LowRank(_Once(_Coordinates, features), rows)


def rank_for(rows: int) -> int:
    return min(max(_MOST_COORDINATES // rows, _LEAST_RANK), _MOST_RANK)


class _Once(Generic[Value]):
    """Computed by the first thread that asks. A cluster's worker computes it faster than it could receive it."""

    def __init__(self, make: Callable[[Features], Value], features: Features) -> None:
        self._make, self._features, self._lock = make, features, threading.Lock()
        self._value: Value | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Once, (self._make, self._features)

    def __call__(self) -> Value:
        with self._lock:
            if self._value is None:
                self._value = self._make(self._features)
            return self._value


class Exact:
    most_tuned_folds: int | None = None

    def __init__(self, kernel: Callable[[], GaussianKernel], rows: Array) -> None:
        self._kernel, self._rows = kernel, rows

    def take(self, rows: Array) -> "Exact":
        return Exact(self._kernel, self._rows[rows])

    def nested(
        self, folds: Folds, units: Array, targets: Array, penalties: Sequence[float], workers: Workers
    ) -> Iterator[Array]:
        matrix, sizes = self._matrix(), np.bincount(units)
        by_unit, starts = np.argsort(units, kind="stable"), np.r_[0, sizes.cumsum()]
        largest_fold = max(map(len, folds.held_out))

        def lifts(penalty: float) -> Array:
            inverse = _without_intercept(cholesky.invert(_penalised(matrix, penalty)))
            out, scratch = (
                np.zeros((folds.count, *targets.shape)),
                new_scratch(len(targets), targets.shape[1], largest_fold, sizes.max()),
            )
            totals = targets.sum(axis=0)
            nested_lifts(inverse, inverse @ targets, targets, totals, folds.held_out_by, by_unit, starts, scratch, out)
            return out

        for start in range(0, len(penalties), workers.jobs):
            yield from workers.split(lifts, penalties[start : start + workers.jobs])

    def held_out(self, folds: Folds, targets: Array, penalties: Array) -> Array:
        whole, out = Folds.whole(folds.labels, folds.classes), np.zeros(targets.shape)
        distinct = np.unique(penalties).tolist()
        for penalty, lifts in zip(
            distinct, self.nested(whole, folds.held_out_by + 1, targets, distinct, Workers(1)), strict=True
        ):
            chosen = penalties[folds.held_out_by] == penalty
            out[chosen] = lifts[0, chosen]
        return out

    def of_new(self, targets: Array, penalties: Array, new: Features) -> Array:
        coefficients, intercepts = np.zeros(targets.shape), np.zeros(len(penalties))
        for penalty in np.unique(penalties):
            chosen = penalties == penalty
            solved = cholesky.solve(
                _penalised(self._matrix(), penalty), np.c_[targets[:, chosen], np.ones(len(targets))]
            )
            # The intercept makes the coefficients add up to 0.
            intercepts[chosen] = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
            coefficients[:, chosen] = solved[:, :-1] - solved[:, -1:] * intercepts[chosen]
        fitted = [self._kernel().of(new.take(chunk))[:, self._rows] @ coefficients for chunk in _chunks(len(new))]
        return np.concatenate(fitted) + intercepts - targets.mean(axis=0)

    def _matrix(self) -> Array:
        whole = self._kernel().matrix
        return whole if np.array_equal(self._rows, range(len(whole))) else whole.take(self._rows, 0).take(self._rows, 1)


def _penalised(matrix: Array, penalty: float) -> Array:
    system = matrix.copy()
    system.ravel()[:: len(system) + 1] += penalty
    return system


def _without_intercept(inverse: Array) -> Array:
    """The kernel's part of the inverse of the system with a row and a column for the intercept. In place."""
    sums = inverse.sum(axis=1)
    scaled = sums / sums.sum()
    for start in range(0, len(inverse), 64):
        inverse[start : start + 64] -= sums[start : start + 64, None] * scaled
    return inverse


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE)]


class _Coordinates:
    """Nyström's: vectors whose dot products are the kernel's, as far as some evenly spaced rows span its space."""

    def __init__(self, features: Features) -> None:
        landmarks = np.linspace(0, len(features) - 1, min(rank_for(len(features)), len(features))).astype(int)
        self._kernel = GaussianKernel(features.take(landmarks))
        values, vectors = np.linalg.eigh(self._kernel.matrix)
        kept = values > 1e-10 * values.max()
        self._basis = vectors[:, kept] / np.sqrt(values[kept])
        self.rows = np.empty((len(features), np.count_nonzero(kept) + 1), np.float32)
        for chunk in _chunks(len(features)):
            self.rows[chunk] = self.of(features.take(chunk))

    def of(self, features: Features) -> Array:
        """The last coordinate is 1, for the intercept."""
        return np.c_[self._kernel.of(features) @ self._basis, np.ones(len(features))].astype(np.float32)


class LowRank:
    """Ridge on coordinates. A fit needs only sums over its rows, so holding rows out is a subtraction."""

    most_tuned_folds: int | None = 10

    def __init__(self, coordinates: Callable[[], _Coordinates], rows: Array) -> None:
        self._coordinates, self._rows = coordinates, rows

    def take(self, rows: Array) -> "LowRank":
        return LowRank(self._coordinates, self._rows[rows])

    def nested(
        self, folds: Folds, units: Array, targets: Array, penalties: Sequence[float], workers: Workers
    ) -> Iterator[Array]:
        # The inner folds use no label, so that their sums serve every outer fold.
        inner = np.unique(units, return_inverse=True)[1] % LOW_RANK_INNER_FOLDS
        parts = [inner == part for part in range(inner.max() + 1)]
        by_part = workers.split(lambda part: self._sums(np.flatnonzero(part), targets), parts)
        out = np.zeros((len(penalties), folds.count, *targets.shape))

        def fill(fold: int) -> None:
            held = folds.held_out_by == fold
            kept = [
                sums - self._sums(np.flatnonzero(part & held), targets)
                for part, sums in zip(parts, by_part, strict=True)
            ]
            training = np.sum(kept, axis=0)
            fits = [
                (held, training),
                *((part & ~held, training - sums) for part, sums in zip(parts, kept, strict=True)),
            ]
            for scored, sums in fits:
                if scored.any():
                    weights = np.hstack([_weights(sums, penalty) for penalty in penalties])
                    lifts = self._lifts(np.flatnonzero(scored), weights)
                    out[:, fold, scored] = lifts.reshape(len(lifts), len(penalties), -1).swapaxes(0, 1)

        workers.split(fill, range(folds.count))
        return iter(out)

    def held_out(self, folds: Folds, targets: Array, penalties: Array) -> Array:
        whole, out = self._sums(np.arange(len(targets)), targets), np.zeros(targets.shape)
        for rows, penalty in zip(folds.held_out, penalties, strict=True):
            out[rows] = self._lifts(rows, _weights(whole - self._sums(rows, targets), penalty))
        return out

    def of_new(self, targets: Array, penalties: Array, new: Features) -> Array:
        sums = self._sums(np.arange(len(targets)), targets)
        weights = sum(_weights(sums, penalty) * (penalties == penalty) for penalty in np.unique(penalties))
        return np.concatenate([self._coordinates().of(new.take(chunk)) @ weights for chunk in _chunks(len(new))])

    def _sums(self, rows: Array, targets: Array) -> Array:
        """Products of these rows' coordinates with their coordinates, and then with their targets."""
        coordinates = self._coordinates().rows
        width = coordinates.shape[1]
        sums = np.zeros((width, width + targets.shape[1]))
        for chunk in _chunks(len(rows)):
            vectors = coordinates[self._rows[rows[chunk]]].astype(float)
            sums[:, :width] += vectors.T @ vectors
            sums[:, width:] += vectors.T @ targets[rows[chunk]]
        return sums

    def _lifts(self, rows: Array, weights: Array) -> Array:
        coordinates = self._coordinates().rows
        return np.concatenate([coordinates[self._rows[rows[chunk]]] @ weights for chunk in _chunks(len(rows))])


def _weights(sums: Array, penalty: float) -> Array:
    """Of the coordinates, such that they give lifts."""
    width = len(sums)
    count, right = sums[-1, width - 1], sums[:, width:]
    if not count:
        return np.zeros(right.shape)
    system = _penalised(sums[:, :width], penalty)
    system[-1, -1] = count
    weights = cholesky.solve(system, right)
    weights[-1] -= right[-1] / count
    return weights
