"""Several test sets, sites, subgroups, and how many more patients it would take."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support import Study, cli, read_rows, save_image, texture, write_rows
from texbench.data.cohort import Groups
from texbench.features.blocks import Features, Reals
from texbench.metrics import Measure, Outcomes
from texbench.stats.controls import run_controls
from texbench.stats.intervals import spreads
from texbench.stats.subgroups import subgroups
from texbench.validation.settings import Setting
from texbench.workers import SERIAL


def with_two_test_sets(folder):
    study = Study(folder, patients=40)
    oslo, lyon, study.rows = study.rows[32:56], study.rows[56:], study.rows[:32]
    swapped = {"well": "sick", "sick": "well"}
    write_rows(folder / "oslo.csv", oslo)
    write_rows(folder / "other.csv", [row | {"label": swapped[row["label"]]} for row in lyon])
    study.dataset["test"] = [{"manifest": "oslo.csv"}, {"name": "lyon", "manifest": "other.csv"}]
    return study


def test_each_test_set_has_its_own_rows_and_a_collapse_is_found(tmp_path):
    study = with_two_test_sets(tmp_path)
    result = study.run(operators=["lbp", "rank"], classifier="ridge", statistics={})
    assert [setting.test_set for setting in result.main_settings] == ["oslo", "lyon", None]
    assert {collapse.estimate.setting.test_set for collapse in result.collapses} == {"lyon"}
    cli("run", study.file, "--out", "out")
    for name in ("results", "predictions", "patients", "roc", "confusion", "comparisons", "controls", "calibration"):
        assert {row["test_set"] for row in read_rows(f"out/{name}.csv")} == {"", "oslo", "lyon"}
    assert {row["set"] for row in read_rows("out/counts.csv")} == {"train", "oslo", "lyon"}
    study.dataset["test"] = {"manifest": "oslo.csv"}
    assert study.run().find(test_set="test")[0].numbers == result.find(test_set="oslo")[0].numbers


def test_a_test_set_without_the_positive_class_or_a_name_of_its_own_is_refused(tmp_path):
    study = with_two_test_sets(tmp_path)
    study.dataset["test"][1]["where"] = {"label": "well"}
    assert "the test set lyon has no image of the positive class 'sick'" in study.refusal()
    study.dataset["test"][1]["name"] = "Oslo"
    assert "`name` of its own" in study.refusal()


@pytest.mark.parametrize(("operator", "classifier"), [("lbp", "knn"), ("lbp", "svm"), ("fusion", "ridge")])
def test_a_patient_seen_at_the_held_out_site_never_trains(study, operator, classifier):
    # Patient 0 is seen at the sites A and B.
    study.add_column("site", lambda index: "B" if index == 1 else "ABCD"[index // 8])
    study.save(operators=operator, classifier=classifier, protocols={"type": "leave_out", "column": "Site"})

    def scores_at(site):
        result = study.run()
        at_site = np.array(result.cohort.column("site")) == site
        return result.estimates[0].outcomes.scores[at_site, 1], result.estimates[0]

    (at_b, estimate), (at_c, _) = scores_at("B"), scores_at("C")
    assert estimate.key["by"] == "Site" and [(own.value, own.images) for own in estimate.subgroups][:2] == [
        ("A", 7),
        ("B", 9),
    ]
    study.rows[0]["label"] = "sick"
    assert scores_at("B")[0] == pytest.approx(at_b, abs=2e-6) and scores_at("C")[0] != pytest.approx(at_c, abs=2e-6)


@pytest.mark.parametrize(
    ("site", "cause"),
    [
        (lambda index: "A", "none can be left out"),
        (lambda index: "AB"[index // 2 % 2], "no image of class"),
        (lambda index: "A" * (index % 2), "lacks"),
    ],
)
def test_sites_that_cannot_be_left_out_are_refused(study, site, cause):
    assert cause in study.add_column("site", site).refusal(protocols={"type": "leave_out", "column": "site"})


def test_an_unknown_column_is_refused(study):
    assert "Did you mean 'patient'" in study.refusal(protocols={"type": "leave_out", "column": "patint"})
    study.dataset["subgroups"] = "site"
    assert "`subgroups` names the column 'site'" in study.refusal(protocols="lopo")


def test_subgroups_have_their_own_rates_and_numbers_are_cut_into_thirds(tmp_path):
    study = Study(tmp_path, patients=36).add_column("age", lambda index: 20 + index // 2)
    study.add_column("ward", lambda index: "x" if index // 2 in (1, 3) else "y").dataset["subgroups"] = ["age", "ward"]
    outcome = cli("run", study.save(classifier="ridge", statistics={"controls": False}), "--out", "out")
    rows = {row["value"]: row for row in read_rows("out/subgroups.csv")}
    assert list(rows) == ["20 to 31", "32 to 43", "44 to 55", "x", "y"]
    young = [row for row in read_rows("out/predictions.csv") if int(row["patient"][1:]) < 12]
    expected = roc_auc_score([row["label"] == "sick" for row in young], [float(row["score"]) for row in young])
    assert float(rows["20 to 31"]["auc_low"]) < float(rows["20 to 31"]["auc"]) == pytest.approx(expected, abs=1e-6)
    assert rows["x"]["sensitivity"] and not rows["x"]["auc"] and "'x' has only the class 'sick'" in outcome.stderr


def noisy_outcomes(seed, signal):
    random, patients = np.random.default_rng(seed), np.arange(len(signal)) // 2
    labels = patients % 2
    scores = (
        signal * (labels - 0.5) + random.normal(size=len(signal) // 2)[patients] + 0.5 * random.normal(size=len(signal))
    )
    return Outcomes(labels, (scores > 0).astype(int), np.c_[-scores, scores], patients)


def test_a_gap_between_subgroups_is_flagged_and_chance_seldom_is():
    names = np.array(["a", "b", "c"]).repeat(100)

    def flagged(seed, signals):
        found = subgroups(noisy_outcomes(seed, np.repeat(signals, 100)), 1, "site", names, "abc", True)
        return [own.value for own in found if any(gap.flagged and gap.value < 0 for gap in own.gaps)]

    assert flagged(0, [3, 0, 3]) == ["b"]
    assert sum(bool(flagged(seed, [1.5] * 3)) for seed in range(40)) <= 3


def test_the_patients_needed_give_an_interval_of_five_points():
    spread = spreads(noisy_outcomes(0, np.full(200, 1.5)), 1)[Measure("balanced_accuracy")]
    needed = round(100 * spread.growth_for(0.05))
    low, high = spreads(noisy_outcomes(1, np.full(2 * needed, 1.5)), 1)[Measure("balanced_accuracy")].interval()
    assert needed > 150 and (high - low) / 2 == pytest.approx(0.05, abs=0.008)


def test_a_rare_class_costs_only_its_own_interval(tmp_path):
    study = Study(tmp_path, patients=24, classes="abc")
    study.rows = [row for index, row in enumerate(study.rows) if row["label"] != "c" or index < 12]
    cli(
        "run",
        study.save(classifier=["ridge", "knn", {"type": "svm", "C": 1}], statistics={"controls": False}),
        "--out",
        "out",
    )
    assert [bool(row["sensitivity_low"]) for row in read_rows("out/classes.csv")] == [True, True, False] * 3
    assert all(row["auc_low"] for row in read_rows("out/results.csv"))


def test_a_learning_curve_ends_at_the_estimate(study):
    cli("run", study.save(classifier="ridge", statistics={"learning_curve": True}), "--out", "out")
    points, [estimate] = read_rows("out/learning_curve.csv"), read_rows("out/results.csv")
    assert [int(point["patients"]) for point in points] == [6, 8, 10, 12, 16]
    assert points[-1]["auc"] == estimate["auc"] and float(points[0]["auc"]) < float(estimate["auc"])


def test_texture_is_tested_against_colour(study):
    for row in range(32):
        save_image(study.image(row), texture(row, 0.6 + 0.5 * (row // 2 % 2)))
    result = study.run(classifier="ridge", statistics={})
    [baseline] = [own for own in result.baselines if own.rate == "auc"]
    assert baseline.value == pytest.approx(result.estimates[0].rates["auc"] - result.controls[0].auc)
    assert 0 < baseline.low < baseline.value < baseline.high


def test_a_shortcut_that_is_sure_but_small_is_not_flagged():
    rows = np.arange(3000)
    groups = Groups(rows % 2, 2, rows, rows)
    values = 0.45 * groups.labels + np.random.default_rng(0).normal(size=3000)
    folds = Setting("kfold", "inner", "patient", "patient", 2).make_folds(groups, 0)
    [control] = run_controls(Features({"metadata": Reals(values[:, None])}), groups, folds, 0, SERIAL)
    assert control.p < 0.05 and control.auc < 0.6 and not control.flagged
