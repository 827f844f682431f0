"""Who is the same patient, and what is grouped with what."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support import Study, cli, load_image, outcome_of, read_rows, save_dicom, save_image, texture
from texbench.data.spellings import id_key


def patients_of(result):
    return result.estimates[0].numbers["patients"]


@pytest.mark.parametrize(
    "spellings",
    [
        ("{}", "{}.0"),
        ("{}", "{:03}"),
        ("{}", "{},0"),
        ("{}", "{}\u200b"),
        ("P{}", "\ufeffp-{:04}"),
        ("P {}", "P\xa0{}"),
        ("P{}", "\uff30{}"),
        ("1{:03}000", "1.{:03}e+06"),
        ("1{:03}", "1,{:03}"),
    ],
    ids=ascii,
)
def test_spellings_of_an_id_are_one_patient(study, spellings):
    clean = study.run()
    result = study.add_column("patient", lambda index: spellings[index % 2].format(index // 2)).run()
    assert outcome_of(result) == outcome_of(clean)
    assert "differ only in spelling" in result.warnings[0] and repr(spellings[1].format(0)) in result.warnings[0]


def test_different_ids_stay_apart():
    names = [
        "1",
        "10",
        "100",
        "1.1",
        "1-11",
        "11-1",
        "111",
        "P1",
        "Q1",
        "P1a",
        "1e5",
        "1,000",
        "山田",
        "田中",
        "-",
        "+",
    ]
    assert len(set(map(id_key, names))) == len(names)


def test_labels_that_differ_by_a_decimal_zero_are_one_class(tmp_path):
    study = Study(tmp_path, classes=("0", "1"))
    clean = study.run()
    study.dataset.update({"positive": "1.0", "where": {"label": [0, 1]}})
    result = study.add_column("label", lambda index: f"{index // 2 % 2}{'.0' * (index >= 16)}").run()
    assert result.cohort.classes == ("0", "1") and outcome_of(result) == outcome_of(clean)
    assert "'1' = '1.0'" in result.warnings[0]


@pytest.mark.parametrize("title", ["patient_id", "PatientID", "Subject no.", "MRN", "lesion_id"])
def test_independent_does_not_override_ids_that_are_there(study, title):
    clean = study.run()
    study.rows = [{"path": row["path"], "label": row["label"], title: row["patient"]} for row in study.rows]
    study.add_column("patient_age", lambda index: 50 + index % 7).dataset["independent"] = True
    result = study.run()
    assert outcome_of(result) == outcome_of(clean) and title in result.warnings[0]
    assert {row.patient for row in result.cohort.rows} == {row[title] for row in study.rows}
    study.dataset["same_patient"] = {"other_columns": False}
    assert patients_of(study.run()) == 32


def test_another_id_column_joins_patients_but_slide_numbers_and_blanks_do_not(study):
    study.add_column("slide", lambda index: index % 8).add_column("MRN", lambda index: "x" if index < 4 else "NA")
    assert patients_of(study.run()) == 15


def as_dicom(study, header_id):
    for index, row in enumerate(study.rows):
        pixels, row["path"] = load_image(study.image(index))[..., 0].copy(), f"{index}.dcm"
        save_dicom(study.image(index), pixels, PatientID=header_id(index))
    return study


def test_dicom_ids_join_patients_unless_they_are_an_anonymisers(study):
    study.add_column("patient", lambda index: f"scan{index}")
    assert patients_of(as_dicom(study, lambda index: f"Q{index // 2}").run()) == 16
    assert "also in train" in study.add_column("split", lambda index: ["train", "test"][index > 24]).refusal()
    study = Study(study.folder)
    result = as_dicom(study, lambda _: "Q0").run()
    assert patients_of(result) == 16 and "anonymiser" in result.warnings[0]


def with_copies(study, change, count):
    """Other patients' first images become altered copies of the first patients' first ones."""
    for index in range(len(study.rows)):
        save_image(study.image(index), texture(index, 1.5, 96))
    for number in range(count):
        save_image(study.image(30 - 2 * number), np.ascontiguousarray(change(load_image(study.image(2 * number)))))
    return study


@pytest.mark.parametrize(
    "change",
    [np.fliplr, np.rot90, lambda pixels: pixels[3:, 2:], lambda pixels: cv2.resize(pixels, (120, 120))],
    ids=["flipped", "turned", "cropped", "resized"],
)
def test_near_copies_share_a_fold_and_are_listed_and_shown(study, change):
    cli("run", with_copies(study, change, 2).file, "--out", "out")
    pairs = {frozenset([row["path"], row["copy_of"]]) for row in read_rows("out/copies.csv")}
    assert pairs == {frozenset([f"images/p{first}_0.png", f"images/p{15 - first}_0.png"]) for first in (0, 1)}
    fold = {row["path"]: row["fold"] for row in read_rows("out/predictions.csv")}
    assert len(set(fold.values())) == 14 and all(len({fold[path] for path in pair}) == 1 for pair in pairs)
    assert "Closest copies" in Path("out/report.html").read_text()
    assert read_rows("out/results.csv")[0]["patient_auc"]


def test_a_near_copy_is_never_on_both_sides_of_a_split(study):
    with_copies(study, np.fliplr, 1).dataset["split"] = {"test": 0.5}
    for seed in range(4):
        sides = {row.test for row in study.run(seed=seed).cohort.rows if row.path[7:11] in ("p0_0", "p15_")}
        assert len(sides) == 1
    del study.dataset["split"]
    result = study.with_split().run()
    assert {row.patient for row in result.findings.left_out["near copy"]} == {"p15"}
    assert [estimate.numbers["images"] for estimate in result.estimates] == [24, 6]


def test_rates_by_patient_never_group_by_the_label(study):
    by_patient = study.run().estimates[0].numbers
    study.add_column("eye", lambda index: "LR"[index // 2 % 2]).add_column("patient", lambda index: index // 4)
    output = cli("run", study.save(), "--out", "out").stdout
    assert "patient_auc" in by_patient and "patient_auc" not in read_rows("out/results.csv")[0]
    assert "no rates by patient" in output
    study.dataset["columns"] = {"case": "eye"}
    [estimate] = study.run().estimates
    assert len(estimate.levels["patient"].labels) == 16 and "patient_auc" in estimate.numbers


def test_a_flip_of_a_faint_image_is_a_copy(study):
    for index in range(32):
        faint = cv2.GaussianBlur(np.random.default_rng(index).normal(size=(64, 64)), (0, 0), 9)
        save_image(study.image(index), (120 + 9 * faint / faint.std()).astype(np.uint8))
    save_image(study.image(31), np.fliplr(load_image(study.image(0))[..., 0]).copy())
    assert patients_of(study.run()) == 15
