import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import Study, cli, load_image, read_rows, refusal, save_image, texture, write_rows


def calls(file, **key):
    rows = (row for row in read_rows(file) if all(row[name] == value for name, value in key.items()))
    return {Path(row["path"]).name: (row["predicted"], row["score"]) for row in rows}


def assert_equals_distinct(study, *options):
    cli("run", study.save(protocols={"type": "distinct", "inner_by": "image"}), "--out", "out")
    write_rows(study.folder / "test.csv", [row for row in study.rows if row["split"] == "test"])
    for operator, classifier in {(row["operator"], row["classifier"]) for row in read_rows("out/results.csv")}:
        cli("fit", study.file, "--operator", operator, "--classifier", classifier, "--out", "my.model")
        cli("predict", "my.model", study.folder / "test.csv", "--out", "new.csv", "--cache", "empty", *options)
        assert calls("new.csv") == calls("out/predictions.csv", operator=operator, classifier=classifier) != {}


@pytest.mark.parametrize("classes", [("well", "sick"), ("a", "b", "c")])
def test_fit_then_predict_equals_the_distinct_protocol(tmp_path, classes):
    study = Study(tmp_path, 24, classes).with_split()
    study.dataset["resize"] = 40
    operators = ["eltp", "brief", "clbp", {"type": "union", "of": ["brief", "eltp"]}]
    study.save(operators=operators, seed=3, classifier=["knn", "svm", {"type": "svm", "name": "rbf", "kernel": "rbf"}])
    assert_equals_distinct(study)


def test_a_model_keeps_its_mask_rules(study):
    inside = np.hypot(*np.ogrid[-16:16, -16:16]) < 15
    for row in range(32):
        save_image(study.image(row), load_image(study.image(row)) * inside[..., None])
    save_image(study.folder / "mask.png", np.tile(np.arange(32) < 24, (32, 1)).astype(np.uint8))
    study.with_split().add_column("mask", lambda _: "mask.png").dataset["mask"] = "fov"
    study.save(classifier="svm")
    assert_equals_distinct(study)
    assert "fitted inside masks" in refusal("predict", "my.model", study.image(0), "--out", "new.csv")


def test_a_model_of_a_table(study):
    rows = [
        {"path": row["path"], "sd": load_image(study.image(index)).std(), "x": index % 3}
        for index, row in enumerate(study.rows)
    ]
    write_rows(study.folder / "table.csv", rows)
    study.with_split().save(operators={"type": "table", "file": "table.csv"}, classifier=["knn", "svm"])
    assert_equals_distinct(study, "--table", study.folder / "table.csv")
    assert "--table" in refusal("predict", "my.model", study.manifest, "--out", "all.csv")
    cli("predict", "my.model", study.folder / "table.csv", "--out", "all.csv")
    assert calls("new.csv").items() < calls("all.csv").items()


def test_a_model_is_plain_data_and_needs_no_training_file(study):
    cli("fit", study.save(operators="eltp"), "--out", "my.model")
    cli("predict", "my.model", study.manifest, "--out", "listed.csv")
    shutil.move(study.folder / "images", "new")
    shutil.rmtree(study.folder)
    cli("predict", "my.model", "new", "--out", "folder.csv")
    cli("predict", "my.model", "new/p3_0.png", "--out", "one.csv")
    assert calls("one.csv").items() < calls("folder.csv").items() == calls("listed.csv").items()
    assert list(read_rows("one.csv")[0]) == ["path", "predicted", "score", "unfamiliar"]
    record = np.load("my.model", allow_pickle=False)["record"].item()
    assert json.loads(record)["format_version"] == 2 and '"beta":{"red"' in record and "p3" not in record


def test_images_unlike_the_training_ones_are_refused(study):
    cli("fit", study.file, "--out", "my.model")
    for name, pixels in {
        "deep": texture(0).astype(np.uint16),
        "grey": texture(0)[..., 0],
        "tiny": texture(0, side=4),
    }.items():
        save_image(Path(f"new/{name}.png"), pixels)
    message = refusal("predict", "my.model", "new", "--out", "new.csv")
    assert "deep.png has 16 bits" in message and "grey.png is grey" in message and "tiny.png is 4 pixels" in message


def test_a_damaged_foreign_or_newer_model_is_refused(study):
    cli("fit", study.file, "--out", "my.npz")
    arrays = dict(np.load("my.npz"))
    Path("cut.npz").write_bytes(Path("my.npz").read_bytes()[:-200])
    np.savez("labels.npz", **{**arrays, "labels": arrays["labels"] + 5})
    np.savez("pickled.npz", **{**arrays, "labels": np.array([{}], object)})
    np.savez(
        "newer.npz", **{**arrays, "record": arrays["record"].item().replace('"format_version":2', '"format_version":3')}
    )
    for file in ("cut.npz", "labels.npz", "pickled.npz", study.manifest):
        assert "not a whole texbench model" in refusal("predict", file, study.image(0), "--out", "new.csv")
    assert "Upgrade" in refusal("predict", "newer.npz", study.image(0), "--out", "new.csv")


def test_fit_asks_which_operator_and_predict_spares_its_inputs(study):
    assert "--operator NAME" in refusal("fit", study.save(operators=["lbp", "elbp"]), "--out", "my.model")
    cli("fit", study.file, "--operator", "ELBP", "--out", "my.model")
    assert "is an input" in refusal("predict", "my.model", study.manifest, "--out", study.manifest)


def test_predict_warns_of_another_scale_unless_the_model_resizes(study):
    save_image(Path("large.png"), texture(0, side=96))
    cli("fit", study.file, "--out", "my.model")
    assert (
        "large.png: unlike the training images in size"
        in cli("predict", "my.model", "large.png", "--out", "a.csv").stderr
    )
    cli("fit", study.file, "--set", "dataset.resize=32", "--out", "my.model")
    assert "in size" not in cli("predict", "my.model", "large.png", "--out", "a.csv").stderr


def test_predict_reads_a_publishers_sheet_from_its_root(study):
    cli("fit", study.file, "--out", "my.model")
    write_rows("Labels.csv", [{"Image Name": Path(row["path"]).name} for row in study.rows])
    assert "name it with --root" in refusal("predict", "my.model", "Labels.csv", "--out", "new.csv")
    cli("predict", "my.model", "Labels.csv", "--root", study.folder / "images", "--out", "new.csv")
    assert len(read_rows("new.csv")) == 32


def test_no_command_writes_over_a_studys_own_files(study):
    cli("fit", study.file, "--out", "my.model")
    assert "is an input" in refusal("fit", study.file, "--out", study.image(3))
    assert "is an input" in refusal("predict", "my.model", study.manifest, "--out", study.image(3))
    assert "is an input" in refusal("verify", study.save(expect="manifest.csv"), "--update")


def test_masks_in_a_folder_are_not_scored(study):
    cli("fit", study.file, "--out", "my.model")
    save_image(study.folder / "images/p0_0_mask.png", np.ones((32, 32), np.uint8))
    assert "named like masks" in cli("predict", "my.model", study.folder / "images", "--out", "new.csv").stderr
    assert len(read_rows("new.csv")) == 32
