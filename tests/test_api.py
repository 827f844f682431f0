import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import texbench
from tests.support import ROOT, cli, csv_files, load_image, outcome_of, refusal, texture
from texbench import KernelRidgeClassifier, SfsKnn, TextureClassifier, TextureFeatures, UserError


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def test_a_path_a_dict_and_the_command_line_agree(study, capsys):
    from_dict = texbench.run({**study.config, "dataset": {"manifest": study.manifest, "positive": "sick"}})
    assert not Path("results").exists()
    assert outcome_of(texbench.run(str(study.file), out="api")) == outcome_of(from_dict)
    assert capsys.readouterr() == ("", "")
    cli("run", study.file, "--out", "command")
    assert csv_files("api") == csv_files("command")
    with pytest.raises(UserError, match="Did you mean 'dataset'"):
        texbench.run({"datset": {}})


def test_the_pipeline_equals_nested_lopo(study):
    result = study.run(operators="elbp")
    samples = result.cohort.rows
    files, labels, patients = ([getattr(each, name) for each in samples] for name in ("path", "label", "patient"))
    pipeline = clone(make_pipeline(TextureFeatures({"type": "elbp", "scales": [1, 2]}), SfsKnn(block_size=58)))
    with sklearn.config_context(enable_metadata_routing=True):
        shares = cross_val_predict(
            pipeline,
            [study.folder / file for file in files],
            labels,
            params={"groups": patients},
            cv=LeaveOneGroupOut(),
            method="predict_proba",
        )
    np.testing.assert_allclose(shares[:, 0], result.estimates[0].outcomes.scores[:, 1], atol=2e-6)


def test_arrays_work_with_groups_and_with_other_estimators(study):
    images = np.array([load_image(study.image(row)) for row in range(32)])
    labels, patients = (np.array([row[name] for row in study.rows]) for name in ("label", "patient"))
    ours = make_pipeline(TextureFeatures("eltp"), SfsKnn(116, k=(1, 5)))
    scores = cross_val_score(
        ours, images, labels, groups=patients, cv=LeaveOneGroupOut(), params={"sfsknn__groups": patients}
    )
    assert len(scores) == 16 and scores.mean() > 0.6
    theirs = make_pipeline(TextureFeatures(normalize=True), LogisticRegression(C=1e4)).fit(images, labels)
    assert pickle.loads(pickle.dumps(theirs)).score(images, labels) > 0.9
    assert theirs[0].get_feature_names_out()[58] == "red.s2/0"


def test_the_default_classifier_equals_nested_lopo(study):
    outcomes = (result := study.with_defaults().run()).estimates[0].outcomes
    files = [study.folder / row.path for row in result.cohort.rows]
    options = {"groups": outcomes.patients, "params": {"groups": outcomes.patients}, "cv": LeaveOneGroupOut()}
    chances = cross_val_predict(TextureClassifier(), files, outcomes.labels, method="predict_proba", **options)
    # A run fits the kernel's label-free constants once, on all the rows.
    np.testing.assert_allclose(chances, outcomes.probabilities, atol=0.05)


def test_the_default_classifier_equals_a_run_on_its_test_set(study):
    result = study.with_defaults().with_split().run(protocols="distinct")
    cohort, outcomes = result.cohort, result.estimates[0].outcomes
    files = np.array([study.folder / row.path for row in cohort.rows])
    fitted = TextureClassifier().fit(files[cohort.train], cohort.training.labels, cohort.training.patients)
    np.testing.assert_allclose(fitted.decision_function(files[cohort.test]), outcomes.scores[:, 1], atol=2e-6)
    np.testing.assert_allclose(fitted.predict_proba(files[cohort.test]), outcomes.probabilities, atol=2e-6)


