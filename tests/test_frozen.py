"""What a fitted model says of new patients, through `predict` and `evaluate`, against what `run` says."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support import ROOT, Study, cli, load_image, read_rows, refusal, save_dicom, save_image, texture, write_rows
from texbench.experiment.runtime import Runtime
from texbench.models.evaluate import evaluate_model
from texbench.models.file import load_model
from texbench.models.frozen_config import frozen_config
from texbench.report.methods_text import methods_draft

OUTSIDE = "outside.csv"


def with_outside_set(study, patients=12):
    """Moves the last patients to a manifest of their own, which the config names as its test set."""
    study.add_column("site", lambda index: "ab"[index // 4 % 2])
    study.rows, outside = study.rows[: -2 * patients], study.rows[-2 * patients :]
    write_rows(OUTSIDE, [{**row, "path": study.folder / row["path"]} for row in outside])
    study.dataset["test"] = {"manifest": str(Path(OUTSIDE).absolute())}
    return study


@pytest.fixture
def fitted(tmp_path):
    study = with_outside_set(Study(tmp_path / "study", 28))
    cli("fit", study.save(classifier="ridge"), "--out", "my.model")
    return study


def evaluate(*options, model="my.model"):
    return cli("evaluate", model, OUTSIDE, "--out", "frozen", *options)


def evaluated(*settings, table=None):
    """The result alone, which spares drawing its figures."""
    model = load_model(Path("my.model"))
    config = frozen_config(model.record, Path(OUTSIDE), None, table, settings)
    return evaluate_model(model, "my.model", config, Runtime.of(1, None, None))


def refused(*options):
    return refusal("evaluate", "my.model", OUTSIDE, "--out", "frozen", *options)


def of_test_set(file):
    return [row for row in read_rows(file) if row["test_set"]]


def change_outside(change):
    write_rows(OUTSIDE, [change(row) for row in read_rows(OUTSIDE)])


@pytest.mark.parametrize(
    ("classes", "config"),
    [
        (
            ("well", "sick"),
            {"operators": "fusion", "classifier": "ridge", "decision": {"sensitivity": 0.8, "prevalence": 0.1}},
        ),
        (("a", "b", "c"), {}),
    ],
)
def test_evaluate_and_predict_equal_a_run_with_that_test_set(tmp_path, classes, config):
    study = with_outside_set(Study(tmp_path / "study", 28, classes))
    study.dataset["subgroups"] = "site"
    cli("run", study.save(**config, statistics={}, protocols="distinct"), "--out", "run")
    cli("fit", study.file, "--out", "my.model")
    evaluate("--set", "dataset.subgroups=site")
    for table in ("results", "predictions", "patients", "subgroups", "selections", "roc"):
        assert read_rows(f"frozen/{table}.csv") == of_test_set(f"run/{table}.csv") != []
    assert read_rows("frozen/predictions.csv")[0]["unfamiliar"] in ("true", "false")
    assert [row["control"] for row in read_rows("frozen/controls.csv")] == ["colour", "metadata"]
    for by, table, key in (("image", "predictions", "path"), ("patient", "patients", "patient")):
        cli("predict", "my.model", OUTSIDE, "--by", by, "--out", "new.csv")
        expected = {row[key]: row for row in of_test_set(f"run/{table}.csv")}
        assert len(read_rows("new.csv")) == len(expected)
        for row in read_rows("new.csv"):
            assert row.items() <= {"unfamiliar": row["unfamiliar"], **expected[row[key]]}.items()


def test_a_collapse_is_measured_from_the_runs_own_estimate(fitted):
    internal = json.loads(np.load("my.model")["record"].item())["internal"]
    assert internal["auc"] == pytest.approx(fitted.run().find(protocol="lopo")[0].rates["auc"])
    assert not evaluated().collapses
    swapped = evaluated("dataset.labels={well: sick, sick: well}")
    assert {collapse.rate: collapse.internal for collapse in swapped.collapses} == internal


def test_evaluate_names_what_it_cannot_score(fitted):
    assert "the model is frozen" in refused("--set", "dataset.resize=20")
    assert "fit new models" in refused("--set", "statistics.permutations=9")
    assert "no image of the positive class 'sick'" in refused("--set", "dataset.where.label=well")
    change_outside(lambda row: {"File": row["path"], "Result": row["label"][0]})
    assert "dataset.columns.label=NAME" in refused()
    options = ["--set", "dataset.columns.label=Result"]
    assert "--set dataset.independent=true" in refused(*options)
    options += ["--set", "dataset.independent=true"]
    assert "no class 's'" in refused(*options)
    result = evaluated(*options[1::2], "dataset.labels={well: w, sick: s}")
    assert result.estimates[0].patients == 24


def test_patients_that_trained_the_model_are_left_out(fitted):
    assert "leaves no new patient" in refusal("evaluate", "my.model", fitted.manifest, "--out", "frozen")
    save_image(Path("later.png"), texture(99))
    known = [{**fitted.rows[0], "path": path} for path in (fitted.image(0), "later.png")]
    write_rows(OUTSIDE, [*read_rows(OUTSIDE), *known])
    result = evaluated()
    assert "the 2 images of those patients are left out" in result.warnings[0]
    assert "left out: 2 as their patients trained the model." in methods_draft(result)["Exclusions and copies"]
    assert result.estimates[0].numbers["images"] == 24


def test_a_set_may_lack_one_of_several_classes(tmp_path):
    cli("fit", with_outside_set(Study(tmp_path / "study", 24, ("a", "b", "c"))).save(), "--out", "my.model")
    result = evaluated("dataset.where.label=[b, c]")
    assert set(result.estimates[0].outcomes.labels) == {1, 2}
    assert 0 <= result.controls[0].auc <= 1


def test_a_model_of_a_table_is_evaluated_and_marks_wild_values(tmp_path):
    study = Study(tmp_path / "study", 28)
    rows = [{"path": study.image(row), "sd": load_image(study.image(row)).std(), "x": row % 3} for row in range(56)]
    write_rows(table := tmp_path / "table.csv", [*rows[:-1], {**rows[-1], "x": 50}])
    cli("fit", with_outside_set(study).save(operators={"type": "table", "file": str(table)}), "--out", "my.model")
    assert "--table" in refused()
    result = evaluated(table=table)
    marked = [result.cohort.rows[index].path for index in np.flatnonzero(result.unfamiliar["test"])]
    assert str(rows[-1]["path"]) in marked and len(marked) <= 3


def test_a_model_of_format_1_is_evaluated_without_the_column_unfamiliar():
    folder = ROOT / "tests/stored/format1"
    stored = read_rows(folder / "svm.csv")
    files = sorted((folder / "images").iterdir())
    classes = json.loads(np.load(folder / "svm.model")["record"].item())["classes"]
    write_rows(
        OUTSIDE, [{"path": file, "label": classes[index % 2], "patient": index} for index, file in enumerate(files)]
    )
    assert "is of format 1" in evaluate(model=folder / "svm.model").stderr
    found = {Path(row["path"]).name: row["predicted"] for row in read_rows("frozen/predictions.csv")}
    assert found == {Path(row["path"]).name: row["predicted"] for row in stored}
    cli("predict", folder / "svm.model", OUTSIDE, "--out", "new.csv")
    assert "unfamiliar" not in read_rows("new.csv")[0]


def test_cases_count_each_image_once_and_need_ids(fitted):
    rows = [{**row, "case": "LR"[index % 2]} for index, row in enumerate(read_rows(OUTSIDE)[:2])]
    write_rows("eyes.csv", [*rows, rows[0]])
    cli("predict", "my.model", "eyes.csv", "--by", "patient", "--out", "new.csv")
    assert [(row["case"], row["images"]) for row in read_rows("new.csv")] == [("L", "1"), ("R", "1")]
    options = ["--by", "patient", "--out", "new.csv"]
    assert "in several inputs" in refusal("predict", "my.model", "eyes.csv", OUTSIDE, *options)
    assert "no patient id" in refusal("predict", "my.model", fitted.folder / "images", *options)


def test_dicom_in_a_folder_gives_its_patients(study):
    cli("fit", study.save(channels="gray"), "--out", "my.model")
    Path("scans").mkdir()
    for index, patient in enumerate("AAB"):
        save_dicom(f"scans/{index}.dcm", texture(index)[..., 0].copy(), PatientID=patient)
    cli("predict", "my.model", "scans", "--by", "patient", "--out", "new.csv")
    assert [(row["patient"], row["images"]) for row in read_rows("new.csv")] == [("A", "2"), ("B", "1")]


def test_other_textures_are_unfamiliar_and_new_patients_are_not(fitted):
    others = [texture(0, blur=2), texture(1) // 3, np.zeros((32, 32, 3), np.uint8), texture(2, side=9)]
    for index, pixels in enumerate(others):
        save_image(Path(f"other/{index}.png"), pixels)
    assert "4 of 4 images are unfamiliar" in cli("predict", "my.model", "other", "--out", "other.csv").stderr
    cli("predict", "my.model", OUTSIDE, "--out", "new.csv")
    assert list(read_rows("new.csv")[0]) == [
        "path",
        "predicted",
        "score",
        "probability",
        "patient",
        "label",
        "unfamiliar",
    ]
    assert sum(row["unfamiliar"] == "true" for row in read_rows("new.csv")) <= 2
