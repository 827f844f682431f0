"""Whether new images are like the training ones. No label is used.

An image is seen in a few views, such as its texture and its colours. In each it has a Mahalanobis distance from the
training images, which is large where it differs in a way that they never do. The limit on those distances comes from
holding out whole patients, since a patient's own images are always near one another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from texbench.arrays import Array
from texbench.features.blocks import Features
from texbench.validation.splits import turns_of

#: The share of new patients' images that the limit is set to mark. Real tails are heavier, and give a little more.
_FALSE_ALARM_RATE = 0.025
#: Added to the variance in every direction, as a share of the total. It stands for what the sample has not shown.
_SHRINKAGE = 3e-3
_MOST_REFERENCES = 400
_MOST_FOLDS = 10
_LEAST = 1e-9


@dataclass(frozen=True)
class Cloud:
    """Where the training images lie in one view."""

    centre: Array
    factors: Array
    #: By (axis, column). What lies along them is forgiven, as far as the training images vary there.
    axes: Array

    @classmethod
    def of(cls, vectors: Array, share_a_unit: bool) -> "Cloud":
        from scipy.linalg import solve_triangular

        centre, factors = vectors.mean(axis=0), np.ones(vectors.shape[1])
        if not share_a_unit:
            factors = 1 / np.where(np.ptp(vectors, axis=0) > 0, vectors.std(axis=0), np.inf)
        centred = (vectors - centre) * factors
        products = centred @ centred.T
        products += (_SHRINKAGE * products.trace() + _LEAST) * np.eye(len(products))
        axes = solve_triangular(np.linalg.cholesky(products), centred, lower=True)
        return cls(centre, factors, axes.astype(np.float32))

    def log_distances(self, vectors: Array) -> Array:
        centred = (vectors - self.centre) * self.factors
        squares = (centred**2).sum(axis=1) - ((centred @ self.axes.T) ** 2).sum(axis=1)
        return np.log(np.maximum(squares, _LEAST)) / 2


@dataclass(frozen=True)
class Familiarity:
    clouds: Sequence[Cloud]
    #: For each view, the logarithm of the greatest distance that is familiar.
    limits: tuple[float, ...]

    @classmethod
    def fit(cls, views: Sequence[Features], patients: Array) -> "Familiarity":
        """From the training images, which must be of two or more patients."""
        kept = _references(patients)
        owners = np.unique(patients[kept], return_inverse=True)[1]
        clouds, held_out = [], np.zeros((len(views), len(kept)))
        for view, distances in zip(views, held_out, strict=True):
            vectors = _vectors(view.take(kept))
            clouds.append(Cloud.of(vectors, view.all_counts))
            for fold in np.unique(owners % _MOST_FOLDS):
                out = owners % _MOST_FOLDS == fold
                distances[out] = Cloud.of(vectors[~out], view.all_counts).log_distances(vectors[out])
        return cls(clouds, _limits(held_out, int(owners.max()) + 1))

    def unfamiliar(self, views: Sequence[Features]) -> Array:
        """For each image, whether it is past the limit in any view."""
        distances = [cloud.log_distances(_vectors(view)) for cloud, view in zip(self.clouds, views, strict=True)]
        return np.max(np.transpose(distances) - self.limits, axis=1) > 0


def _limits(held_out: Array, patients: int) -> tuple[float, ...]:
    """From log distances by (view, image), which are about normal. The views share one rate of false alarms.

    >>> round(_limits(np.array([[4.0, 6.0]]), 10**6)[0], 2)
    6.96
    """
    # Few patients have not shown how far the next one may lie. Student's prediction interval widens by about this.
    reach = NormalDist().inv_cdf(1 - _FALSE_ALARM_RATE / len(held_out)) * (1 + 2 / patients)
    return tuple((held_out.mean(axis=1) + reach * held_out.std(axis=1) + 1e-6).tolist())


def _references(patients: Array) -> Array:
    """The rows to learn from: every patient's first image, then every patient's second, until there are enough."""
    by_turn = np.lexsort((patients, turns_of(patients)))
    return np.sort(by_turn[:_MOST_REFERENCES])


def _vectors(view: Features) -> Array:
    """A row for each image, from the mean of its patches: real numbers, or the square roots of shares of counts."""
    counts, columns = view.row_counts, []
    for block in view.blocks.values():
        values = np.add.reduceat(block.dense(), counts.cumsum() - counts, dtype=float) / counts[:, None]
        if block.is_counts:
            values = np.sqrt(values / np.maximum(values.sum(axis=1, keepdims=True), _LEAST))
        columns.append(values)
    return np.hstack(columns)
