"""Probabilities, the operating point, and one answer for each patient."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score

from benchmarks import decisions
from tests.support import Study, cli, read_rows, simulated_histograms
from texbench.classifiers import Ridge, Svm
from texbench.validation.calibration import fit_softmax, softmax
from texbench.validation.decision import Deciding, Decision
from texbench.validation.method import Method
from texbench.validation.selection import Selection
from texbench.validation.settings import Setting
from texbench.workers import SERIAL


def test_probabilities_are_a_logistic_regression_on_each_folds_training_rows():
    random = np.random.default_rng(0)
    labels, trains = random.integers(0, 2, 200), random.random((3, 200)) < 0.8
    margins = 7 * (labels + random.normal(size=(3, 200)))
    scores = np.stack([-margins, margins], axis=2)
    slopes, intercepts = fit_softmax(scores, trains, labels, patients=10**9)
    for fold, rows in enumerate(trains):
        theirs = LogisticRegression(C=np.inf, tol=1e-10).fit(margins[fold, rows, None], labels[rows])
        ours = softmax(slopes[fold] * scores[fold] + intercepts[fold])
        np.testing.assert_allclose(ours, theirs.predict_proba(margins[fold, :, None]), atol=1e-4)


@pytest.mark.parametrize("classifier", [Ridge(), Svm()], ids=["ridge", "svm"])
@pytest.mark.parametrize("decision", [Decision(sensitivity=0.8), Decision(specificity=0.8)], ids=["sens", "spec"])
def test_held_out_labels_move_no_threshold_and_no_probability(classifier, decision):
    features, groups = simulated_histograms(0, patients=16, effect=0.7)
    folds = Setting("lopo", "inner", "patient", "patient").make_folds(groups, 0)
    method = Method(classifier.bind(features, SERIAL), Selection(), groups, deciding=Deciding(True, decision, 1))
    rows = folds.held_out[3]
    flipped = replace(groups, labels=np.where(folds.held_out_by == 3, 1 - groups.labels, groups.labels))
    true, other = (replace(method, train=train).cross_validate(folds, "patient") for train in (groups, flipped))
    for rule in ("image_rule", "case_rule"):
        first, second = ([getattr(model, rule).threshold for model in found.models] for found in (true, other))
        assert first[3] == pytest.approx(second[3], abs=1e-6) and first != pytest.approx(second, abs=1e-3)
    np.testing.assert_allclose(true.outcomes.probabilities[rows], other.outcomes.probabilities[rows], atol=2e-6)


def test_a_target_and_the_probabilities_hold_on_new_simulated_patients():
    found = decisions.on_new_patients("fusion", 40, "medium", Decision(sensitivity=0.9), cohorts=12, fresh=300)
    assert abs(found["rate"] - 0.9) < 0.05 and abs(found["patient rate"] - 0.9) < 0.05 and found["error"] < 0.1


def test_a_run_reports_the_operating_point_predictive_values_and_patients(study):
    study.save(classifier="ridge", statistics={}, decision={"specificity": 0.9, "prevalence": 0.05})
    cli("run", study.file, "--out", "out")
    [row], images, patients = (read_rows(f"out/{name}.csv") for name in ("results", "predictions", "patients"))
    sensitivity, specificity = float(row["sensitivity"]), float(row["specificity"])
    assert specificity > 0.85
    assert float(row["ppv"]) == pytest.approx(sensitivity / (sensitivity + 19 * (1 - specificity)), abs=1e-5)
    for name in ("ppv", "npv", "average_precision", "brier"):
        assert float(row[f"{name}_low"]) < float(row[name]) <= float(row[f"{name}_high"])
    brier = np.mean([(float(image["probability"]) - (image["label"] == "sick")) ** 2 for image in images])
    assert float(row["brier"]) == pytest.approx(brier, abs=1e-6)
    assert sum(int(point["images"]) for point in read_rows("out/calibration.csv")) == 32
    assert len(patients) == 16 and np.mean([one["predicted"] == one["label"] for one in patients]) == float(
        row["patient_accuracy"]
    )
    own = [float(image["score"]) for image in images if image["patient"] == patients[0]["patient"]]
    assert float(patients[0]["score"]) == pytest.approx(np.mean(own), abs=1e-6)


def test_without_a_prevalence_ppv_is_the_precision_and_knn_gives_no_probability(study):
    [estimate] = study.run().estimates
    assert estimate.numbers["ppv"] == pytest.approx(
        precision_score(estimate.outcomes.labels, estimate.outcomes.predicted)
    )
    assert "brier" not in estimate.numbers


def test_each_of_three_classes_has_a_probability_and_one_may_have_a_target(tmp_path):
    study = Study(tmp_path, 24, "abc")
    cli("run", study.save(classifier="ridge", decision={"sensitivity": 0.9}), "--out", "out")
    for row in read_rows("out/predictions.csv"):
        assert sum(float(row[f"probability_{name}"]) for name in "abc") == pytest.approx(1, abs=1e-5)
    assert float(read_rows("out/results.csv")[0]["sensitivity"]) >= 0.8


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"classifier": "ridge", "decision": {"sensitivity": 0.99}}, "cannot be reached"),
        ({"classifier": "ridge", "decision": {"sensitivity": 90}}, "less than 1"),
        ({"decision": {"sensitivity": 0.8, "specificity": 0.8}}, "Keep one"),
        ({"decision": {"sensitivity": 0.8}}, "too coarse"),
    ],
)
def test_an_impossible_decision_is_refused(study, config, cause):
    assert cause in study.refusal(**config)
