from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import texbench
from benchmarks import calibration
from tests.support import Study, load_image, save_image, simulated_histograms
from texbench.metrics import Measure, Outcomes
from texbench.stats.comparisons import holm
from texbench.stats.intervals import spreads
from texbench.stats.resampling import half, permuted_labels


def test_only_sound_estimates_get_an_interval_or_a_test(study):
    protocols = [{"type": kind, "mode": ["inner", "outer"]} for kind in ("lopo", "loocv")]
    sound, *optimistic = study.run(protocols=protocols, statistics={"permutations": 3}).estimates
    assert (
        all(low < sound.rates[rate] <= high for rate, (low, high) in sound.intervals.items())
        and len(sound.intervals) == 5
    )
    assert "patient_auc_low" in sound.numbers and sound.p_permutation
    assert all(each.optimistic and not each.bounds and each.p_permutation is None for each in optimistic)


def test_too_few_patients_are_said_instead_of_an_interval(tmp_path):
    [estimate] = Study(tmp_path, patients=10).run(statistics={}).estimates
    assert not estimate.intervals and "has 5, and each class needs 6" in estimate.no_interval


def test_statistics_none_computes_none(study):
    result = study.run(operators=["lbp", "elbp"])
    assert not (result.controls or result.comparisons or result.estimates[0].bounds)


def test_copies_of_a_patients_images_do_not_narrow_an_interval():
    random = np.random.default_rng(0)
    labels = np.arange(40) % 2
    scores = labels + random.normal(size=40)
    once = Outcomes(labels, (scores > 0.5).astype(int), np.c_[-scores, scores], np.arange(40))
    first, second = (
        spreads(each, 1, [])[Measure("accuracy")].interval() for each in (once, once.take(np.arange(40).repeat(9)))
    )
    assert first == pytest.approx(second)
    wilson = stats.binomtest(int((once.predicted == labels).sum()), 40).proportion_ci(method="wilson")
    assert first == pytest.approx(wilson, abs=0.03)


def test_the_variance_of_an_auc_agrees_with_delongs():
    # The WFNS grades of Turck et al.'s aSAH data, and pROC's variance for them.
    grades = np.r_[np.arange(5).repeat([37, 20, 3, 8, 4]), np.arange(5).repeat([2, 12, 1, 8, 18])] * 1.0
    labels = (np.arange(113) >= 72).astype(int)
    spread = spreads(Outcomes(labels, labels, np.c_[-grades, grades], np.arange(113)), 1, [])[Measure("auc")]
    assert spread.fixed_variance == pytest.approx(0.00146991470882363, rel=0.1)


@pytest.mark.parametrize(
    "cell", [calibration.Cell(calibration.LOPO, 30, "medium"), calibration.Cell(calibration.DISTINCT, 6, "medium")]
)
def test_intervals_cover_the_truth_of_simulated_cohorts(cell, monkeypatch):
    monkeypatch.setattr(calibration, "FRESH_PATIENTS", 300)
    trials = [calibration.run_trial(cell, [7, cohort]) for cohort in range(25)]
    coverage, width = calibration.coverage_and_width(trials, Measure("balanced_accuracy"))
    assert coverage >= 0.9 and width < 1.75


def test_halves_share_no_patient_and_split_each_class():
    _, groups = simulated_histograms(0, patients=21, classes=3)
    first, second = (groups.take(half(groups, 0, 0, side)) for side in (0, 1))
    assert len(first) + len(second) == 63 and not set(first.patients) & set(second.patients)
    assert np.abs(np.bincount(first.labels) - np.bincount(second.labels)).max() == 3


def test_a_permutation_moves_whole_patients_and_stays_within_mixed_ones():
    _, groups = simulated_histograms(0, patients=12, images=4)
    groups = replace(groups, labels=np.r_[0, 0, 1, 1, groups.labels[4:]], frames=np.arange(48) // 2)
    drawn = np.array([*permuted_labels(groups, 0, range(30))]).reshape(30, 12, 4)
    assert {tuple(each) for each in drawn[:, 0].tolist()} == {(0, 0, 1, 1), (1, 1, 0, 0)}
    assert not np.ptp(drawn[:, 1:], axis=2).any() and np.ptp(drawn[:, 1:], axis=0).all()
    assert (drawn.sum(axis=(1, 2)) == groups.labels.sum()).all()


def simulated(effect, **config):
    dataset = {
        "simulate": {"type": "celiac", "patients": 60, "effect": effect},
        "positive": "celiac",
        "columns": {"split": "none"},
    }
    return texbench.run({"dataset": dataset, "operators": "lbp", "classifier": "knn", **config})


def test_with_no_class_signal_only_leakage_scores_well():
    lopo, loocv = simulated(
        0, protocols=["lopo", {"type": "loocv", "inner_by": "image"}], statistics={"permutations": 19}
    ).estimates
    assert lopo.p_permutation > 0.05 and lopo.intervals["balanced_accuracy"][0] < 0.5
    assert loocv.rates["balanced_accuracy"] > lopo.rates["balanced_accuracy"] + 0.15


def test_a_real_signal_beats_every_permutation():
    assert simulated(2, statistics={"permutations": 19, "intervals": False}).estimates[0].p_permutation == 0.05


def test_paired_differences_tell_a_better_method_from_its_own_twin():
    operators = ["lbp", {"type": "lbp", "name": "twin"}, {"type": "brief", "bits": 1, "threshold": 1000}]
    twin, better, _ = (each.difference for each in simulated(2, operators=operators).comparisons if each.rate == "auc")
    assert (twin.value, twin.p_holm) == (0, 1) and twin.low < 0 < twin.high
    assert better.low > 0 and better.p < better.p_holm < 0.05


def test_holms_correction():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def flagged(study):
    return [each.name for each in study.run(statistics={"intervals": False}).controls if each.flagged]


def test_a_format_that_follows_the_class_is_flagged(study):
    assert flagged(study) == []
    for index, row in enumerate(study.rows):
        if row["label"] == "sick":
            pixels, row["path"] = load_image(study.image(index)), f"{index}.bmp"
            save_image(study.image(index), pixels)
    assert flagged(study) == ["metadata"]


def test_a_background_that_follows_the_class_is_flagged(study):
    outside, random = np.hypot(*np.ogrid[-32:32, -32:32])[..., None] > 26, np.random.default_rng(0)
    for index, row in enumerate(study.rows):
        surround = random.integers(0, 2 if row["label"] == "sick" else 6, (64, 64, 1), np.uint8)
        save_image(study.image(index), np.where(outside, surround, np.tile(load_image(study.image(index)), (2, 2, 1))))
    assert flagged(study) == ["background"]


def test_shortcuts_that_only_follow_the_patient_are_seldom_flagged():
    assert sum(calibration.is_flagged([7, 2 * cohort]) for cohort in range(20)) <= 3
