"""Every file under a folder is used or counted, and the config suits the images."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.support import REAL_DATA, cli, needs_real_data, read_rows, refusal, save_image, texture
from tests.test_init_layouts import KINDS, assert_groups_are, manifest, offers, plant, tree
from texbench.data.folders import contents_of

SCANS = tree(lambda c, p, i, r: f"{c}/scan{p:02}.png", 12, 1, ids=False)


def save_dicom(file, patient):
    from pydicom import dataset, uid

    record = dataset.Dataset()
    record.SOPClassUID, record.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    record.PatientID = patient
    record.set_pixel_data(texture(0)[..., 0].copy(), "MONOCHROME2", 8)
    plant([file])
    record.save_as(Path("d", file), enforce_file_format=True)


def test_each_file_is_used_or_counted():
    plant(["a.PNG", "b.Jpeg", "c.nii.gz", "d.svs", "notes.pdf", ".DS_Store", "labels.csv"])
    for name in ("e.IMA", "f.v2", "IM0001", "1.2.840.7"):
        save_dicom(name, "Q")
    contents = contents_of(Path("d"))
    assert contents.images == ["1.2.840.7", "IM0001", "a.PNG", "b.Jpeg", "e.IMA", "f.v2"]
    images, others = contents.left_out()
    assert images.startswith("2 images") and "c.nii.gz, d.svs" in images and "notes.pdf" in others


def test_dicom_without_its_extra_is_not_taken_to_lack_patient_ids(monkeypatch):
    for index, path in enumerate(SCANS):
        save_dicom(path.replace(".png", ".dcm"), f"Q{index}")
    monkeypatch.setitem(sys.modules, "pydicom", None)
    assert '".[dicom]"' in refusal("init", "d")


def test_a_results_folder_hides_only_its_own_files():
    plant(["test/a.png", "test/figures/roc.png", "test/figures/mine.png", "test/report.html", "test/results.csv"])
    files = ["summary.json", "report.html", "results.csv", "figures/roc.png"]
    Path("d/test/summary.json").write_text(json.dumps({"versions": {"texbench": "1"}, "files": files}))
    contents = contents_of(Path("d"))
    assert contents.images == ["test/a.png", "test/figures/mine.png"] and not contents.sheets + contents.others


@pytest.mark.parametrize(
    "masks",
    [
        ["{folder}/{stem}_mask.png", "{folder}/{stem}_mask_1.png"],
        ["{folder}/{stem}-MASK1.png", "{folder}/{stem}-mask2.tif"],
        ["{folder}/{stem}_seg.png"],
        ["{folder}/mask_{stem}.png"],
        ["GroundTruth/{stem}_Segmentation.png"],
        ["left_masks/{folder}/{stem}.png", "right_masks/{folder}/{stem}.png"],
    ],
)
def test_masks_are_never_images_and_several_are_joined(masks):
    named = {path: [mask.format(folder=Path(path).parent, stem=Path(path).stem) for mask in masks] for path in SCANS}
    plant([*SCANS, *(mask for group in named.values() for mask in group)])
    cli("init", "d")
    assert_groups_are(SCANS)
    for path, row in manifest().items():
        assert set(row["mask"].split("|")) == {f"d/{mask}" for mask in named[path]}


def test_segments_are_no_masks():
    plant(truth := tree(lambda c, p, i, r: f"{c}/P{p}_seg{i}.png"))
    cli("init", "d")
    assert_groups_are(truth)


def test_masks_for_some_images_are_a_choice():
    plant([*SCANS, *(path.replace(".", "_mask.") for path in list(SCANS)[1:])])
    only_masked, unmasked = offers()
    assert "1 images have no mask" in cli(*only_masked).stdout
    assert len(manifest()) == 11 and all(row["mask"] for row in manifest().values())
    assert "11 masks are not used" in cli(*unmasked, "--out", "o").stdout
    assert ["mask" in row for row in read_rows("o/d_manifest.csv")] == [False] * 12


def test_black_masks_of_a_whole_class_are_a_choice():
    plant(SCANS)
    for path, (label, _) in SCANS.items():
        save_image(Path("d", path.replace(".", "_mask.")), np.full((8, 8), label != "normal", np.uint8))
    assert ["mask=none" in command for command in offers()] == [True]


@pytest.mark.parametrize("options", [[], ["--independent"]])
def test_dicom_headers_give_the_patients(options):
    truth = tree(lambda c, p, i, r: f"{c}/{r.randrange(10**8)}.dcm", 6, 2)
    for path, (_, patient) in truth.items():
        save_dicom(path, f"Q{patient}")
    cli("init", "d", *options)
    assert_groups_are(truth)
    assert "independent" not in Path("d.yaml").read_text()


def test_one_dicom_id_for_all_is_no_id():
    for image in range(4):
        save_dicom(f"{KINDS[image % 2]}/{image}.dcm", "Q0")
    assert "No patient ids were found" in cli("init", "d").stdout


@pytest.mark.parametrize(
    "shape_of, expected",
    [
        (lambda image: (50, 50), {}),
        (lambda image: [(50, 3), (30, 50)][image] if image < 2 else (50, 50), {"min_size": 25}),
        (lambda image: (800, 900), {"resize": 512}),
        (lambda image: (40 + 10 * image,) * 2, {"resize": 50}),
    ],
)
def test_the_config_suits_the_sizes(shape_of, expected):
    for image, path in enumerate(SCANS):
        save_image(Path("d", path), np.resize(texture(image)[..., 0], shape_of(image)))
    cli("init", "d", "--independent")
    dataset = yaml.safe_load(Path("d.yaml").read_text())["dataset"]
    assert {key: dataset[key] for key in ("min_size", "resize") if key in dataset} == expected


def test_slivers_and_a_grey_file_pass_check():
    for image, path in enumerate(SCANS):
        save_image(Path("d", path), [texture(0)[:2], texture(1)[..., 0], texture(image)][min(image, 2)])
    cli("init", "d", "--independent")
    cli("check", "d.yaml", "--jobs", 1)


@needs_real_data
def test_the_names_of_the_histology_tiles_give_their_manifest():
    cli("init", REAL_DATA / "histology/tiles")
    found, published = (read_rows(file) for file in ("tiles_manifest.csv", REAL_DATA / "histology/manifest.csv"))
    assert {(Path(row["path"]).name, row["label"], row["patient"]) for row in found} == {
        (Path(row["path"]).name, row["label"], row["patient"]) for row in published
    }


@needs_real_data
def test_the_larynx_patches_alone_have_no_labels():
    Path("d").symlink_to(REAL_DATA / "larynx/patches")
    assert "texbench init" not in refusal("init", "d")
