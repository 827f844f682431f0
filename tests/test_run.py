import json
import os
import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from tests.support import ROOT, Study, cli, csv_files, load_image, read_rows, refusal, save_image, texture, write_rows
from texbench.cli import texbench as commands
from texbench.features import extraction
from texbench.images.files import FileContent

PAPER = [*({"type": kind, "mode": ["outer", "inner"]} for kind in ("loocv", "lopo")), "distinct"]


def test_results_are_byte_identical_whatever_the_jobs_the_cache_or_the_row_order(study):
    study.save(
        operators=["lbp", "eltp"],
        classifier=["knn", "svm"],
        protocols={"type": "kfold", "folds": 3},
        statistics={"permutations": 2},
    )
    cli("run", study.file, "--out", "cold", "--jobs", 1)
    cli("run", study.file, "--out", "warm", "--jobs", 2)
    random.Random(0).shuffle(study.rows)
    cli("run", study.save(), "--out", "shuffled", "--jobs", 2, "--cache", "another")
    assert csv_files("cold") == csv_files("warm") == csv_files("shuffled")


def test_the_files_agree_with_each_other(study):
    cli(
        "run",
        study.with_split().save(
            papers="celiac", protocols=[*PAPER, {"type": "kfold", "folds": [2, 3], "mode": ["outer", "inner"]}]
        ),
    )
    folder = Path("results/study")
    results, predictions = read_rows(folder / "results.csv"), read_rows(folder / "predictions.csv")
    keys = ["operator", "classifier", "protocol", "mode", "by", "inner_by", "folds"]
    assert list(results[0])[:14] == [
        *keys,
        "images",
        "patients",
        "specificity",
        "sensitivity",
        "accuracy",
        "balanced_accuracy",
        "auc",
    ]
    assert list(predictions[0])[:14] == [*keys, "repeat", "fold", "path", "patient", "label", "predicted", "score"]
    for row in results:
        own = [each for each in predictions if all(each[key] == row[key] for key in keys)]
        labels, predicted, scores = ([each[name] for each in own] for name in ("label", "predicted", "score"))
        assert row["balanced_accuracy"] == f"{balanced_accuracy_score(labels, predicted):.6f}"
        assert row["auc"] == f"{roc_auc_score(np.array(labels) == 'sick', np.array(scores, float)):.6f}"
    overall = {(row["protocol"], row["mode"], row["folds"]): 100 * float(row["accuracy"]) for row in results}
    table2, [table3] = read_rows(folder / "table2.csv"), read_rows(folder / "table3.csv")
    distinct, inner = overall["distinct", "inner", ""], [overall["kfold", "inner", count] for count in "23"]
    assert float(table2[1]["delta"]) == pytest.approx(
        overall["lopo", "outer", ""] - overall["lopo", "inner", ""], abs=0.006
    )
    assert float(table3["delta_loocv_inner"]) == pytest.approx(overall["loocv", "inner", ""] - distinct, abs=0.006)
    assert float(table3["delta_mean_kfold_inner"]) == pytest.approx(np.mean(inner) - distinct, abs=0.006)
    assert float(table3["delta_max_kfold_inner"]) == pytest.approx(max(inner) - distinct, abs=0.006)
    assert "inner_overall" in table2[0]["optimistic"] and "inner_overall" not in table2[1]["optimistic"]
    assert [float(row["seconds"]) > 0 for row in read_rows(folder / "table4.csv")] == [True] * 5
    summary = json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)
    assert summary["format_version"] == 1 and summary["tables"]["results"][0]["auc"] == float(results[0]["auc"])
    assert sorted(summary["files"]) == sorted(each.relative_to(folder).as_posix() for each in folder.rglob("*.*"))
    assert {"figures/figure2.pdf", "figures/figure3.png"} <= set(summary["files"])


def test_more_classes_get_rates_and_curves_of_their_own(tmp_path):
    study = Study(tmp_path, patients=18, classes=("a", "b", "c"))
    del study.dataset["positive"]
    cli(
        "run",
        study.save(statistics={}, classifier=["knn", "svm"], protocols={"type": "kfold", "folds": 3}),
        "--out",
        "out",
    )
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "Confusion matrix of lbp + svm" in page and "Each class against the rest" in page
    assert [row["label"] for row in read_rows("out/classes.csv") if row["auc_low"]] == list("abcabc")
    assert {row["label"] for row in read_rows("out/roc.csv")} == set("abc")
    assert sum(int(row["images"]) for row in read_rows("out/confusion.csv")) == 2 * 36


