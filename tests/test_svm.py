from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import KernelCenterer
from sklearn.svm import SVC

from tests.support import arrays, cross_validate, fit, histograms, predict, simulated_histograms
from texbench.classifiers import Svm
from texbench.classifiers.base import Model
from texbench.classifiers.smo import dual_coefficients
from texbench.validation.selection import Selection
from texbench.validation.settings import Setting
from texbench.validation.splits import balanced_folds
from texbench.workers import SERIAL, Workers


def scikit_learn(features, labels, train, test, kernel, cost, centred=False):
    """Predicted classes and decision values; if `centred`, from the middle of the optimal intercepts."""
    shares = np.hstack([counts / counts.sum(axis=1, keepdims=True) for counts in arrays(features).values()])
    roots = np.sqrt(shares)
    if kernel == "intersection":
        products = np.minimum(shares[:, None], shares[train]).sum(axis=2)
    elif kernel == "rbf":
        products = np.exp(-cdist(roots, roots[train], "sqeuclidean") / (2 * roots[train].var(axis=0).sum()))
    else:
        products = roots @ roots[train].T
    products = KernelCenterer().fit(products[train]).transform(products)
    products /= products[train].diagonal().mean()
    svc = SVC(C=cost, kernel="precomputed", class_weight="balanced", break_ties=True).fit(
        products[train], labels[train]
    )
    if centred:
        signs, decisions = 2 * labels[train] - 1, svc.decision_function(products)
        shifts = signs - decisions[train]
        losses = np.maximum(1 - signs * (decisions[train] + shifts[:, None]), 0) @ svc.class_weight_[labels[train]]
        best = shifts[losses < losses.min() + 1e-9]
        decisions = decisions[test] + (best.min() + best.max()) / 2
        return decisions > 0, decisions
    return svc.predict(products[test]), svc.decision_function(products[test])


@pytest.mark.parametrize("kernel", ["linear", "rbf", "intersection"])
@pytest.mark.parametrize("classes", [2, 3])
def test_decisions_equal_scikit_learn(kernel, classes):
    features, groups = simulated_histograms(0, patients=60, effect=0.6, classes=classes)
    train = np.flatnonzero((groups.patients < 40) & ((groups.labels > 0) | (groups.patients < 20)))
    test = np.arange(120, 180)
    learner = Svm(kernel=kernel).bind(features.take(train), SERIAL)
    ours = predict(learner, groups.labels[train], classes, Model((0, 1, 2, 3), 1.0, 0), features.take(test))
    predicted, decisions = scikit_learn(features, groups.labels, train, test, kernel, 1.0)
    assert ours.classes.tolist() == predicted.tolist()
    np.testing.assert_allclose(ours.scores[:, 1] if classes == 2 else ours.scores, decisions, atol=3e-3)


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (15, 40), (16, 3), (17, 3), (64, 8), (150, 30), (550, 5)])
def test_solver_stops_where_scikit_learn_does(rows, columns, copies):
    """Few columns take many steps, and so shrink the problem. Copies of a row make ties, and may differ in class."""
    random = np.random.default_rng(rows)
    points = random.normal(size=(rows, columns)).repeat(copies, axis=0) / np.sqrt(columns)
    positive = points[:, 0] + random.normal(size=len(points)) > 0.3
    positive[0], positive[-1] = True, False
    products, costs = points @ points.T, [1e-6, 0.1, 1, 30]
    found = dual_coefficients(products, positive, np.array([0.7, 1.6]), costs)
    for cost, ours in zip(costs, found, strict=True):
        svc = SVC(C=cost, kernel="precomputed", class_weight={0: 0.7, 1: 1.6}).fit(products, positive.astype(int))
        theirs = np.zeros(len(points))
        theirs[svc.support_] = svc.dual_coef_[0]
        # A build of LIBSVM that fuses products with sums takes other steps, and agrees only to its tolerance.
        np.testing.assert_allclose(products @ ours, products @ theirs, atol=min(cost, 0.01))
        assert abs(ours.sum()) < 1e-9 * cost
        shares = np.where(positive, ours / 1.6, -ours / 0.7) / cost
        assert shares.min() >= 0 and shares.max() < 1 + 1e-12


def test_held_out_labels_and_jobs_change_no_score():
    features, groups = simulated_histograms(2, patients=16, effect=0.4)
    folds = Setting("lopo", "inner", "patient", "patient").make_folds(groups, 0)
    own = folds.held_out[0]
    flipped = groups.labels.copy()
    flipped[own] = 1 - flipped[own]
    serial, parallel, relabelled = (
        cross_validate(Svm().bind(features, workers), cohort, folds, "patient", Selection(), 0).outcomes.scores
        for cohort, workers in ((groups, SERIAL), (groups, Workers(2)), (replace(groups, labels=flipped), SERIAL))
    )
    assert serial.tolist() == parallel.tolist()
    assert serial[own].tolist() == relabelled[own].tolist()


@pytest.mark.parametrize("seed", range(4))
def test_cost_is_chosen_on_inner_folds_of_patients(seed):
    features, groups = simulated_histograms(seed, effect=0.5)
    inner, scores = balanced_folds(groups.patients, groups.labels, 5, [0]), {}
    for cost in (0.1, 1, 10, 100):
        predicted = np.zeros(len(groups), int)
        for fold in range(5):
            predicted[inner == fold] = scikit_learn(
                features, groups.labels, inner != fold, inner == fold, "linear", cost, centred=True
            )[0]
        scores[cost] = round(balanced_accuracy_score(groups.labels, predicted), 9)
    model = fit(Svm().bind(features, SERIAL), groups, "patient", Selection(), 0)
    assert model.parameter == max(scores, key=scores.get)
    assert model.inner_score == pytest.approx(max(scores.values()))


def test_lopo_on_a_balanced_cohort_agrees_with_five_folds():
    features, groups = simulated_histograms(1, patients=60, effect=0.7)
    # A large common part makes the histograms as alike as those of one organ, which is what breaks an unscaled SVM.
    features = histograms({name: counts + 20_000 for name, counts in arrays(features).items()})
    learner, aucs = Svm().bind(features, SERIAL), []
    for count in (None, 5):
        folds = Setting("any", "inner", "patient", "patient", count).make_folds(groups, 0)
        aucs.append(cross_validate(learner, groups, folds, "patient", Selection(), 0).outcomes.rates(1)["auc"])
    assert min(aucs) > 0.8 and abs(aucs[0] - aucs[1]) < 0.05


@pytest.mark.parametrize("costs", [(0.1,), (0.3,), (0.1, 1, 10, 100)])
@pytest.mark.parametrize("patients", [24, 28, 36])
def test_lopo_on_balanced_noise_scores_near_chance(patients, costs):
    aucs = []
    for seed in range(8):
        features, groups = simulated_histograms(seed, patients, images=1, effect=0)
        folds = Setting("lopo", "inner", "patient", "patient").make_folds(groups, 0)
        found = cross_validate(Svm(C=costs).bind(features, SERIAL), groups, folds, "patient", Selection(), 0)
        aucs.append(found.outcomes.rates(1)["auc"])
    assert 0.33 < np.mean(aucs) < 0.62
