"""Kernel ridge and fusion, the default."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import texbench
from benchmarks import noise
from tests.reference import ridge as reference
from tests.support import (
    ROOT,
    Study,
    arrays,
    cli,
    histograms,
    load_image,
    read_rows,
    reals,
    save_image,
    simulated_histograms,
    texture,
)
from tests.test_models import assert_equals_distinct
from texbench.arrays import numbered
from texbench.classifiers import Knn, Ridge, Svm, ridge_solvers
from texbench.data.cohort import Groups
from texbench.experiment.tasks import permuted, permuted_accuracies
from texbench.operators import Fusion, Lbp
from texbench.validation.binding import bind
from texbench.validation.method import Method
from texbench.validation.selection import Selection
from texbench.validation.settings import Setting, TestSetting
from texbench.workers import SERIAL

LOPO = Setting("lopo", "inner", "patient", "patient")
UNITS = st.sampled_from(["image", "frame", "patient"])


def fusion_of(features, groups, classifier=None):
    """Each block is a member."""
    source = Fusion(members=[Lbp(name=name) for name in features.names])
    named = histograms({f"{name}/own": counts for name, counts in arrays(features).items()})
    return Method(bind(source, classifier or Ridge(), named, SERIAL), Selection(), groups), named


@given(st.integers(0, 10_000), st.integers(2, 4), st.integers(1, 3), UNITS, st.sampled_from([None, 3]), UNITS)
@settings(max_examples=30)
def test_every_fold_equals_a_fit_from_scratch(seed, classes, members, by, count, inner_by):
    random = np.random.default_rng(seed)
    patients = numbered((random.random(20) ** 2 * 9).astype(int).tolist())
    labels = np.where(random.random(20) < 0.2, random.integers(0, classes, 20), patients % classes)
    groups = Groups(labels, classes, patients, numbered(zip(patients, random.integers(0, 2, 20), strict=True)))
    blocks = random.integers(0, 60, (members, 20, 6)) + 15 * np.eye(6, dtype=int)[labels]
    folds = Setting("any", "inner", by, inner_by, count).make_folds(groups, 0)
    assume(np.count_nonzero(folds.training_sizes, axis=1).min() > 1 and patients.max() > 4)
    found = fusion_of(histograms(dict(zip("abc", blocks, strict=False))), groups)[0].cross_validate(folds, inner_by)
    matrices = [reference.kernel([block], np.arange(20)) for block in blocks]
    for fold, (model, rows) in enumerate(zip(found.models, folds.held_out, strict=True)):
        scores, penalties, weights = reference.fused_fold(
            matrices, labels, classes, folds.training_rows(fold), rows, groups.units(inner_by), patients
        )
        assert [member.model.parameter for member in model.members] == penalties
        np.testing.assert_allclose([member.weight for member in model.members], weights, atol=1e-6)
        np.testing.assert_allclose(found.outcomes.scores[rows], scores, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("sparse", [False, True])
def test_new_rows_equal_a_fit_from_scratch_whose_constants_never_saw_them(classes, sparse):
    features, groups = simulated_histograms(0, classes=classes)
    train, test, blocks = np.arange(54), np.arange(54, 72), arrays(features)
    if sparse:
        features = histograms({name: csr_array(counts) for name, counts in blocks.items()})
    method = Method(Ridge().bind(features.take(train), SERIAL), Selection(), groups.take(train))
    matrices = [reference.kernel(blocks.values(), train)]
    scores, _, _ = reference.fused_fold(matrices, groups.labels, classes, train, test, groups.patients, groups.patients)
    np.testing.assert_allclose(method.predict(method.fit("patient"), features.take(test)).scores, scores, atol=1e-5)


@pytest.fixture(params=["exact", "low rank"])
def either_form(request, monkeypatch):
    if request.param == "low rank":
        monkeypatch.setattr(ridge_solvers, "MOST_EXACT_ROWS", 0)


def assert_blind_to_held_out_labels(classifier):
    features, groups = simulated_histograms(0, patients=14, blocks=3, effect=0.5)
    folds = LOPO.make_folds(groups, 0)
    true = fusion_of(features, groups, classifier)[0].cross_validate(folds, "patient")
    for fold in (0, 13):
        rows = folds.held_out[fold]
        flipped = replace(groups, labels=np.where(folds.held_out_by == fold, 1 - groups.labels, groups.labels))
        found = fusion_of(features, flipped, classifier)[0].cross_validate(folds, "patient")
        ours, theirs, other = (
            [member.weight for member in model.members]
            for model in (found.models[fold], true.models[fold], true.models[1])
        )
        assert ours == pytest.approx(theirs, abs=1e-8) != other
        np.testing.assert_allclose(found.outcomes.scores[rows], true.outcomes.scores[rows], atol=1.1e-6)


def test_held_out_labels_change_neither_a_folds_weights_nor_its_predictions(either_form):
    assert_blind_to_held_out_labels(Ridge())


@pytest.mark.parametrize("classifier", [Knn(), Svm(C=1)], ids=["knn", "svm"])
def test_nor_do_they_with_another_classifier(classifier):
    assert_blind_to_held_out_labels(classifier)


def test_at_full_rank_the_low_rank_form_is_the_exact_one(monkeypatch):
    features, groups = simulated_histograms(1, patients=5, images=9, classes=2)
    found = []
    for most in (100, 0):
        monkeypatch.setattr(ridge_solvers, "MOST_EXACT_ROWS", most)
        method = Method(Ridge(penalty=[0.3, 3]).bind(features, SERIAL), Selection(), groups)
        settings = (LOPO, Setting("lopo", "outer", "patient", None))
        found.append([setting.validate(method)[0].outcomes.scores for setting in settings])
        found[-1].append(method.predict(method.fit("patient"), features).scores)
    np.testing.assert_allclose(*found, atol=1e-3)


@pytest.mark.parametrize(
    "setting", [LOPO, TestSetting("distinct", "inner", "patient", "patient")], ids=["lopo", "test"]
)
def test_permutations_in_one_batch_equal_those_one_by_one(setting, either_form):
    features, groups = simulated_histograms(2, patients=18, blocks=2, classes=3)
    method, named = fusion_of(features, groups)
    method = replace(method, tests={"test": (groups, named)})
    alone = [setting.validate(permuted(method, index))[0].outcomes.balanced_accuracy for index in range(4)]
    assert permuted_accuracies(method, setting, range(4)) == alone and len(set(alone)) > 1


@pytest.mark.parametrize("sizes", [(15, 15), (8, 32)])
def test_noise_scores_at_chance(sizes):
    accuracy, auc = noise.ridge_on_noise(sizes, cohorts=8, labellings=30, seed=1)
    assert 0.47 < accuracy < 0.52 and 0.47 < auc < 0.52


def test_features_that_never_vary_give_no_score():
    _, groups = simulated_histograms(0)
    for features in (histograms({"a": np.ones((72, 5), int)}), reals(np.ones((72, 3)))):
        assert not LOPO.validate(Method(Ridge().bind(features, SERIAL), Selection(), groups))[0].outcomes.scores.any()


def test_the_default_is_a_fusion_by_ridge_whose_members_are_listed(study):
    cli("run", study.with_defaults().save(statistics={"permutations": 19}), "--out", "out")
    [result], members = read_rows("out/results.csv"), read_rows("out/members.csv")
    assert (result["operator"], result["classifier"], result["p_permutation"]) == ("fusion", "ridge", "0.050000")
    assert float(result["auc_low"]) > 0.5 and {"elbp", "histogram"} <= {row["member"] for row in members}
    assert sum(float(row["weight"]) for row in members) == pytest.approx(1, abs=1e-5)
    alone = study.run(operators="elbp", scales=[1, 2], statistics="none").estimates[0].rates["auc"]
    assert [float(row["auc"]) for row in members if row["member"] == "elbp"] == pytest.approx([alone], abs=1e-6)


@pytest.mark.parametrize(
    "change",
    [lambda pixels: pixels[..., 0], lambda pixels: pixels.astype(np.uint16) * 13, lambda pixels: pixels[:12, :12]],
    ids=["grey", "16-bit", "small"],
)
def test_the_default_takes_any_kind_of_image(study, change):
    for row in range(32):
        save_image(study.image(row), change(texture(row, 0.6 + 0.5 * (row // 2 % 2))))
    result = study.with_defaults().run()
    assert result.estimates[0].rates["auc"] > 0.9 and not result.warnings


def test_every_operator_works_with_ridge_under_every_protocol(tmp_path):
    study = Study(tmp_path, patients=10).with_split().add_column("frame", lambda index: index)
    study.add_column("split", lambda index: "test" if index >= 16 else "train")
    protocols = [{"type": kind, "mode": ["inner", "outer"]} for kind in ("loocv", "lopo", "lofo")]
    operators = ["lbp", "rank", "brief", "glcm", "gld", "histogram", "fusion", {"type": "union", "of": ["lbp", "glcm"]}]
    result = study.run(
        operators=operators,
        classifier="ridge",
        protocols=[*protocols, {"type": "kfold", "folds": 3, "repeats": 2}, "distinct"],
        channels="green",
    )
    assert len(result.estimates) == 64 and np.mean([estimate.rates["auc"] for estimate in result.estimates]) > 0.7


@pytest.mark.parametrize("classes", [("well", "sick"), ("a", "b", "c")])
def test_fit_then_predict_equals_the_distinct_protocol(tmp_path, classes):
    study = Study(tmp_path, 24, classes).with_split()
    nested = {"type": "fusion", "name": "all", "of": ["fusion", "rank"]}
    study.save(operators=["rank", nested], classifier=["ridge", "knn"])
    assert_equals_distinct(study)


def test_a_resolved_config_runs_again(study):
    first = study.with_defaults().run()
    assert texbench.run(first.config.model_dump(mode="json")).estimates[0].numbers == first.estimates[0].numbers


def test_ridge_refuses_forward_selection_and_names_knn(study):
    assert "classifier: knn" in study.refusal(classifier="ridge", selection="sfs")


def test_the_histogram_counts_each_pixel_once_in_each_block(study):
    cli("features", study.save(operators={"type": "histogram", "bins": 8}), "--out", "features.npz")
    found = np.load("features.npz")
    pixels = load_image(study.folder / found["path"][0])
    assert found["histogram/red"][0].tolist() == np.bincount(pixels[..., 0].ravel() // 32, minlength=8).tolist()
    assert found["histogram/value"][0].tolist() == np.bincount(pixels.max(axis=2).ravel() // 32, minlength=8).tolist()


def test_a_pin_of_the_earlier_default_points_to_the_upgrade_step():
    config = ROOT / "tests/stored/pinned1/default.yaml"
    assert "operators: [lbp]" in cli("verify", config, status=1).output
    cli("verify", config, "--set", "operators=[lbp]", "--set", "classifier=knn")
