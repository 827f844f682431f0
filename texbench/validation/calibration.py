"""Probabilities as a softmax of the scores, with one slope and an intercept for each class: Platt's, for two."""

import numpy as np

from texbench.arrays import Array

#: The prior's standard deviation for the slope on standardised scores. It keeps a few patients from giving certainty.
_PRIOR_SLOPE = 3
_MOST_STEPS, _LONGEST_STEP = 30, 2


def softmax(logits: Array) -> Array:
    # NumPy is slow along a short last axis, so the classes go first.
    by_class = np.ascontiguousarray(np.moveaxis(logits, -1, 0))
    return np.moveaxis(_softmax(by_class, 0), 0, -1)


def fit_softmax(scores: Array, trains: Array, labels: Array, patients: int) -> tuple[Array, Array]:
    """Each fold's slope and intercepts, by Newton's method, from scores by (fold, row, class).

    Scores that run backwards get a slope of 0, and so the classes' shares.

    >>> scores, labels = np.array([[[0.0, 1.0], [0.0, 1.0], [1.0, 0.0]]]), np.array([0, 0, 1])
    >>> slopes, intercepts = fit_softmax(scores, np.ones((1, 3), bool), labels, 3)
    >>> slopes.tolist(), softmax(intercepts).round(2).tolist()
    ([0.0], [[0.67, 0.33]])
    """
    classes, weights = scores.shape[2], (trains / trains.sum(axis=1, keepdims=True))[:, None]
    # By (fold, class, row), with a mean of 0 and a variance of 1.
    values = np.ascontiguousarray(scores.swapaxes(1, 2))
    centres = (weights * values).sum(axis=2)
    values = values - centres[..., None]
    spreads = np.sqrt((weights * values**2).sum(axis=2).mean(axis=1)) + 1e-9
    values /= spreads[:, None, None]
    events = labels == np.arange(classes)[:, None]
    log_shares = np.log((weights * events).sum(axis=2) + 1e-9)
    # By fold: the slope, and then each class's intercept.
    fit = np.c_[np.zeros(len(scores)), log_shares]
    penalty = 1 / (patients * _PRIOR_SLOPE**2)
    for _ in range(_MOST_STEPS):
        step = _newton_step(fit, values, events, weights, penalty)
        fit += step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        if np.abs(step).max() < 1e-5:
            break
    rises = fit[:, 0] > 0
    slopes = np.where(rises, fit[:, 0] / spreads, 0)
    return slopes, np.where(rises[:, None], fit[:, 1:] - slopes[:, None] * centres, log_shares)


def _newton_step(fit: Array, values: Array, events: Array, weights: Array, penalty: float) -> Array:
    chances = _softmax(fit[:, :1, None] * values + fit[:, 1:, None], 1)
    weighted, misses = weights * chances, weights * (events - chances)
    deviations = values - (chances * values).sum(axis=1, keepdims=True)
    gradient = np.c_[np.einsum("fcr,fcr->f", misses, values) - penalty * fit[:, 0], misses.sum(axis=2)]
    curvature = np.zeros((*fit.shape, fit.shape[1]))
    curvature[:, 0, 0] = np.einsum("fcr,fcr,fcr->f", weighted, deviations, deviations) + penalty
    curvature[:, 0, 1:] = curvature[:, 1:, 0] = np.einsum("fcr,fcr->fc", weighted, deviations)
    # Adding to every intercept changes nothing, so the system needs a little help.
    totals = (weighted.sum(axis=2) + 1e-4)[..., None] * np.eye(len(events))
    curvature[:, 1:, 1:] = totals - weighted @ chances.swapaxes(1, 2)
    return np.linalg.solve(curvature, gradient[..., None])[..., 0]


def _softmax(logits: Array, axis: int) -> Array:
    powers = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)
