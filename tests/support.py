"""Small simulated studies on disk, and ways to run the command line on them."""

import csv
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest
import yaml
from click.testing import CliRunner

import texbench
from benchmarks.data import REAL_DATA
from texbench.classifiers.folds import Folds
from texbench.cli import texbench as commands
from texbench.data.cohort import Groups
from texbench.features.blocks import Counts, Features, Reals
from texbench.validation.method import Method

ROOT = Path(__file__).parent.parent
needs_real_data = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="the public larynx and fundus sets are not here")
COMMAND = [sys.executable, "-m", "texbench"]


def cli(*arguments, status=0):
    outcome = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def refusal(*arguments):
    """The message of a command that must refuse its input."""
    message = cli(*arguments, status=2).stderr
    assert "Traceback" not in message
    return message


def spawn(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def read_rows(file):
    with Path(file).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_rows(file, rows, encoding="utf-8", **dialect):
    with Path(file).open("w", encoding=encoding, newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def csv_files(folder):
    """Every table of a run that does not hold timings."""
    files = {file.name: file.read_bytes() for file in Path(folder).glob("*.csv") if file.name != "table4.csv"}
    assert "results.csv" in files
    return files


def save_image(file, pixels):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(cv2.imencode(file.suffix, pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes())


def load_image(file):
    return cv2.imread(str(file))[..., ::-1]


def texture(seed, blur=0.5, side=32):
    noise = np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)
    return cv2.GaussianBlur(noise, (0, 0), blur)


class Study:
    """Two images each of 16 patients, whose textures overlap enough for some to be misclassified."""

    def __init__(self, folder, patients=16, classes=("well", "sick")):
        self.folder, self.manifest, self.file = folder, folder / "manifest.csv", folder / "study.yaml"
        self.rows = []
        for patient in range(patients):
            label = patient % len(classes)
            for image in range(2):
                path = f"images/p{patient}_{image}.png"
                save_image(folder / path, texture([patient, image], 0.6 + 0.08 * label + 0.02 * (patient % 5)))
                self.rows.append({"path": path, "label": classes[label], "patient": f"p{patient}"})
        self.config = {
            "dataset": {"manifest": "manifest.csv", "positive": classes[1]},
            "operators": ["lbp"],
            "classifier": "knn",
            "scales": [1, 2],
            "statistics": "none",
        }
        self.save()

    @property
    def dataset(self):
        return self.config["dataset"]

    def image(self, row):
        return self.folder / self.rows[row]["path"]

    def add_column(self, name, value_of_row):
        for index, row in enumerate(self.rows):
            row[name] = value_of_row(index)
        return self

    def with_split(self):
        return self.add_column("split", lambda index: "test" if index >= 0.75 * len(self.rows) else "train")

    def save(self, **config):
        self.config |= config
        write_rows(self.manifest, self.rows)
        self.file.write_text(yaml.safe_dump(self.config, allow_unicode=True), encoding="utf-8")
        return self.file

    def with_defaults(self):
        del self.config["operators"], self.config["classifier"], self.config["scales"]
        return self

    def run(self, **config):
        return texbench.run(self.save(**config))

    def refusal(self, **config):
        return refusal("check", self.save(**config))


def outcome_of(result):
    """What must not change when the same study is written down in another way."""
    return result.cohort.fingerprint, [
        (each.key, each.numbers, each.outcomes.scores.tolist()) for each in result.estimates
    ]


def histograms(counts):
    return Features({name: Counts(values) for name, values in counts.items()})


def reals(values):
    return Features({"table": Reals(values)})


def arrays(features):
    return {name: block.values for name, block in features.blocks.items()}


def cross_validate(learner, groups, folds, inner_by, search, seed=0):
    return Method(learner, search, groups, seed).cross_validate(folds, inner_by)


def fit(learner, groups, inner_by, search, seed=0):
    return Method(learner, search, groups, seed).fit(inner_by)


def predict(learner, labels, classes, model, new):
    return learner.predict(Folds.whole(labels, classes), [model], new)


def simulated_histograms(seed, patients=24, images=3, blocks=4, effect=1.0, classes=2, pixels=400):
    """Histograms that vary by class and by patient."""
    random = np.random.default_rng(seed)
    owners = np.arange(patients).repeat(images)
    labels = owners % classes
    logits = 0.25 * effect * random.normal(size=(classes, blocks, 8))[labels]
    logits += 0.25 * random.normal(size=(patients, blocks, 8))[owners]
    counts = random.multinomial(pixels, np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True)).astype(np.uint32)
    features = histograms({f"b{block}": counts[:, block] for block in range(blocks)})
    return features, Groups(labels, classes, owners, np.arange(len(labels)))


def save_dicom(file, pixels, **tags):
    record = pydicom.Dataset()
    record.SOPClassUID, record.SOPInstanceUID = pydicom.uid.CTImageStorage, pydicom.uid.generate_uid()
    record.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize)
    record.update(tags)
    record.save_as(file, enforce_file_format=True)
