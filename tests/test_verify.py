from pathlib import Path

import pytest

from tests.support import ROOT, cli, read_rows, refusal, write_rows
from texbench.operators import lbp

SHIPPED = sorted((ROOT / "configs").glob("*.yaml"))
PUBLISHED = ROOT / "results" / "published"


@pytest.fixture
def pins(study):
    cli("verify", study.save(expect={"file": "pins.csv"}, operators=["lbp", "elbp"]), "--update")
    return study.folder / "pins.csv"


@pytest.mark.parametrize("config", SHIPPED, ids=lambda file: file.stem)
def test_the_shipped_configs_give_their_pinned_numbers(config):
    assert "simulated" in cli("verify", config).stdout


def test_a_changed_number_fails_unless_it_is_within_the_tolerance(study, pins):
    rows = read_rows(pins)
    cli("verify", study.file)
    found, rows[1]["auc"] = float(rows[1]["auc"]), f"{float(rows[1]['auc']) - 0.004:.6f}"
    write_rows(pins, rows)
    [line] = [line for line in cli("verify", study.file, "--quiet", status=1).stdout.splitlines() if "lbp" in line]
    assert line.split()[-4:] == ["auc", f"{found - 0.004:g}", f"{found:g}", "+0.4000"]
    cli("verify", study.file, "--tolerance", 0.39, status=1)
    cli("verify", study.file, "--tolerance", 0.4)


def test_changed_operator_behaviour_fails_even_with_a_warm_cache(study, pins, monkeypatch):
    study.run()
    monkeypatch.setattr(lbp, "BITS", (2, 1, 8, 4, 32, 16, 128, 64))
    assert "expected" in cli("verify", study.file, status=1).stdout


def test_a_row_or_number_that_was_not_produced_fails(study, pins):
    assert "missing" in cli("verify", study.file, "--set", "operators=lbp", "--tolerance", 100, status=1).stdout
    Path("more.csv").write_text("operator,auc_low\nlbp,0.5")
    assert "missing" in cli("verify", study.file, "--against", "more.csv", status=1).stdout


def test_any_subset_of_the_results_can_be_expected(study):
    cli("run", study.save(statistics={"permutations": 4}), "--out", "out")
    cli("verify", study.file, "--against", "out/results.csv")
    write_rows(
        "few.csv",
        [{"Operator": "LBP", "accuracy": read_rows("out/results.csv")[0]["accuracy"].replace(".", ",")}],
        delimiter=";",
    )
    assert "All 1 numbers" in cli("verify", study.file, "--against", "few.csv").stdout


@pytest.mark.parametrize(
    "text, message",
    [
        ("operator,auc\n", "no number"),
        ("operator,acuracy\nlbp,1", "'accuracy'"),
        ("operator,auc\nlbp,84", "row 2: auc is '84'"),
    ],
)
def test_expectations_that_could_not_fail_or_pass_are_refused(study, text, message):
    Path("pins.csv").write_text(text)
    assert message in refusal("verify", study.file, "--against", "pins.csv")


def test_update_does_not_overwrite_a_file_given_for_comparison(study, pins):
    assert "new file name" in refusal("verify", study.file, "--against", pins, "--update")


@pytest.mark.parametrize("config, file", [("celiac_lopo", "celiac.csv"), ("glaucoma_roc", "glaucoma.csv")])
def test_the_shipped_configs_produce_every_published_row(config, file):
    output = cli("verify", ROOT / "configs" / f"{config}.yaml", "--against", PUBLISHED / file, status=1).stdout
    assert "missing" not in output and " images " not in output


def test_the_published_tables_agree_with_each_other():
    overall = {
        (row["operator"], row["protocol"], row["mode"]): 100 * float(row["accuracy"])
        for row in read_rows(PUBLISHED / "celiac.csv")
    }
    distinct = {row["operator"]: row for row in read_rows(PUBLISHED / "celiac_table3.csv")}
    for row in read_rows(PUBLISHED / "celiac_table2.csv"):
        assert float(row["delta"]) == pytest.approx(float(row["outer_overall"]) - float(row["inner_overall"]))
        for mode in ("outer", "inner"):
            rate, other = overall[row["operator"], row["protocol"], mode], distinct[row["operator"]]
            assert rate == pytest.approx(float(row[f"{mode}_overall"]))
            assert rate == pytest.approx(float(other["overall"]) + float(other[f"delta_{row['protocol']}_{mode}"]))
