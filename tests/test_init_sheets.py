"""Label sheets in many forms, beside trees of empty files."""

from pathlib import Path

import pytest

from tests.support import cli, refusal
from tests.test_init_layouts import KINDS, assert_groups_are, manifest, offers, plant

PATIENTS = range(12)
#: The right eye's label, and the left one's.
EYES = [(KINDS[patient % 2], KINDS[patient // 2 % 2]) for patient in PATIENTS]


def sheet(file, *rows):
    Path(file).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


@pytest.fixture
def eyes():
    truth = {f"images/E{p:03}{eye}.png": (EYES[p][side], p) for p in PATIENTS for side, eye in enumerate(["OD", "OS"])}
    plant(truth)
    return truth


@pytest.fixture
def singles():
    plant(truth := {f"L{image}.png": ("ABC"[image % 3], None) for image in range(18)})
    return truth


def test_a_sheet_for_each_eye_labels_that_eye_only(eyes):
    for side, eye in enumerate(["od", "os"]):
        sheet(f"d/data_{eye}.csv", ("ID", "Diagnosis"), *((f"#{p:03}", EYES[p][side]) for p in PATIENTS))
    cli("init", "d")
    assert_groups_are(eyes)
    assert len({row["case"] for row in manifest().values()}) == 24
    assert "12 images have no row" in cli("init", "d", "--sheet", "d/data_od.csv", "--out", "o").stdout


def test_one_eyes_sheet_is_refused_where_the_images_give_no_side():
    plant(f"P{p}_{image}.png" for p in PATIENTS for image in range(2))
    sheet("OD.csv", ("patient", "label"), *((f"P{p}", p % 2) for p in PATIENTS))
    assert "right side only" in refusal("init", "d", "--sheet", "OD.csv")


@pytest.mark.parametrize(
    "header, row, options",
    [
        ("patient,dx_OD,dx_OS", "{p},{right},{left}", []),
        ("patient,Right,Left", "{p},{right},{left}", ["--column", "label=Left", "--column", "label=Right"]),
        ("patient,eye,label", "{p},R,{right}\n{p},L,{left}", []),
        ("ID,Left-Fundus,Right-Fundus,Left-Label,Right-Label", "{p},E{p:03}OS.jpg,E{p:03}OD.jpg,{left},{right}", []),
        (
            "a,b,x,y",
            "E{p:03}OS,E{p:03}OD,{left},{right}",
            ["--column", "path=a", "--column", "path=b", "--column", "label=x", "--column", "label=y"],
        ),
    ],
)
def test_wide_and_long_sheets_give_each_eye_its_label(eyes, header, row, options):
    sheet("d/s.csv", [header], *([row.format(p=p, right=EYES[p][0], left=EYES[p][1])] for p in PATIENTS))
    cli("init", "d", *options)
    assert_groups_are(eyes)


@pytest.mark.parametrize("titles", [("left", "right"), ("first", "second")])
def test_two_path_columns_are_both_used(eyes, titles):
    sheet("s.csv", ("patient", *titles, "label"), *((p, f"E{p:03}OS.png", f"E{p:03}OD.png", p % 2) for p in PATIENTS))
    cli("init", "d", "--sheet", "s.csv", "--column", f"path={titles[0]}", "--column", f"path={titles[1]}")
    assert_groups_are({path: (patient % 2, patient) for path, (_, patient) in eyes.items()})


@pytest.mark.parametrize("options", [[], *(["--column", f"{role}=slide"] for role in ("path", "frame"))])
@pytest.mark.parametrize("layout", ["S{p}{s}/{t}.png", "tiles/S{p}{s}_x{t}.png"])
def test_a_sheet_of_slides_keeps_their_patients(layout, options):
    truth = {layout.format(p=p, s=s, t=t): (p % 2, p // 2 * 2 + p % 2) for p in PATIENTS for s in "AB" for t in "01"}
    plant(truth)
    sheet("s.csv", ("patient", "category", "slide"), *((f"Q{p}", p % 2, f"S{p}{s}") for p in PATIENTS for s in "AB"))
    cli("init", "d", "--sheet", "s.csv", *options)
    assert_groups_are(truth)


def test_a_second_column_tells_a_patients_rows_apart():
    plant(truth := {f"P{p}/v{v}/{i}.png": ((p + v) % 2, p) for p in PATIENTS for v in (1, 2) for i in "01"})
    sheet(
        "d/s.csv", ("patient", "visit", "label"), *((f"p-{p}", f"V{v}", (p + v) % 2) for p in PATIENTS for v in (1, 2))
    )
    cli("init", "d")
    assert_groups_are(truth)


def test_rows_that_disagree_are_refused():
    plant(f"P{p}/{image}.png" for p in PATIENTS for image in "ab")
    sheet("d/s.csv", ("patient", "label"), *((f"P{p}", p % 2) for p in PATIENTS), ("P0", 1))
    assert "row 2, 14 gives P0/a.png more than one label" in refusal("init", "d")


@pytest.mark.parametrize("on, off", [("X", ""), ("1", "0"), ("1.0", "0.0"), ("TRUE", "FALSE")])
def test_ticked_columns_are_classes(singles, on, off):
    sheet("d/s.csv", ("image", *"ABC"), *((f"L{i}", *(on if i % 3 == k else off for k in range(3))) for i in range(18)))
    cli("init", "d")
    assert {path: (row["label"], None) for path, row in manifest().items()} == singles


def test_one_ticked_column_stands_against_the_rest(singles):
    sheet("d/s.csv", ("image", "A", "B"), *((f"L{i}", "X" * (i % 3 == 0), "X" * (i < 9)) for i in range(18)))
    assert "positive class: A" in cli("init", "d", "--column", "label=A").stdout
    assert_groups_are({path: (label == "A", None) for path, (label, _) in singles.items()})
    both = cli("init", "d", "--column", "label=A", "--column", "label=B", "--out", "o").stdout
    assert "3 images have no label, or several" in both and "A 3, B 6, none of these 6" in both


def test_rows_without_images_are_counted(singles):
    sheet("d/s.csv", ("image_id", "dx"), *((f"L{i}", "ABC"[i % 3]) for i in range(100)))
    assert "82 rows of s.csv have no image" in cli("init", "d").stdout
    assert_groups_are(singles)


@pytest.mark.parametrize("row", ["{split},L{i}.png,{label}", "L{i};{label}", "L{i}.png {label}"])
def test_a_sheet_without_a_header_keeps_its_first_row(singles, row):
    sheet("s.txt", *([row.format(i=i, label=i % 3, split="TRAIN" if i < 12 else "TEST")] for i in range(18)))
    cli("init", "d", "--sheet", "s.txt")
    assert_groups_are(singles)


def test_a_named_sheet_is_not_passed_over_for_folders():
    plant(truth := {f"subject{p}/{visit}/front.png": (p % 2, p) for p in PATIENTS for visit in ("early", "late")})
    sheet("s.csv", ("Path", "Sex", "Effusion"), *((path, "MF"[p // 6], label) for path, (label, p) in truth.items()))
    cli(*offers("--sheet", "s.csv")[0])
    assert_groups_are(truth)


def test_sheets_may_each_hold_a_split_or_a_role():
    plant(truth := {f"{split}/{i}.png": (i % 2, f"{split}{i // 4}") for split in ("train", "test") for i in range(12)})
    for split in ("train", "test"):
        sheet(f"d/{split}.csv", ("image", "patient"), *((f"{i}.png", f"{split}{i // 4}{i % 2}") for i in range(12)))
    sheet("d/a.csv", ("patient", "dx"), *{(f"{patient}{label}", label) for label, patient in truth.values()})
    cli("init", "d")
    assert_groups_are({path: (label, (patient, label)) for path, (label, patient) in truth.items()})


def test_sheets_that_disagree_are_offered_one_by_one(singles):
    for name, classes in (("a", 3), ("b", 2)):
        sheet(f"d/{name}.csv", ("image", "dx"), *((f"L{i}", i % classes) for i in range(18)))
    assert [command[3] for command in offers()] == ["d/a.csv", "d/b.csv"]


def test_a_column_of_repeating_ids_is_offered_for_the_patients(singles):
    sheet("d/s.csv", ("lesion_id", "image_id", "dx"), *((f"H{i % 9}", f"L{i}", i % 3) for i in range(18)))
    cli(*offers("--independent")[0])
    assert_groups_are({f"L{i}.png": (i % 3, i % 9) for i in range(18)})


def test_numbers_that_are_no_ids_join_nothing():
    plant(f"{image}.png" for image in range(20, 40))
    sheet("s.csv", ("age", "label"), *((age, age % 2) for age in range(20, 40)))
    assert "none of its columns" in refusal("init", "d", "--sheet", "s.csv")


def test_the_sheet_beside_the_folder_is_offered(singles):
    sheet("labels.csv", ("image", "dx"), *((f"L{i}", i % 3) for i in range(18)))
    cli(*offers()[0])
    assert_groups_are(singles)


def test_an_error_cell_is_no_label(singles):
    sheet("d/s.csv", ("image", "dx"), *((f"L{i}", i % 3 if i else "#REF!") for i in range(18)))
    assert "row 2: 'dx' holds" in refusal("init", "d")


def test_names_that_lost_their_zeros_still_match():
    plant(truth := {f"{image:03}.png": (image % 2, None) for image in range(90, 110)})
    sheet("d/s.csv", ("image", "dx"), *((image, image % 2) for image in range(90, 110)))
    cli("init", "d")
    assert_groups_are(truth)


def test_a_sample_of_answers_labels_nothing(singles):
    plant(["new1.png", "new2.png", "new3.png"])
    sheet("d/train.csv", ("id_code", "diagnosis"), *((f"L{i}", i % 3) for i in range(18)))
    sheet("d/sample.csv", ("id_code", "diagnosis"), *((f"new{i}", 0) for i in (1, 2, 3)))
    assert "3 images have no row" in cli("init", "d").stdout
    assert_groups_are(singles)


def test_ticks_in_a_sheet_that_was_merely_found_do_not_overrule_class_folders():
    plant(truth := {f"{KINDS[i % 2]}/L{i}.png": (i % 2, None) for i in range(18)})
    sheet("d/s.csv", ("image", "smoker", "never"), *((f"L{i}", int(i < 9), int(i >= 9)) for i in range(18)))
    cli("init", "d")
    assert_groups_are(truth)


def test_sheets_of_unnamed_sides_are_not_offered(eyes):
    for side in (0, 1):
        sheet(f"d/eye{side}.csv", ("patient", "dx"), *((p, EYES[p][side]) for p in PATIENTS))
    message = refusal("init", "d")
    assert "put `left` or `right` in its name" in message and "texbench init" not in message
