"""All tables here are simulated: two rows each of 24 patients, listed class by class."""

from pathlib import Path

import numpy as np
import pytest

from tests.support import write_rows
from texbench.data.findings import Findings
from texbench.data.manifest import image_file
from texbench.data.rows import ManifestRow
from texbench.features.tables import read_table
from texbench.operators.table import Table

RANDOM = np.random.default_rng(0)
COUNTER = np.arange(48)
PATIENTS = RANDOM.choice(9000, 24, replace=False).repeat(2)
ROWS = [
    ManifestRow(image_file(Path(), path), path, "manifest", "ab"[index // 24], f"P{patient}")
    for index, patient in enumerate(PATIENTS)
    for path in [f"{patient}{'xy'[index % 2]}.png"]
]
NOISE = RANDOM.normal(size=48)
LARGE = RANDOM.integers(10**5, 10**7, 48)


def read(name, values, **options):
    table = [{"path": row.path, name: value, "f": noise} for row, value, noise in zip(ROWS, values, NOISE, strict=True)]
    write_rows("table.csv", [table[index] for index in np.random.default_rng(1).permutation(48)])
    findings = Findings()
    return read_table(Table(file=Path("table.csv"), **options), ROWS, findings)[0], findings


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, LARGE) for name in ("case_id", "MRN", "No.", "Sample ID", "Unnamed: 0.1", "StudyDate", "")),
        ("v", COUNTER),
        ("count", RANDOM.permutation(48) + 1.0),
        ("v", RANDOM.choice(80, 48, replace=False)),
        ("v", RANDOM.permutation(48) * 10),
        ("v", RANDOM.permutation(COUNTER + 1000 * (COUNTER // 24))),
        ("v", np.sort(LARGE)),
        ("v", COUNTER // 2),
        ("v", LARGE[COUNTER // 2]),
        ("size", PATIENTS),
        ("v", 20200100 + RANDOM.integers(1, 29, 48)),
        ("v", 1.6e9 + LARGE + NOISE),
    ],
)
def test_ids_are_left_out_with_a_warning(name, values):
    features, findings = read(name, values)
    assert features.titles == ["f"] and features.values[:, 0].tolist() == NOISE.tolist()
    assert (name or "no title") in findings.warnings[0].partition(": ")[2] and not findings.problems


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("v", LARGE),
        ("v", RANDOM.poisson(30, 48)),
        ("v", RANDOM.integers(200, 900, 48)),
        ("area", np.sort(LARGE)),
        ("age", RANDOM.integers(30, 80, 24).repeat(2)),
        ("euler_number", RANDOM.integers(-5, 5, 48)),
        ("original_glcm_Id", RANDOM.random(48)),
    ],
)
def test_measurements_are_kept(name, values):
    features, findings = read(name, values)
    assert features.values[:, 0].tolist() == values.tolist() and not findings.warnings + findings.problems


def test_a_model_reads_exactly_its_columns():
    features, findings = read("MRN", COUNTER, columns=["MRN"])
    assert features.values.tolist() == COUNTER[:, None].tolist() and not findings.warnings


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (NOISE * 1e200, "past the limit"),
        (NOISE * 1e-200, "too small"),
        (["#REF!"] * 48, "the error #REF!"),
    ],
)
def test_values_that_cannot_be_computed_with_are_refused(values, cause):
    assert cause in read("v", values)[1].problems[0]