@pytest.mark.parametrize("options", [{"patches": {"size": 16}}, {"operator": "lbp", "classifier": "knn", "resize": 40}])
def test_the_classifier_takes_arrays_and_survives_pickling(study, options):
    images = np.array([load_image(study.image(row)) for row in range(32)])
    labels, patients = ([row[name] for row in study.rows] for name in ("label", "patient"))
    fitted = pickle.loads(pickle.dumps(clone(TextureClassifier(**options)).fit(images[8:], labels[8:], patients[8:])))
    assert (
        fitted.predict(images[:8]).tolist() == fitted.classes_[1 * (fitted.decision_function(images[:8]) > 0)].tolist()
    )
    assert fitted.score(images[:8], labels[:8]) > 0.5


def test_a_fusion_gives_its_members_blocks_side_by_side():
    images = [texture(seed) for seed in range(3)]
    fusion = TextureFeatures("fusion").fit(images)
    own = [name.startswith("histogram/") for name in fusion.get_feature_names_out()]
    np.testing.assert_array_equal(fusion.transform(images)[:, own], TextureFeatures("histogram").fit_transform(images))


def test_ridge_on_a_matrix_passes_scikit_learns_checks():
    check_estimator(KernelRidgeClassifier(), on_skip=None)


def test_misuse_is_named():
    with pytest.raises(UserError, match=r"X\[0\]: the array is float64"):
        TextureFeatures().fit([np.zeros((30, 30))])
    with pytest.raises(UserError, match="raw counts"):
        SfsKnn(2).fit(np.full((4, 2), 0.5), [0, 1, 0, 1])
    with pytest.raises(UserError, match="block_size"):
        SfsKnn(58).fit(np.ones((4, 60), int), [0, 1, 0, 1])


def test_the_documented_python_examples_run(study):
    study.file.rename(study.folder / "my_images.yaml")
    script = "\n".join(code_blocks("python.md", "python")[:2])
    done = subprocess.run([sys.executable, "-c", script], cwd=study.folder, capture_output=True, text=True)
    assert done.returncode == 0 and "lbp" in done.stdout, done.stderr


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a module with the documented entry point, as pip would."""

    def installed(source):
        [entry_point] = code_blocks("python.md", "toml")[0].replace('"', "").splitlines()[1:]
        (record := tmp_path / "site" / "my_texture-1.dist-info").mkdir(parents=True)
        (record / "METADATA").write_text("Metadata-Version: 2.1\nName: my-texture\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[texbench.operators]\n{entry_point}\n")
        (tmp_path / "site" / "my_texture.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path / "site")
        return source

    yield installed
    sys.modules.pop("my_texture", None)


def test_the_documented_plug_in_runs_fits_and_predicts(study, install):
    install(code_blocks("python.md", "python")[2])
    result = study.run(operators=["lbp", {"type": "edges", "bins": 24}])
    assert result.find(operator="edges")[0].rates["auc"] > 0.7
    cli("fit", study.file, "--operator", "edges", "--out", "my.model")
    assert "32 predictions" in cli("predict", "my.model", study.manifest, "--out", "new.csv").stdout


def test_a_plug_in_that_miscounts_is_refused(study, install):
    install(code_blocks("python.md", "python")[2].replace("minlength=self.bins", "minlength=self.bins + 1"))
    assert "non-negative integers" in refusal("run", study.save(operators="edges"))


def test_a_broken_plug_in_harms_only_its_own_users(study, install):
    install("raise RuntimeError('broken')")
    assert study.run().estimates
    assert "failed to load" in study.refusal(operators="edges")


def test_an_operator_from_a_notebook_runs_and_is_never_confused_with_its_earlier_self(study):
    aucs = []
    for source in (code := code_blocks("python.md", "python")[2], code.replace("steps.ravel()", "steps.ravel() // 99")):
        notebook = {"__name__": "a_notebook_with_no_file"}
        exec(source, notebook)
        config = {"dataset": {"manifest": study.manifest, "positive": "sick"}, "statistics": "none"}
        [estimate] = texbench.run({**config, "operators": [notebook["Edges"](bins=24)]}).estimates
        aucs.append(estimate.rates["auc"])
    assert estimate.operator == "edges" and aucs[0] > aucs[1]
