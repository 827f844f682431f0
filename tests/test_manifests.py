import unicodedata
from itertools import permutations

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import texbench
from tests.support import Study, cli, load_image, outcome_of, read_rows, refusal, save_image, texture, write_rows
from texbench.config.dataset import Dataset
from texbench.data import sheets
from texbench.data.cohort import Cohort
from texbench.data.findings import Findings
from texbench.data.rows import ManifestRow
from texbench.errors import UserError
from texbench.experiment.survey import read_rows as read_rows_of


def lines(study, delimiter=","):
    return [delimiter.join(row) for row in [study.rows[0], *(row.values() for row in study.rows)]]


FORMS = {
    "semicolons": lambda study: "\n".join(lines(study, ";")).encode(),
    "tabs": lambda study: "\n".join(lines(study, "\t")).encode(),
    "bom": lambda study: "\n".join(lines(study)).encode("utf-8-sig"),
    "utf16": lambda study: "\r\n".join(lines(study, "\t")).encode("utf-16"),
    "windows1252": lambda study: "\r\n".join(lines(study, ";")).encode("cp1252"),
    "title rows": lambda study: "\n".join(["Labels, as of May", "", "sep=,", *lines(study)]).encode(),
    "empty rows": lambda study: "\n\n,,\n".join(lines(study)).encode(),
    "trailing commas": lambda study: ",,\n".join(lines(study)).encode(),
    "extra columns": lambda study: "\n".join(f'"a;b,\nc",{line}' for line in lines(study)).encode(),
    "spaces": lambda study: " \n ".join(lines(study, " , ")).encode(),
    "header case": lambda study: "\n".join(["PATH,Label,Patient", *lines(study)[1:]]).encode(),
    "backslashes": lambda study: "\n".join(lines(study)).replace("/", "\\").encode(),
    "decomposed accents": lambda study: unicodedata.normalize("NFD", "\n".join(lines(study))).encode(),
    "shuffled rows": lambda study: "\n".join([lines(study)[0], *lines(study)[:0:-1]]).encode(),
}


@pytest.fixture
def accented(study):
    study.image(0).rename(study.folder / "images/côté gauche.png")
    study.rows[0]["path"] = "images/côté gauche.png"
    return study


@pytest.mark.parametrize("form", FORMS)
def test_a_manifest_as_people_save_it_gives_the_same_result(accented, form):
    clean = outcome_of(accented.run())
    accented.manifest.write_bytes(FORMS[form](accented))
    assert outcome_of(texbench.run(accented.file)) == clean


def test_a_workbook_gives_the_same_result(accented):
    clean, book = outcome_of(accented.run()), openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [
        ["Our study"],
        [],
        list(accented.rows[0]),
        *([r["path"], r["label"], int(r["patient"][1:])] for r in accented.rows),
    ]:
        sheet.append(row)
    book.save(accented.folder / "labels.xlsx")
    result = texbench.run(accented.file, manifest=accented.folder / "labels.xlsx")
    assert outcome_of(result) == clean and "7" in {each.patient for each in result.cohort.rows}


