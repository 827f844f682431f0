"""Trees of empty files, named in the ways that medical data sets are. Each image's truth is known."""

import random
import shlex
from pathlib import Path

import pytest

from tests.support import cli, read_rows, refusal

KINDS = ("normal", "tumour")


def plant(paths, root="d"):
    for path in paths:
        (file := Path(root, path)).parent.mkdir(parents=True, exist_ok=True)
        file.touch()


def offers(*options, folder="d"):
    lines = refusal("init", folder, *options).splitlines()
    assert not list(Path().glob("*.yaml"))
    return [shlex.split(line)[1:] for line in lines if line.startswith("  texbench init")]


def manifest(name="d"):
    return {row["path"].removeprefix("d/"): row for row in read_rows(f"{name}_manifest.csv")}


def assert_groups_are(truth):
    """`truth` has each image's label and patient, under any names. No patient is None."""
    rows = manifest()
    assert set(rows) == set(truth)
    for position, role in enumerate(["label", "patient"]):
        pairs = {(rows[path][role], known[position]) for path, known in truth.items()}
        assert len(pairs) == len({found for found, _ in pairs}) == len({known for _, known in pairs}), role
        assert all(bool(found) == (known is not None) for found, known in pairs), role


def tree(name, patients=12, images=4, classes=KINDS, mixed=False, ids=True):
    """`name` makes a path from a class, a patient, an image's number and a source of random numbers."""
    chance, truth = random.Random(1), {}
    for patient in range(patients):
        for image in range(images):
            label = chance.choice(classes) if mixed else classes[patient % len(classes)]
            truth[name(label, patient, image, chance)] = label, patient if ids else None
    return truth


def slide_tiles():
    return tree(
        lambda c, p, i, r: (
            f"{c}/{r.randrange(4096):X}_CRC-HE-{p + 1:02}_{r.randrange(30):03}.tif"
            f"_Row_{1 + 150 * r.randrange(5)}_Col_{1 + 150 * r.randrange(5)}.tif"
        ),
        10,
        20,
        ("01_TUMOR", "02_STROMA", "03_COMPLEX", "04_LYMPHO"),
        mixed=True,
    )


CLEAR = {
    "an id and a counter": tree(lambda c, p, i, r: f"{c}/P{p + 70:03} ({i + 1}).jpg"),
    "tiles of slides with several classes": slide_tiles(),
    "patient folders at two depths": tree(
        lambda c, p, i, r: (
            f"{'more_ps50_idx5/' * (p > 7)}{9254 + 37 * p}/{c}/{9254 + 37 * p}_idx5_x{i}1_y51_class{c}.png"
        ),
        images=6,
        classes="01",
        mixed=True,
    ),
    "class folders at two depths": tree(lambda c, p, i, r: f"{c}/{'late/' * (p == 3)}S{p}/{i}.png"),
    "the class, an id and a counter": tree(
        lambda c, p, i, r: f"{'train' if p < 12 else 'test'}/{c}/{c}-{1016042 + 977 * p}-{i + 1}.jpeg",
        16,
        classes=("CNV", "DME", "DRUSEN", "NORMAL"),
    ),
    "everything in the name": tree(
        lambda c, p, i, r: f"HE-{p:02}_{c}_{r.randrange(10**5):X}.png", 8, 9, ("tumor", "stroma", "debris"), True
    ),
    "frames within patients": tree(lambda c, p, i, r: f"{c}/P{p:03}_f{i // 2:03}_{'ab'[i % 2]}.png"),
    "eyes": tree(lambda c, p, i, r: f"{c}/{p + 10}_{['left', 'right'][i]}.jpeg", images=2, classes="012", mixed=True),
    "a folder for each eye": tree(lambda c, p, i, r: f"{c}/P{p}_{'LR'[i % 2]}/{i}.png"),
    "visits within patients": tree(lambda c, p, i, r: f"{c}/subject{p}/visit{i % 2}/{i}.png"),
    "cases within patients": tree(lambda c, p, i, r: f"{c}/S{p}/case{i}.png"),
    "magnifications above classes": tree(lambda c, p, i, r: f"{[40, 100][i % 2]}X/{c}/S{p}/{i}.png"),
    "the class in the patient's folder": tree(lambda c, p, i, r: f"P{p:02}_{c}/{i}.png"),
    "people's names": tree(lambda c, p, i, r: f"{c}/{'abcdefghijkl'[p]}son/{i}.png"),
    "cells of smears": tree(
        lambda c, p, i, r: f"{c}/C{100 + p}P{61 + p}ThinF_IMG_2015091{p % 3}_14{p:02}{i // 2}4_cell_{i + 162}.png",
        classes=("Parasitized", "Uninfected"),
    ),
    "random names": tree(lambda c, p, i, r: f"{c}/{r.getrandbits(48):012x}.png", 120, 1, ids=False),
    "a counter in each class": tree(lambda c, p, i, r: f"{c}/{c} ({p // 2 + 1}).png", 24, 1, ids=False),
    "a running number": tree(lambda c, p, i, r: f"{c}/img_{p:04}.png", 24, 1, ids=False),
    "coordinates alone": tree(lambda c, p, i, r: f"{c}/tile_x{p // 2}_y{i}.png", 16, 8, ids=False),
}
OFFERED = {
    "two ways of naming": tree(
        lambda c, p, i, r: (
            f"{c}/person{p}_{r.choice(['bacteria', 'virus'])}_{5 * p + i}.jpeg"
            if c == "tumour"
            else f"{c}/{'NORMAL2-' * (p % 4 == 0)}IM-{p + 100:04}-{i + 1:04}.jpeg"
        ),
        60,
        2,
    ),
    "a letter for the class": tree(lambda c, p, i, r: f"{p // 3 + 1:02}_{c}.jpg", 24, 1, ("h", "g", "dr"), ids=False),
    "a marker or none": tree(lambda c, p, i, r: f"Im{p:03}{c}_X.jpg", 24, 1, ("", "_g"), ids=False),
    "a digit for the class": tree(lambda c, p, i, r: f"CXR_{p:04}_{c}.png", 24, 1, "01", ids=False),
    "subtypes within classes": tree(
        lambda c, p, i, r: (
            f"{c}/SOB/{['adenosis', 'ductal_carcinoma', 'fibroadenoma', 'lobular_carcinoma'][p % 4]}/"
            f"SOB_{c[0].upper()}_{'ADFL'[p % 4]}_14-{22549 + 13 * p}AB/{[40, 100][i % 2]}X/"
            f"SOB_{c[0].upper()}_{'ADFL'[p % 4]}-14-{22549 + 13 * p}AB-{[40, 100][i % 2]}-{i // 2 + 1:03}.png"
        ),
        16,
        classes=("benign", "malignant"),
    ),
    "numbers that may start again in each class": tree(lambda c, p, i, r: f"{c}/{p}_{i}.png", 8, 6, mixed=True),
}


