"""A model of format 2, fitted on simulated images: a ridge fusion with a threshold. It is never regenerated."""

import pytest

from tests.support import ROOT, cli, read_rows

FOLDER = ROOT / "tests" / "stored" / "format2"


@pytest.mark.parametrize("by", ["image", "patient"])
def test_a_model_of_format_2_predicts_the_same(by):
    cli("predict", FOLDER / "fusion.model", FOLDER / "new.csv", "--by", by, "--out", "new.csv")
    for found, expected in zip(read_rows("new.csv"), read_rows(FOLDER / f"by_{by}.csv"), strict=True):
        for number in ("score", "probability"):
            assert float(found.pop(number)) == pytest.approx(float(expected.pop(number)), abs=1e-4)
        assert found.items() >= expected.items()
