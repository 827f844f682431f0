"""Scores on one scale, whichever fold or member gave them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from texbench.arrays import Array

#: Scores that vary less than this are rounding errors, as from features that are the same in every image.
LEAST_SPREAD = 1e-7


@dataclass(frozen=True)
class Scaling:
    """For each class, (score - offset) * factor."""

    offsets: tuple[float, ...]
    factors: tuple[float, ...]

    def __call__(self, scores: Array) -> Array:
        return (scores - self.offsets) * self.factors


def standardise(scores: Array, weights: Array, emphasis: Array | float = 1) -> list[Scaling]:
    """Scale scores by (fold, row, class) in place, to a mean of 0 and a variance of 1 under each fold's weights.

    The scale follows the scores' spread, and never how right they are. A fold that holds out a patient who is hard
    to call looks better inside, so a scale by merit would magnify the errors, and pool to an AUC below chance on noise.

    >>> scores = np.array([[[1.0, 5.0], [3.0, 3.0], [9.0, 0.0]]])
    >>> standardise(scores, np.array([[0.5, 0.5, 0]]))
    [Scaling(offsets=(2.0, 4.0), factors=(1.0, 1.0))]
    >>> scores[0, 2].tolist()
    [7.0, -4.0]
    """
    offsets = weights[:, None] @ scores
    scores -= offsets
    variances = (weights[:, None] @ scores**2)[:, 0]
    spreads = np.sqrt((variances * emphasis**2).mean(axis=1, keepdims=True))
    varies = variances.max(axis=1, keepdims=True) > LEAST_SPREAD**2
    factors = np.divide(emphasis, spreads, out=np.zeros(variances.shape), where=varies)
    scores *= factors[:, None]
    return [Scaling(*map(tuple, fold)) for fold in zip(offsets[:, 0].tolist(), factors.tolist(), strict=True)]


def scaled(scores: Array, scalings: Sequence[Scaling | None], fold_of_row: Array) -> Array:
    """Each row's scores by its own fold's scaling."""
    offsets, factors = np.array([(scaling.offsets, scaling.factors) for scaling in scalings if scaling]).swapaxes(0, 1)
    return (scores - offsets[fold_of_row]) * factors[fold_of_row]