@pytest.mark.parametrize("name", CLEAR)
def test_a_clear_reading_is_taken(name):
    plant(CLEAR[name])
    cli("init", "d")
    assert_groups_are(CLEAR[name])


@pytest.mark.parametrize("name", OFFERED)
def test_the_right_reading_is_offered_first_and_every_offer_works(name):
    plant(OFFERED[name])
    first, *others = offers()
    cli(*first)
    assert_groups_are(OFFERED[name])
    for number, command in enumerate(others):
        cli(*command, "--out", number)


@pytest.mark.parametrize("pattern", ["(?P<patient>[^_]+)_", r"Row_(?P<patient>\d+)"])
def test_a_pattern_that_catches_no_patient_is_questioned(pattern):
    plant(truth := slide_tiles())
    cli(*offers("--pattern", pattern)[0])
    assert_groups_are(truth)
    cli("init", "d", "--pattern", pattern, "--independent", "--out", "insisted")


def test_a_pattern_that_takes_patients_for_classes_is_questioned():
    plant(truth := tree(lambda c, p, i, r: f"{9000 + p}/{c}/{i}.png", 30, classes="01", mixed=True))
    cli(*offers("--pattern", "(?P<label>[^/]+)/")[0])
    assert_groups_are(truth)


def test_ids_in_the_names_are_used_in_spite_of_independent():
    plant(truth := CLEAR["an id and a counter"])
    assert "they are used" in cli("init", "d", "--independent").stdout
    assert_groups_are(truth)
    assert "independent" not in Path("d.yaml").read_text()


def test_drawings_beside_the_images_are_no_class():
    truth = {f"images/{path}": known for path, known in OFFERED["a letter for the class"].items()}
    stems = [Path(path).stem for path in truth]
    plant([*truth, *(f"mask/{stem}_mask.tif" for stem in stems), *(f"manual1/{stem}.tif" for stem in stems)])
    assert "24 images repeat the names" in cli(*offers()[0]).stdout
    assert_groups_are(truth)
    assert manifest()["images/01_h.jpg"]["mask"] == "d/mask/01_h_mask.tif"


def test_other_pictures_can_be_excluded():
    truth = {f"images/{path}": known for path, known in CLEAR["an id and a counter"].items()}
    plant([*truth, "figures/roc.png", "figures/old/flow.png"])
    assert "leaves out 2 files" in cli(*offers()[0]).stdout
    assert_groups_are(truth)
    cli("init", "d", "--exclude", "figures/", "--exclude", "* (1).jpg", "--out", "o")
    assert len(read_rows("o/d_manifest.csv")) == 36
    assert "no image or sheet" in refusal("init", "d", "--exclude", "figure", "--out", "p")


def test_a_stray_picture_above_the_classes_is_counted():
    plant([*(truth := CLEAR["an id and a counter"]), "overview.png"])
    assert "1 images lie above" in cli("init", "d").stdout
    assert_groups_are(truth)


def test_a_split_that_shares_patients_is_not_used():
    plant(tree(lambda c, p, i, r: f"{'train' if i else 'test'}_images/{c}/P{p}_{i}.png"))
    assert "12 patients are in both" in cli("init", "d").stdout
    assert "columns: {split: none}" in Path("d.yaml").read_text()
