import shutil
from pathlib import Path

import numpy as np
import pytest

import texbench
from tests.support import cli, load_image, outcome_of, read_rows, refusal, save_image, write_rows


def arrange(study, layout):
    """Copy the study's images into a user's folder, and return their paths within it."""
    paths = [layout.format(**row, name=Path(row["path"]).stem, number=index) for index, row in enumerate(study.rows)]
    for index, path in enumerate(paths):
        (target := Path("scans", path)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(study.image(index), target)
    return paths


def initialised(*options):
    cli("init", "scans", "--positive", "sick", *options)
    return outcome_of(texbench.run("scans.yaml"))


@pytest.fixture
def clean(study):
    return lambda: outcome_of(study.run(operators="fusion", classifier="ridge", scales=None, statistics={}))


@pytest.mark.parametrize(
    "layout, options",
    [
        ("{label}/{patient}/{number}.png", []),
        ("data/{patient}/{label}/{number}.PNG", []),
        ("{label}/{name}.png", ["--pattern", "(?P<patient>[^_]+)_"]),
        ("{label}-{name}.png", ["--pattern", r"(?P<label>\w+)-(?P<patient>p\d+)"]),
        ("{label}/x/{patient}/{number}/1.png", ["--pattern", "(?P<label>[^/]+)/x/(?P<patient>[^/]+)/"]),
    ],
)
def test_folders_and_names_give_the_same_study(study, clean, layout, options):
    arrange(study, layout)
    Path("scans/._junk.png").write_bytes(b"left by macOS")
    assert initialised(*options) == clean()


def test_split_folders_are_splits(study, clean):
    arrange(study.with_split(), "{split}/{label}/{patient}/{number}.png")
    assert initialised() == clean()


@pytest.mark.parametrize(
    "spelling", [str, lambda path: Path(path).name, lambda path: Path(path).stem, "D:\\study\\{}".format]
)
def test_a_label_sheet_is_found_and_joined(study, clean, spelling):
    paths = arrange(study, "Images/{name}.png")
    rows = [
        {"Image Name": spelling(path), "Patient ID": row["patient"], "Diagnosis": row["label"], "Age": "60"}
        for path, row in zip(paths, study.rows, strict=True)
    ]
    write_rows("scans/Labels.csv", rows, delimiter=";")
    assert initialised() == clean()
    assert read_rows("scans_manifest.csv")[0]["Age"] == "60"


def test_a_sheet_of_patients_is_joined_to_their_folders(study, clean):
    arrange(study, "{patient}/{number}.png")
    write_rows("patients.csv", [{"subject": row["patient"], "Finding": row["label"]} for row in study.rows[::2]])
    assert "--column label=NAME" in refusal("init", "scans", "--sheet", "patients.csv")
    assert initialised("--sheet", "patients.csv", "--column", "label=Finding") == clean()


def test_patient_ids_are_never_invented(study):
    arrange(study, "{label}/{number}.png")
    assert "No patient ids were found" in cli("init", "scans", "--positive", "sick").stdout
    assert {row["patient"] for row in read_rows("scans_manifest.csv")} == {""}
    assert "no patient ids" in refusal("run", "scans.yaml")
    cli("init", "scans", "--positive", "sick", "--independent", "--out", "other")
    assert "assumed" in cli("run", "other/scans.yaml").stdout


def test_init_never_overwrites(study):
    arrange(study, "{label}/{patient}/{number}.png")
    Path("scans.yaml").write_text("mine")
    assert "never overwrites" in refusal("init", "scans")
    assert Path("scans.yaml").read_text() == "mine" and not Path("scans_manifest.csv").exists()


def test_init_shows_what_it_inferred_and_proposes_a_mask_for_a_dark_surround(study):
    inside = np.hypot(*np.ogrid[-16:16, -16:16])[..., None] < 15
    for row in range(32):
        save_image(study.image(row), load_image(study.image(row)) * inside)
    arrange(
        study.add_column("label", lambda index: ["normal", "=sick"][index // 2 % 2]), "{label}/{patient}/{number}.png"
    )
    output = cli("init", "scans").stdout
    assert "=sick 16, normal 16" in output and "positive class: =sick" in output and "mask: fov" in output
    assert ",'=sick," in Path("scans_manifest.csv").read_text()
    cli("init", "scans", "--out", "scans")
    assert "\n'=sick/" in Path("scans/scans_manifest.csv").read_text()
    assert outcome_of(texbench.run("scans/scans.yaml")) == outcome_of(result := texbench.run("scans.yaml"))
    assert result.config.dataset.mask == "fov" and result.cohort.classes == ("normal", "=sick")


def test_masks_are_paired_and_not_taken_for_images(study):
    for path in arrange(study, "images/{label}/{patient}/{number}.png"):
        save_image(Path("scans", path.replace("images", "masks")), np.ones((32, 32), np.uint8))
    cli("init", "scans")
    rows = read_rows("scans_manifest.csv")
    assert len(rows) == 32 and all(row["mask"] == row["path"].replace("images", "masks") for row in rows)


@pytest.mark.parametrize(
    "layout, options, message",
    [
        ("{name}.png", [], "is clearly the label"),
        ("{patient}/{name}.png", [], "is clearly the label"),
        ("{label}/{name}.png", ["--pattern", "(?P<patient>p1)"], "does not find patient"),
        ("{label}/{name}.png", ["--pattern", "(?P<pateint>p)"], "Did you mean 'patient'"),
        ("{label}/{name}.png", ["--pattern", "("], "regular expression"),
        ("{kind}/{side}/{name}.png", [], "is clearly the label"),
        ("{name}.svs", [], "holds no PNG"),
    ],
)
def test_what_cannot_be_inferred_is_refused(study, layout, options, message):
    study.add_column("kind", lambda index: ["smooth", "rough"][index // 2 % 2])
    arrange(study.add_column("side", lambda index: ["upper", "lower"][index % 2]), layout)
    assert message in refusal("init", "scans", *options) and not Path("scans.yaml").exists()


def test_patient_folders_are_used_beside_a_sheet_of_labels(study, clean):
    paths = arrange(study, "{label}_cases/{patient}/{number}.png")
    write_rows(
        "scans/dx.csv", [{"file": path, "dx": row["label"]} for path, row in zip(paths, study.rows, strict=True)]
    )
    assert initialised() == clean()


def test_class_folders_that_a_sheet_overrules_are_pointed_out(study):
    paths = arrange(study, "{label}/{number}.png")
    write_rows("scans/quality.csv", [{"file": path, "grade": index % 3} for index, path in enumerate(paths)])
    assert "The folders sick, well do not follow the labels" in cli("init", "scans").stdout


def test_patients_names_are_not_taken_for_images_or_copied(study, clean):
    arrange(study, "{patient}/{number}.png")
    rows = [{"Name": f"Name {row['patient']}", "Patient": row["patient"], "Class": row["label"]} for row in study.rows]
    write_rows("patients.csv", rows[::2])
    assert initialised("--sheet", "patients.csv") == clean()
    assert "Name" not in Path("scans_manifest.csv").read_text()


def test_the_written_manifest_serves_predict_and_other_configs(study):
    arrange(study, "{label}/{patient}/{number}.png")
    cli("init", "scans", "--positive", "sick", "--out", "studies")
    cli("fit", study.file, "--manifest", "studies/scans_manifest.csv", "--out", "my.model")
    cli("predict", "my.model", "studies/scans_manifest.csv", "--out", "new.csv")
    assert len(read_rows("new.csv")) == 32


def test_split_folders_may_differ_in_depth_and_masks_may_start_at_the_folder(study):
    study.with_split().add_column("under", lambda index: "images/" * (index < 24))
    paths = arrange(study, "{split}/{under}{number}.png")
    save_image(Path("scans/outline.png"), np.ones((32, 32), np.uint8))
    cells = ({"label": row["label"], "patient": row["patient"], "mask": "outline.png"} for row in study.rows)
    write_rows("sheet.csv", [{"path": path, **row} for path, row in zip(paths, cells, strict=True)])
    cli("init", "scans", "--positive", "sick", "--sheet", "sheet.csv")
    splits = {row["path"]: row["split"] for row in read_rows("scans_manifest.csv")}
    assert [splits[f"scans/{path}"] for path in paths] == [row["split"] for row in study.rows]
    cli("check", "scans.yaml")
