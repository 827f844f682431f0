"""What earlier releases wrote, from simulated images. These files are never regenerated."""

import pytest

from tests.support import ROOT, cli, read_rows

STORED = ROOT / "tests" / "stored"
PREPARED = STORED / "format1_preparation"


def assert_predicts(model, source):
    cli("predict", model, source, "--out", "new.csv")
    found, expected = read_rows("new.csv"), read_rows(model.with_suffix(".csv"))
    assert [row["predicted"] for row in found] == [row["predicted"] for row in expected]
    assert [float(row["score"]) for row in found] == pytest.approx([float(row["score"]) for row in expected], abs=1e-3)


@pytest.mark.parametrize("classifier", ["knn", "svm"])
def test_a_model_of_format_1_predicts_the_same(classifier):
    assert_predicts(STORED / "format1" / f"{classifier}.model", STORED / "format1" / "images")


@pytest.mark.parametrize(
    ("model", "manifest"),
    [
        *((name, "round") for name in ("masked", "resized", "masked_resized", "masked_enlarged")),
        *((name, "round") for name in ("fov", "fov_resized", "masked_fov")),
        ("table_knn", "table"),
        ("table_svm", "table"),
        ("dicom_signed", "signed"),
        ("dicom_unsigned", "unsigned"),
    ],
)
def test_a_model_of_format_1_reads_its_input_as_it_did(model, manifest):
    assert_predicts(PREPARED / f"{model}.model", PREPARED / "new" / f"{manifest}.csv")


@pytest.mark.parametrize("pin", ["named.csv", "named_results.csv"])
def test_results_pinned_by_the_first_release_hold(pin):
    cli("verify", STORED / "pinned1/named.yaml", "--against", STORED / "pinned1" / pin, "--tolerance", "0.5")
