"""More cores, and more images than the papers had."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import yaml
from tabulate import tabulate

import texbench
from benchmarks.commands import CELIAC, command
from benchmarks.data import LARYNX
from benchmarks.peer_selection import PlainKnn, intersections
from benchmarks.timing import Race, duration, race_table, require, timed, timed_warm
from benchmarks.validation import MAJORITY, SETTINGS, elbp_study, plain_blocks, race_knn, validate
from texbench.classifiers import ridge_solvers
from texbench.config import Config, Overrides, load_config
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.workers import Workers

NESTED_LOPO = SETTINGS[1]
_FEATURES = ["features", "--out", "all.npz"]
_BARE = ["run", "--set", "statistics=none"]
_KNN = [*_BARE, "--set", "classifier=knn", "--set", "operators=elbp", "--set", "protocols=lopo"]
#: What is timed, its arguments, patients and images.
_COMMANDS = [
    ("`features`", _FEATURES, 20, 300),
    ("`features`", _FEATURES, 200, 3000),
    ("`run`", ["run"], 20, 300),
    ("`run`", ["run"], 200, 3000),
    ("`run`, ELBP with kNN, no statistics", _KNN, 200, 3000),
    ("`run`, 100,000 patches, no statistics", [*_BARE, "--set", "dataset.patches=32"], 400, 6250),
]


def simulated_study(times: int) -> Study:
    """`times` the paper's training set, and as much again for testing."""
    return elbp_study(Overrides(settings=[f"dataset.simulate={{type: celiac, patients: {171 * times}}}"]))


def extract(config: Config, workers: Workers) -> None:
    with workers.started():
        require(check(config, Runtime(workers, None)).features, "no features")


def second_core(studies: dict[int, Study]) -> Iterator[Race]:
    jobs = {
        "extraction, larynx": partial(extract, load_config(CELIAC, Overrides(LARYNX, "malignant"))),
        **{
            f"nested LOPO, {len(studies[times].cohort.train):,} simulated images": partial(
                validate, studies[times], MAJORITY, NESTED_LOPO
            )
            for times in (1, 4)
        },
    }
    for what, work in jobs.items():
        two, one = (timed(partial(work, Workers(count)), 1)[0] for count in (2, 1))
        yield Race(what, two, "one job", one)


def measured(folder: Path, arguments: list[str], patients: int, images: int) -> list[str]:
    cohort = {"type": "celiac", "patients": patients, "images": images}
    dataset = {"simulate": cohort, "positive": "celiac", "columns": {"split": "none"}}
    (folder / "large.yaml").write_text(yaml.safe_dump({"dataset": dataset}))
    seconds, peak = command(*arguments, folder / "large.yaml", repeats=1)
    return [duration(seconds), f"{peak:.2f} GB"]


def low_rank_loss() -> Iterator[list[str]]:
    """The default on real patches, few enough to solve both ways."""
    larynx = {"manifest": LARYNX, "positive": "malignant", "columns": {"split": "none"}, "patches": 42}
    for form, most_exact_rows in (("exact", 10_000), ("low rank", 0)):
        with patch.object(ridge_solvers, "MOST_EXACT_ROWS", most_exact_rows):
            rates = texbench.run({"dataset": larynx, "statistics": "none"}).estimates[-1].rates
        yield [form, f"{rates['balanced_accuracy']:.1%}", f"{rates['auc']:.3f}"]


def sections() -> Iterator[tuple[str, str]]:
    studies = {times: simulated_study(times) for times in (1, 2, 4)}
    timed_warm(partial(validate, studies[1], MAJORITY, NESTED_LOPO), 0)
    yield "Two jobs beside one", race_table(list(second_core(studies)))
    races = []
    for study in studies.values():
        blocks, labels = plain_blocks(study, study.cohort.train)
        race = race_knn(study, PlainKnn(intersections(blocks), labels), NESTED_LOPO, most_folds=2)
        races.append(Race(f"{len(labels):,} simulated images", race.ours, race.peer, race.theirs))
    yield "The engine's growth: nested LOPO of ELBP, on one core", race_table(races)
    with tempfile.TemporaryDirectory() as name:
        rows = [
            [what, f"{images:,}", f"{patients:,}", *measured(Path(name), arguments, patients, images)]
            for what, arguments, patients, images in _COMMANDS
        ]
    yield (
        "Large simulated cohorts, drawn as they are read",
        tabulate(rows, ["", "images", "patients", "time", "memory"], "github"),
    )
    yield "Ridge on 5,256 larynx patches", tabulate(low_rank_loss(), ["", "balanced accuracy", "AUC"], "github")