def test_everything_made_from_a_simulated_cohort_says_so():
    cli("simulate", "celiac", "cohort", "--patients", 16, "--images", 40)
    Path("my.yaml").write_text("dataset: {manifest: cohort/manifest.csv, positive: celiac}")
    assert "[simulated data]" in cli("run", "my.yaml", "--out", "written").stdout
    assert all({row["data"] for row in read_rows(file)} == {"simulated"} for file in Path("written").glob("*.csv"))
    assert json.loads(Path("written/summary.json").read_text())["data"] == "simulated"
    assert "Simulated data" in Path("written/report.html").read_text()
    Path("my.yaml").write_text("dataset: {simulate: {type: celiac, patients: 16, images: 40}, positive: celiac}")
    cli("run", "my.yaml", "--out", "drawn")
    assert csv_files("drawn") == csv_files("written")


def test_simulate_spares_a_real_manifest(study):
    assert "not a simulated one" in refusal("simulate", "glaucoma", study.folder)
    assert "--patients" in refusal("simulate", "glaucoma", "cohort", "--patients", 1)


def test_users_text_stays_text_in_spreadsheets(tmp_path):
    study = Study(tmp_path, classes=("=1+1", "@sick")).add_column("patient", lambda index: f"-{index // 2}+x")
    cli("run", study.save(operators=[{"type": "lbp", "name": "+lbp"}]), "--out", "out")
    cells = {cell for file in Path("out").glob("*.csv") for row in read_rows(file) for cell in row.values()}
    assert {"'=1+1", "'@sick", "'-3+x", "'+lbp"} <= cells and not any(
        cell.startswith(("=", "@", "+")) for cell in cells
    )
    cli("verify", study.file, "--against", "out/results.csv")


@pytest.fixture
def decodes(monkeypatch):
    """The files that have been decoded since it was last cleared."""
    seen, decode = [], FileContent.decode
    monkeypatch.setattr(FileContent, "decode", lambda self: seen.append(self.files.image.name) or decode(self))
    return seen


def test_an_image_is_decoded_once_for_all_operators_and_never_with_a_warm_cache(study, decodes):
    study.run(operators=["lbp", "eltp", "brief", "glcm"], statistics={})
    assert len(decodes) == 32
    decodes.clear()
    study.image(0).rename(study.folder / "moved.png")
    study.rows[0]["path"] = "moved.png"
    study.run()
    assert decodes == []


def test_an_edit_in_place_a_parameter_or_operator_code_is_recomputed(study, decodes, monkeypatch):
    study.rows[0]["path"] = "first.bmp"
    save_image(study.image(0), texture(100))
    study.run()
    before = study.image(0).stat()
    save_image(study.image(0), texture(101))
    os.utime(study.image(0), ns=(before.st_atime_ns, before.st_mtime_ns))
    decodes.clear()
    study.run()
    assert decodes == ["first.bmp"] and study.image(0).stat().st_size == before.st_size
    study.run(operators=[{"type": "lbp", "compare": "<="}])
    assert len(decodes) == 33
    real = extraction.source_digest
    monkeypatch.setattr(
        extraction, "source_digest", lambda *paths: real(*paths) + "edited" * (paths[0].name == "operators")
    )
    study.run()
    assert len(decodes) == 65


def test_an_edited_mask_is_recomputed(study, decodes):
    study.add_column("mask", lambda _: "mask.bmp")
    for width in (20, 21):
        save_image(study.folder / "mask.bmp", np.tile(np.arange(32) < width, (32, 1)).astype(np.uint8))
        study.run()
    assert len(decodes) == 64


def test_cache_clear_deletes_only_the_cache(study):
    study.run()
    Path("cache/features/mine.txt").write_text("keep")
    assert "64 entries" in cli("cache", "info").stdout
    cli("cache", "clear")
    assert [each.name for each in Path("cache/features").iterdir()] == ["mine.txt"]


def test_a_run_replaces_the_earlier_one_whole_and_nothing_else(study):
    cli("run", study.with_split().save(papers="celiac", protocols=PAPER), "--out", "out")
    for name in ("notes.csv", "figures/mine.png"):
        Path("out", name).write_text("mine")
    cli("run", study.save(protocols="lopo"), "--out", "out")
    assert not Path("out/table2.csv").exists() and len(read_rows("out/results.csv")) == 1
    Path("out/table2.csv").write_text("mine")
    cli("run", study.file, "--out", "out")
    assert "table2.csv" in refusal("run", study.save(papers="celiac", protocols=PAPER), "--out", "out")
    assert {Path("out", name).read_text() for name in ("notes.csv", "figures/mine.png", "table2.csv")} == {"mine"}


def test_a_users_own_results_file_is_not_overwritten(study):
    Path("results.csv").write_text("mine")
    assert "did not write" in refusal("run", study.file, "--out", ".") and Path("results.csv").read_text() == "mine"


