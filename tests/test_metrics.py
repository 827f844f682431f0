import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from texbench.metrics import Outcomes, auc, roc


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


def test_each_case_is_scored_by_its_mean():
    positive, labels = np.array([0.9, 0.4, 0.4, 0.2]), np.array([1, 1, 1, 0])
    found = Outcomes(labels, np.array([1, 0, 0, 0]), np.c_[1 - positive, positive], np.zeros(4, int), labels)
    cases = found.by_case()
    assert cases.labels.tolist() == cases.predicted.tolist() == [0, 1]
    assert cases.scores[:, 1] == pytest.approx([0.2, 0.566667])
