"""More cores, and more images than the papers had."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml
from tabulate import tabulate

from benchmarks.commands import CELIAC, command
from benchmarks.data import LARYNX
from benchmarks.peer_selection import PlainKnn, intersections
from benchmarks.timing import Race, duration, race_table, require, timed, timed_warm
from benchmarks.validation import MAJORITY, SETTINGS, elbp_study, plain_blocks, race_knn, validate
from texbench.config import Config, Overrides, load_config
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.workers import Workers

NESTED_LOPO = SETTINGS[1]
_FEATURES, _KNN = ["features", "--out", "all.npz"], {"classifier": "knn"}
#: What is timed, its arguments, patients, images and config.
_COMMANDS = [
    ("`features`, LBP", _FEATURES, 50, 500, {"operators": "lbp"}),
    ("`features`, LBP", _FEATURES, 500, 5000, {"operators": "lbp"}),
    ("`run`, the default method", ["run"], 60, 200, {}),
    ("`run`, the default method", ["run"], 600, 2000, {}),
    ("`run`, ELBP and kNN, nested LOPO", ["run"], 600, 2000, {**_KNN, "operators": "elbp", "protocols": "lopo"}),
    ("`run`, LBP and kNN, nested 10-fold", ["run"], 500, 5000, {**_KNN, "operators": "lbp", "protocols": "kfold"}),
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


def measured(folder: Path, arguments: list[str], patients: int, images: int, config: dict[str, str]) -> list[str]:
    cohort = {"type": "celiac", "patients": patients, "images": images}
    dataset = {"simulate": cohort, "positive": "celiac", "columns": {"split": "none"}}
    (folder / "large.yaml").write_text(yaml.safe_dump({"dataset": dataset, "statistics": "none", **config}))
    seconds, peak = command(*arguments, folder / "large.yaml", repeats=1)
    return [duration(seconds), f"{peak:.2f} GB"]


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
            [what, f"{images:,}", f"{patients:,}", *measured(Path(name), arguments, patients, images, config)]
            for what, arguments, patients, images, config in _COMMANDS
        ]
    yield (
        "Large simulated cohorts, drawn as they are read, with `statistics: none`",
        tabulate(rows, ["", "images", "patients", "time", "memory"], "github"),
    )
