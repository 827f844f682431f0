from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from texbench.metrics import Measure, Outcomes, auc, calibration_bins, roc


def outcomes(seed, classes):
    random = np.random.default_rng(seed)
    labels = np.r_[np.arange(classes), random.integers(0, classes, 40)]
    votes = random.multinomial(5, np.ones(classes) / classes, len(labels)) + np.eye(classes)[labels]
    return Outcomes(labels, votes.argmax(axis=1), votes / 6, np.arange(len(labels)))


@given(st.integers(0, 1000))
def test_two_class_rates_and_roc_equal_scikit_learn(seed):
    found = outcomes(seed, 2)
    labels, predicted, scores = found.labels, found.predicted, found.scores[:, 1]
    assert found.rates(1) == pytest.approx(
        {
            "specificity": metrics.recall_score(labels, predicted, pos_label=0),
            "sensitivity": metrics.recall_score(labels, predicted),
            "accuracy": metrics.accuracy_score(labels, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted),
            "auc": metrics.roc_auc_score(labels, scores),
        }
    )
    np.testing.assert_allclose(roc(labels == 1, scores), metrics.roc_curve(labels, scores, drop_intermediate=False))


@given(st.integers(0, 1000))
def test_rates_of_more_classes_equal_scikit_learn(seed):
    found = outcomes(seed, 4)
    assert found.rates(None)["auc"] == pytest.approx(
        metrics.roc_auc_score(found.labels, found.scores, multi_class="ovr")
    )
    assert (found.confusion == metrics.confusion_matrix(found.labels, found.predicted)).all()


def test_auc_of_the_published_wfns_grades():
    # Turck et al.'s aSAH data, as pROC analyses them.
    negatives, positives = np.arange(5).repeat([37, 20, 3, 8, 4]), np.arange(5).repeat([2, 12, 1, 8, 18])
    assert auc(np.arange(113) >= 72, np.r_[negatives, positives]) == pytest.approx(0.823678861788618)


@given(st.integers(0, 1000), st.integers(2, 3))
def test_precision_brier_and_the_calibration_slope_equal_scikit_learn(seed, classes):
    found = outcomes(seed, classes)
    chances = (found.scores + 0.1) / (found.scores + 0.1).sum(axis=1, keepdims=True)
    measures = replace(found, probabilities=chances).measures(1)
    events, logits = found.labels == 1, logit(chances[:, 1:2])
    assert measures[Measure("average_precision")] == pytest.approx(
        metrics.average_precision_score(events, found.scores[:, 1])
    )
    by_class = [metrics.brier_score_loss(found.labels == label, chances[:, label]) for label in range(classes)]
    assert measures[Measure("brier")] == pytest.approx(by_class[1] if classes == 2 else sum(by_class))
    slope = LogisticRegression(C=np.inf, tol=1e-10).fit(logits, events).coef_[0, 0]
    assert measures[Measure("calibration_slope")] == pytest.approx(slope, rel=1e-3)


def test_a_weight_of_zero_leaves_a_row_out():
    found, kept = outcomes(0, 3), np.arange(43) % 5 > 0
    weighted = {measure: values[0] for measure, values in found.weighted(1.0 * kept[None], 1).items()}
    assert weighted == pytest.approx(found.take(kept).measures(1))


def test_calibration_bins_equal_scikit_learn():
    random = np.random.default_rng(0)
    chances = random.random(200)
    events = random.random(200) < chances
    probability, observed, _ = zip(*calibration_bins(events, chances), strict=True)
    np.testing.assert_allclose(
        (observed, probability), calibration_curve(events, chances, n_bins=10, strategy="quantile")
    )
