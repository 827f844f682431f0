"""The points of the curves that figures show."""

import numpy as np

from texbench.arrays import Array
from texbench.metrics import Ranking, roc

RESAMPLES = 400
_RESAMPLES_AT_ONCE = 25
FALSE_RATES = np.linspace(0, 1, 101)


def roc_band(positive: Array, scores: Array, patients: Array, seed: int) -> tuple[Array, Array]:
    """The middle 95% of the sensitivities at each of FALSE_RATES, when whole patients are drawn with replacement."""
    names, patient_of_row = np.unique(patients, return_inverse=True)
    random, curves = np.random.default_rng(seed), []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = random.multinomial(len(names), np.full(len(names), 1 / len(names)), _RESAMPLES_AT_ONCE)
        ranking = Ranking(positive, scores, draws[:, patient_of_row])
        from_origin = [np.pad(reached, ((0, 0), (1, 0))) for reached in (ranking.negatives, ranking.positives)]
        for false, true in zip(*from_origin, strict=True):
            if false[-1] and true[-1]:
                curves.append(np.interp(FALSE_RATES, false / false[-1], true / true[-1]))
    low, high = np.quantile(curves, [0.025, 0.975], axis=0)
    return low, high


def precision_recall(positive: Array, scores: Array, prevalence: float) -> tuple[Array, Array]:
    """Recall, and precision at this prevalence, from the highest threshold down.

    >>> [rates.tolist() for rates in precision_recall(np.array([True, False]), np.array([2, 1]), 0.25)]
    [[1.0, 1.0], [1.0, 0.25]]
    """
    false, true = (rates[1:] for rates in roc(positive, scores)[:2])
    return true, true * prevalence / (true * prevalence + false * (1 - prevalence))


def net_benefit(positive: Array, chances: Array, thresholds: Array, prevalence: float) -> Array:
    """Of acting where the probability reaches each threshold (Vickers and Elkin, 2006).

    >>> net_benefit(np.array([True, False, False]), np.array([0.9, 0.6, 0.1]), np.array([0.5]), 0.5).tolist()
    [0.25]
    """
    true, false = (
        1 - np.searchsorted(np.sort(chances[rows]), thresholds) / rows.sum() for rows in (positive, ~positive)
    )
    return true * prevalence - false * (1 - prevalence) * thresholds / (1 - thresholds)


def at_prevalence(chances: Array, fitted: float, wanted: float) -> Array:
    """Probabilities that were fitted at one prevalence, moved to another by Bayes' rule.

    >>> at_prevalence(np.array([0.5, 0.8]), 0.5, 0.2).round(2).tolist()
    [0.2, 0.5]
    """
    raised = chances * wanted / fitted
    return raised / (raised + (1 - chances) * (1 - wanted) / (1 - fitted))