def test_a_batch_shares_features_and_outlives_a_failure(study, decodes):
    (study.folder / "bad.yaml").write_text("dataset: {manifest: gone.csv}")
    study.save(report={"anonymous": True})
    (study.folder / "second.yaml").write_text(study.file.read_text().replace("knn", "svm"))
    outcome = cli("run", study.file, study.folder / "bad.yaml", study.folder / "second.yaml", "--out", "all", status=2)
    assert sorted(each.parent.name for each in Path("all").glob("*/results.csv")) == ["second", "study"]
    assert "1 of 3 experiments failed" in outcome.stderr and len(decodes) == 32


def test_quiet_prints_nothing(study):
    assert cli("run", study.file, "--quiet").output == ""


def test_features_are_raw_counts_in_the_classifiers_order(study):
    study.save(operators=["lbp", {"type": "brief", "channels": "green"}])
    cli("features", study.file, "--out", "features.npz")
    cli("features", study.save(operators="lbp"), "--out", "features.csv")
    arrays, rows = np.load("features.npz"), read_rows("features.csv")
    assert arrays["path"].tolist() == [row["path"] for row in rows] == [each.path for each in study.run().cohort.rows]
    assert arrays["brief/green"].shape == (32, 65536)
    assert arrays["lbp/blue.s2"][:, 57].tolist() == [int(row["lbp/blue.s2/57"]) for row in rows]
    assert "is an input" in refusal("features", study.file, "--out", study.manifest)


def feature_rows(study):
    return [
        {
            "path": row["path"],
            "diagnostics_Size": "32",
            "note": "text",
            "label": int(row["label"] == "sick"),
            "Patient ID": index // 2,
            "Diagnosis": int(row["label"] == "sick"),
            "sd": sd,
            "mean": mean,
        }
        for index, row in enumerate(study.rows)
        for sd, mean in [(load_image(study.image(index)).std(), load_image(study.image(index)).mean())]
    ]


def test_a_table_is_joined_by_path_without_its_text_and_labels(study):
    write_rows(study.folder / "table.csv", feature_rows(study)[::-1])
    result = study.run(operators={"type": "table", "file": "table.csv"}, classifier=["knn", "svm"])
    assert "diagnostics_Size, note, label, Patient ID, Diagnosis" in result.warnings[0]
    assert all(0.7 < each.rates["auc"] < 1 for each in result.estimates)


def test_a_column_that_restates_the_labels_is_refused(tmp_path):
    study = Study(tmp_path, classes="abc")
    write_rows(
        study.folder / "table.csv", [{"path": row["path"], "outcome": int(row["label"] == "c")} for row in study.rows]
    )
    assert "'outcome' has one value a class" in study.refusal(operators={"type": "table", "file": "table.csv"})


def test_repeats_do_not_turn_rates_by_patient_into_an_ensembles(study):
    study.rows = study.rows[::2]
    [estimate] = study.run(protocols={"type": "kfold", "folds": 3, "repeats": 6}, statistics={}).estimates
    assert estimate.numbers["sd_between_repeats"] > 0
    for name in ("balanced_accuracy", "auc", "auc_low", "auc_high"):
        assert estimate.numbers[f"patient_{name}"] == pytest.approx(estimate.numbers[name])


def test_a_table_may_reach_its_images_through_a_link(study):
    Path("link").symlink_to(study.folder)
    write_rows(study.folder / "table.csv", [row | {"path": f"../link/{row['path']}"} for row in feature_rows(study)])
    assert study.run(operators={"type": "table", "file": "table.csv"}).estimates[0].numbers["images"] == 32


def test_permutations_without_a_sound_estimate_are_pointed_out(study):
    result = study.run(protocols="loocv", statistics={"permutations": 3, "controls": False})
    assert "tests only sound estimates" in result.warnings[0]


def test_a_table_with_a_missing_row_or_value_is_refused(study):
    rows = feature_rows(study)
    rows[3]["sd"], rows[4]["mean"] = "", "nan"
    write_rows(study.folder / "table.csv", rows[1:])
    message = study.refusal(operators={"type": "table", "file": "table.csv"})
    assert (
        "no row has the path 'images/p0_0.png'" in message and "row 4: 'sd'" in message and "row 5: 'mean'" in message
    )


@pytest.mark.parametrize("name", ["", *commands.commands, "cache info", "cache clear"])
def test_every_command_has_an_example_and_is_documented(name):
    assert f"texbench {name}" in cli(*name.split(), "--help").stdout.partition("Example:")[2]
    assert f"texbench {name.split(' ')[0]}" in (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
