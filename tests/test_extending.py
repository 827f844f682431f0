"""A new classifier or operator takes one class, and then works everywhere."""

from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import texbench
from tests.support import cli, load_image, read_rows, refusal, write_rows
from tests.test_models import assert_equals_distinct
from texbench.classifiers import CLASSIFIERS
from texbench.classifiers.classifier import Classifier
from texbench.operators import BUILT_IN


class Centroid(Classifier):
    type: Literal["centroid"] = "centroid"
    parameter = "power"
    grid = property(lambda _: (0.5, 1.0))

    def scores(self, training, labels, classes, new, parameter):
        own, other = (
            np.hstack([block.dense() for block in rows.blocks.values()]) ** parameter for rows in (training, new)
        )
        centres = [own[labels == label].sum(axis=0) / max((labels == label).sum(), 1) for label in range(classes)]
        distances = np.linalg.norm(other[:, None] - centres, axis=2)
        return distances.mean(axis=1, keepdims=True) - distances


class Contrast(texbench.Operator):
    def blocks(self):
        return dict.fromkeys(self.channels, 2)

    def measure(self, picture):
        for channel in self.channels:
            yield [np.diff(picture.plane(channel) / 255, axis=axis).std() for axis in (0, 1)]


def test_a_third_classifier_runs_through_every_protocol_the_report_fit_and_predict(study, monkeypatch):
    monkeypatch.setitem(CLASSIFIERS, "centroid", Centroid)
    protocols = [{"type": kind, "mode": ["inner", "outer"]} for kind in ("loocv", "lopo", "lofo", "kfold")]
    study.with_split().add_column("frame", lambda index: index)
    study.save(
        operators="lbp", classifier="centroid", protocols=[*protocols, "distinct"], statistics={"permutations": 2}
    )
    cli("run", study.file, "--out", "out")
    results = read_rows("out/results.csv")
    assert len(results) == 9 and all(float(row["auc"]) > 0.7 for row in results)
    assert results[2]["auc_low"] and results[2]["p_permutation"] and read_rows("out/selections.csv")[0]["power"]
    assert "the classifier centroid" in Path("out/report.html").read_text()
    study.save(selection="sfs", statistics="none")
    assert_equals_distinct(study)


def with_table(study):
    rows = [
        {"path": row["path"], "sd": load_image(study.image(index)).std(), "noise": index * 0.37 % 1}
        for index, row in enumerate(study.rows)
    ]
    write_rows(study.folder / "table.csv", rows)
    return {"type": "table", "file": "table.csv"}


def test_real_numbers_and_tables_join_a_union(study, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "contrast", Contrast)
    operators = ["lbp", "contrast", with_table(study), {"type": "union", "of": ["lbp", "contrast", "table"]}]
    result = study.with_split().run(operators=operators, classifier=["knn", {"type": "svm", "C": 1}])
    assert all(estimate.rates["auc"] > 0.7 for estimate in result.find(protocol="lopo"))
    assert result.find(operator="union")[0].blocks[-2:] == ["contrast/blue", "table/table"]
    cli("features", study.file, "--out", "features.csv")
    assert {"contrast/red/1", "table/sd", "union/table/sd"} <= set(read_rows("features.csv")[0])
    study.save(operators={"type": "union", "of": "all", "members": operators[:3]})
    assert_equals_distinct(study, "--table", study.folder / "table.csv")


def test_an_operator_that_measures_nan_is_refused(study, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "contrast", Contrast)
    monkeypatch.setattr(Contrast, "measure", lambda *_: [np.full(6, np.nan)])
    assert "finite numbers" in refusal("run", study.save(operators="contrast"))


def test_check_and_run_agree(study):
    study.save(operators=["lbp", with_table(study)], classifier={"type": "svm", "kernel": "intersection"})
    assert refusal("check", study.file) == refusal("run", study.file)


def test_a_papers_tables_appear_only_on_request(study):
    study.with_split().save(operators=["lbp", "brief"], classifier="knn")
    assert "Table " not in cli("run", study.file, "--out", "out").stdout and not Path("out/table3.csv").exists()
    output = cli("run", study.save(papers=["celiac", "glaucoma"]), "--out", "out").stdout
    assert "Table 3." in output and "Table I." in output and "83.33" in output and Path("out/table3.csv").exists()


@pytest.mark.filterwarnings("ignore")
def test_the_classifier_passes_scikit_learns_checks():
    checks = check_estimator(texbench.SfsKnn(block_size=1), on_fail=None)
    assert [(check["check_name"], check["exception"]) for check in checks if check["status"] == "failed"] == []
    assert sum(check["status"] == "passed" for check in checks) > 40