def test_ids_and_labels_that_look_like_other_things_stay_text(tmp_path):
    study, ids = Study(tmp_path, classes=("None", "NA")), ["007", "8", "1.10", "1.1", "NA", "null", "1e3", "1000"]
    study.add_column("patient", lambda index: ids[index // 2] if index < 16 else f"p{index // 2}")
    cli("run", study.save(), "--out", "out")
    rows = read_rows("out/predictions.csv")
    assert len({row["fold"] for row in rows}) == 16
    assert {row["patient"] for row in rows} >= set(ids) and {row["label"] for row in rows} == {"None", "NA"}


def test_letter_case_and_spaces_make_no_new_class_split_or_patient(study):
    clean = outcome_of(study.with_split().run())
    study.rows[2]["label"], study.rows[0]["split"], study.rows[-1]["split"] = "Sick ", "Train", "TEST"
    study.rows[1]["patient"] = "P0"
    result = study.run()
    assert outcome_of(result) == clean and result.cohort.classes == ("well", "sick")
    assert "'P0'" in result.warnings[0]


def test_outer_spaces_make_no_new_patient(study):
    clean = outcome_of(study.run())
    study.rows[1]["patient"] = "p0 "
    result = study.run()
    assert outcome_of(result) == clean and "'p0 '" in result.warnings[0]


@pytest.mark.parametrize("column", ["absent", "empty"])
def test_patient_ids_are_never_assumed(study, column):
    study.rows = [
        {"path": row["path"], "label": row["label"], **({"patient": ""} if column == "empty" else {})}
        for row in study.rows
    ]
    assert "`patient` column" in (message := study.refusal()) and "independent: true" in message
    study.dataset["independent"] = True
    output = cli("run", study.save()).stdout
    assert "32 images of 32 patients" in output and "assumed" in output


def test_all_problems_are_reported_at_once_with_their_rows(study):
    study.with_split()
    study.rows[0]["label"], study.rows[2]["patient"], study.rows[4]["path"] = "", "", "gone.png"
    study.rows[6]["split"], study.rows[8]["split"] = "test", "holdout"
    study.image(12).write_bytes(study.image(10).read_bytes())
    study.image(14).write_bytes(b"")
    message = study.refusal()
    for row, cause in {
        2: "label is empty",
        4: "patient is empty",
        6: "gone.png",
        8: "also in train",
        10: "neither",
        16: "empty",
    }.items():
        assert any(f"manifest.csv, row {row}:" in line and cause in line for line in message.splitlines()), row
    assert "same pixels" in message
    assert refusal("run", study.file) == message


def test_check_lists_problems_that_a_run_abridges(study):
    study.rows += [{"path": f"{index}.png", "label": "well", "patient": "q"} for index in range(50)]
    assert study.refusal().count("error:") == 50 and "20 more" in refusal("run", study.file)


def test_check_prints_counts_and_size(study):
    output = cli("check", study.with_split().save()).stdout
    assert "p15 (test, sick) 2" in output and "LOPO, inner by patient" in output and "GB of memory" in output


def test_one_class_is_refused(study):
    assert "every image is labelled 'well'" in study.add_column("label", lambda _: "well").refusal()


def test_the_positive_class_must_be_named_and_present(study):
    del study.dataset["positive"]
    assert "--positive" in study.refusal()
    assert "Did you mean 'sick'" in refusal("check", study.file, "--positive", "sik")


def test_a_copy_counts_once_and_joins_its_patients(study):
    study.image(4).unlink()
    study.rows[4]["path"] = "copy.bmp"
    save_image(study.image(4), load_image(study.image(0)))
    result = study.run()
    assert (result.estimates[0].numbers["images"], result.estimates[0].numbers["patients"]) == (31, 15)
    assert "counts once" in result.warnings[0] and "p0, p2" in result.warnings[1]


def test_a_copy_under_two_labels_or_in_both_splits_is_refused(study):
    study.with_split().image(2).write_bytes(study.image(0).read_bytes())
    study.image(28).write_bytes(study.image(4).read_bytes())
    assert (
        "labelled 'sick' and one 'well'" in (message := study.refusal())
        and "one is in train and one in test" in message
    )


def test_blank_tiles_join_nobody_and_give_finite_results(study):
    for row in (0, 2, 4, 30):
        save_image(study.image(row), np.full((32, 32, 3), 255, np.uint8))
    result = study.with_split().run(operators=["lbp", "eltp", "clbp", "brief", "glcm"], classifier=["knn", "svm"])
    assert result.estimates[0].numbers["patients"] == 12 and "flat colour" in result.warnings[0]
    assert all(np.isfinite(each.outcomes.scores).all() for each in result.estimates)


def test_a_patient_may_have_both_labels(study):
    study.add_column("patient", lambda index: f"p{index // 4}")
    [estimate] = study.run(statistics={"permutations": 3}).estimates
    assert estimate.numbers["patients"] == 8 and "patient_auc" not in estimate.numbers
    assert estimate.intervals and estimate.p_permutation


def test_too_few_patients_are_refused_with_the_numbers(study):
    assert "20 folds are more than its 16" in (message := study.refusal(protocols=[{"type": "kfold", "folds": 20}]))
    assert "`where`" in message and "`labels`" in message
    study.rows[0]["label"] = study.rows[1]["label"] = "rare"
    assert "'rare' has 1 of the 2" in (message := study.refusal()) and "`where`" in message and "`labels`" in message


def test_where_keeps_rows_and_counts_the_rest(study):
    study.add_column("Quality", lambda index: f"{index},5").add_column("site", lambda index: "ABC"[index // 12])
    study.dataset["where"] = {"quality": {"min": 4}, "site": ["a", "B"]}
    cli("run", study.save(), "--out", "out")
    counts = {(row["set"], row["label"]): row["images"] for row in read_rows("out/counts.csv")}
    assert counts == {
        (name, label): count for name, count in (("all", "10"), ("left out: where", "6")) for label in ("sick", "well")
    }
    study.dataset["where"] = {"site": "D", "qualty": 1}
    assert "Did you mean 'Quality'" in study.refusal()


def test_labels_merge_into_classes_and_none_is_dropped_silently(study):
    clean = outcome_of(study.run())
    study.add_column("label", lambda index: ["0", "3A", "0", "3c"][index // 2 % 4])
    study.dataset["labels"] = {"sick": ["3A", "3C"], "well": [0]}
    assert outcome_of(study.run()) == clean
    study.rows[0]["label"] = "2"
    assert "row 2: the label '2' is not in `labels`" in study.refusal()


def test_an_outside_test_set_has_its_own_keys_and_ids(study):
    clean = outcome_of(study.with_split().run())
    other = [
        {"File": row["path"], "label": row["label"][0], "patient": f"p{index // 2}"}
        for index, row in enumerate(study.rows[24:])
    ]
    write_rows(study.folder / "other.csv", other)
    study.rows = study.rows[:24]
    study.dataset["test"] = {"manifest": "other.csv", "columns": {"path": "File"}, "labels": {"sick": "s", "well": "w"}}
    result = study.run()
    assert outcome_of(result) == clean and "other people" in result.warnings[0]


def test_a_drawn_split_is_seeded_and_counts_what_it_drops(study):
    study.rows, study.dataset["split"] = study.rows[:-3], {"test": 0.5}
    first, again, other = (study.run(seed=seed) for seed in (0, 0, 1))
    assert outcome_of(first) == outcome_of(again) != outcome_of(other)
    assert len(first.findings.left_out["split"]) == 29 - len(first.cohort.rows) > 0
    assert first.find(protocol="distinct")


def test_a_stray_quotation_mark_does_not_swallow_rows(study):
    study.manifest.write_text("\n".join(lines(study)).replace(",p3\n", ',"p3\n', 1))
    assert "row 8" in (message := refusal("check", study.file)) and "quotation mark" in message


def test_too_many_rows_are_refused(study, monkeypatch):
    monkeypatch.setattr(sheets, "MOST_ROWS", 20)
    assert "past the limit of 20 rows" in study.refusal()


CELLS = st.sampled_from(
    ["path", "label", "patient", "split", "mask", "a.png", "train", "", '"', "\0", "=1", "é", "\r"]
) | st.text(max_size=4)
TABLES = st.lists(st.lists(CELLS, max_size=5).map(",".join), max_size=6).map("\n".join)


@given(
    st.binary(max_size=60)
    | st.tuples(st.sampled_from(["", "path,label,patient\n"]), TABLES, st.sampled_from(["utf-8", "utf-16"])).map(
        lambda t: (t[0] + t[1]).encode(t[2])
    ),
    st.sampled_from([".csv", ".csv", ".xlsx"]),
)
@settings(max_examples=400)
def test_any_manifest_gives_samples_or_a_user_error(tmp_path, content, suffix):
    (file := tmp_path / f"any{suffix}").write_bytes(content)
    findings = Findings()
    try:
        samples = read_rows_of(Dataset(manifest=file), findings)
    except UserError as error:
        assert file.name in str(error)
    else:
        assert samples or findings.problems
        assert all(each.path and each.label and each.patient for each in samples)


def test_another_manifest_does_not_inherit_the_root(study, tmp_path):
    other = Study(tmp_path / "other")
    save_image(other.image(0), texture(99))
    study.dataset["root"] = "."
    assert outcome_of(texbench.run(study.save(), manifest=other.manifest)) == outcome_of(other.run())
    study.dataset["root"] = "elsewhere"
    assert "none of the 32 images exists" in study.refusal().splitlines()[0]


def test_a_workbook_with_two_such_tabs_is_refused(study):
    book = openpyxl.Workbook()
    for name, rows in (("train", study.rows[:20]), ("test", study.rows[20:])):
        tab = book.create_sheet(name)
        for cells in (rows[0].keys(), *(row.values() for row in rows)):
            tab.append(list(cells))
    book["test"]["C1"] = "patient id"
    book.save("tabs.xlsx")
    assert "the tabs 'train', 'test'" in refusal("check", study.file, "--manifest", "tabs.xlsx")
    book["test"]["B1"] = "what the column of images holds"
    book.save(study.folder / "notes.xlsx")
    cli("check", study.file, "--manifest", study.folder / "notes.xlsx")


def test_an_outside_test_set_must_match_in_labels_and_masks(study):
    outside, study.rows = [row | {"label": row["label"][0]} for row in study.rows[24:]], study.rows[:24]
    write_rows(study.folder / "outside.csv", outside)
    save_image(study.folder / "mask.png", texture(0)[..., 0] * 0 + 1)
    study.add_column("mask", lambda _: "mask.png").dataset["test"] = {"manifest": "outside.csv"}
    message = study.refusal()
    assert "outside.csv, row 2: no training image has the label 'w'" in message and "it has no mask" in message


def test_of_columns_that_differ_only_in_case_the_first_is_read():
    for titles in permutations(["site", "Site", "SITE"]):
        row = ManifestRow(None, "a.png", "row 2", cells=dict(zip(titles, "abc", strict=True)))
        assert Cohort([row], [], (), None).column("site") == ["a"]
