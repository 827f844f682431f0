from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import Study, cross_validate, reals, simulated_histograms
from texbench.classifiers import Knn, Svm
from texbench.validation.protocols import default_protocols
from texbench.validation.selection import Sfs
from texbench.validation.settings import Setting
from texbench.validation.splits import balanced_folds, draw_distinct_sets
from texbench.workers import SERIAL


def fold_outcome(learner, groups, folds, inner_by, fold, flipped):
    held_out = folds.held_out_by == fold
    labels = np.where(held_out & flipped, 1 - groups.labels, groups.labels)
    found = cross_validate(learner, replace(groups, labels=labels), replace(folds, labels=labels), inner_by, Sfs(), 0)
    return found.models[fold], found.outcomes.predicted[held_out].tolist(), found.outcomes.scores[held_out].tolist()


@pytest.mark.parametrize("classifier", [Knn(), Knn(votes="balanced"), Knn(votes="majority"), Svm(C=[1, 10])], ids=repr)
@pytest.mark.parametrize(
    "by, count, inner_by", [("patient", None, "patient"), ("patient", 3, "image"), ("image", 4, "patient")]
)
@pytest.mark.parametrize("table", [False, True])
def test_held_out_labels_inform_neither_selection_nor_predictions(classifier, by, count, inner_by, table):
    features, groups = simulated_histograms(0, patients=12, blocks=3, effect=0.5)
    learner = classifier.bind(reals(features[0].values * 1.0) if table else features, SERIAL)
    folds = Setting("any", "inner", by, inner_by, count).make_folds(groups, 0)
    for fold in range(3):
        true, flipped = (fold_outcome(learner, groups, folds, inner_by, fold, each) for each in (False, True))
        assert true == flipped


def test_held_out_labels_do_inform_outer_mode():
    features, groups = simulated_histograms(0, patients=12, blocks=3, effect=0.5)
    folds, learner = (
        Setting("kfold", "outer", "patient", None, 3).make_folds(groups, 0),
        Knn().bind(features, SERIAL),
    )
    assert fold_outcome(learner, groups, folds, None, 0, False) != fold_outcome(learner, groups, folds, None, 0, True)


def test_test_rows_inform_neither_constants_nor_the_model(study):
    before = study.with_split().run(operators=["eltp"], protocols=["distinct"])
    for row in study.rows[24:]:
        row["label"] = "well" if row["label"] == "sick" else "sick"
    del study.rows[-2:]
    after = study.run()
    assert after.config.operators[0].beta == before.config.operators[0].beta
    assert after.estimates[0].rounds[0].models == before.estimates[0].rounds[0].models


def test_cross_validation_uses_only_the_train_rows(study):
    result = study.with_split().run()
    assert [(each.setting.protocol, each.numbers["images"]) for each in result.estimates] == [
        ("lopo", 24),
        ("distinct", 8),
    ]


def test_defaults_are_nested_and_patient_wise(study):
    [estimate] = study.with_defaults().run().estimates
    assert (estimate.operator, estimate.classifier) == ("fusion", "ridge")
    assert estimate.setting == Setting("lopo", "inner", "patient", "patient") and not estimate.optimistic
    assert default_protocols(201, False)[0].settings() == [Setting("kfold", "inner", "patient", "patient", 10)]


def test_optimistic_settings_are_known(study):
    study.add_column("frame", lambda index: index // 2)
    result = study.run(protocols=[{"type": kind, "mode": ["inner", "outer"]} for kind in ("loocv", "lofo")])
    leak, overfit = "patient leakage", "selection overfit"
    assert [each.optimistic for each in result.estimates] == [(leak,), (leak, overfit), (), (overfit,)]


@pytest.mark.parametrize("selection", ["none", {"type": "sfs", "max_blocks": 2}])
def test_every_operator_works_with_both_classifiers_and_every_protocol(tmp_path, selection):
    study = Study(tmp_path, patients=8).with_split().add_column("frame", lambda index: index)
    operators = [
        "lbp",
        "elbp",
        "eltp",
        "clbp",
        "rank",
        "brief",
        "glcm",
        "gld",
        {"type": "union", "of": ["lbp", "glcm"]},
    ]
    protocols = [{"type": kind, "mode": ["inner", "outer"]} for kind in ("loocv", "lopo", "lofo")]
    protocols += [{"type": "kfold", "folds": 3, "repeats": 2}, "distinct"]
    classifiers = ["knn", {"type": "svm", "C": 1}]
    result = study.run(
        operators=operators, classifier=classifiers, protocols=protocols, selection=selection, channels="green"
    )
    assert len(result.estimates) == 9 * 2 * 8
    assert all(np.isfinite(list(each.rates.values())).all() for each in result.estimates)
    assert np.mean([each.rates["auc"] for each in result.estimates]) > 0.6


def test_repeats_draw_other_folds(study):
    [estimate] = study.run(protocols=[{"type": "kfold", "folds": 4, "repeats": 3}]).estimates
    assert len({each.fold_of_row.tobytes() for each in estimate.rounds}) == 3
    assert estimate.numbers["images"] == 32 and len(estimate.outcomes.labels) == 96


@given(st.integers(0, 1000), st.integers(2, 10))
def test_folds_keep_patients_whole_and_balance_the_classes(seed, count):
    random = np.random.default_rng(seed)
    patients = np.arange(40).repeat(random.integers(1, 5, 40))
    labels = (patients % 3 == 0).astype(int)
    folds = balanced_folds(patients, labels, count, [seed])
    assert len(set(zip(patients, folds, strict=True))) == 40 and len(set(folds)) == count
    assert all(np.ptp(np.bincount(folds[labels == label], minlength=count)) <= 4 for label in (0, 1))


@given(st.integers(0, 1000))
def test_drawn_sets_are_disjoint_balanced_and_even(seed):
    random = np.random.default_rng(seed)
    patients = np.arange(40).repeat(random.integers(1, 9, 40))
    labels = (patients % 3 == 0).astype(int)
    test, kept = draw_distinct_sets(patients, labels, 0.5, seed)
    assert not set(patients[test]) & set(patients[~test])
    for in_set in (test, ~test):
        assert np.ptp(np.bincount(labels[in_set & kept])) == 0
        for rows in (in_set & (labels == label) for label in (0, 1)):
            counts = np.bincount(patients[rows & kept], minlength=40)
            assert (counts[patients[rows & ~kept]] >= counts.max() - 1).all()
