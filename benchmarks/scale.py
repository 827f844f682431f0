"""More cores, and more images than the papers had."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml
from tabulate import tabulate

from benchmarks.commands import CELIAC, GLAUCOMA, command
from benchmarks.data import FUNDUS, LARYNX
from benchmarks.peer_selection import PlainKnn, intersections
from benchmarks.timing import Race, duration, race_table, require, timed, timed_warm
from benchmarks.validation import MAJORITY, SETTINGS, elbp_study, plain_blocks, race_knn, validate
from texbench.config import Config, Overrides, load_config
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.workers import Workers

NESTED_LOPO = SETTINGS[1]


def simulated_study(times: int) -> Study:
    """`times` the paper's training set, and as much again for testing."""
    return elbp_study(Overrides(settings=[f"dataset.simulate={{type: celiac, patients: {171 * times}}}"]))


def extract(config: Config, workers: Workers) -> None:
    with workers.started():
        require(check(config, Runtime(workers, None)).features, "no features")


def second_core(studies: dict[int, Study]) -> Iterator[Race]:
    jobs = {
        "extraction, larynx": partial(extract, load_config(CELIAC, Overrides(LARYNX, "malignant"))),
        "extraction, fundus": partial(extract, load_config(GLAUCOMA, Overrides(FUNDUS, "glaucoma"))),
        **{
            f"nested LOPO, {len(studies[times].cohort.train):,} simulated images": partial(
                validate, studies[times], MAJORITY, NESTED_LOPO
            )
            for times in (1, 4)
        },
    }
    for what, work in jobs.items():
        two, one = (timed(partial(work, Workers(count)), 3)[0] for count in (2, 1))
        yield Race(what, two, "one job", one)


def measured(folder: Path, arguments: list[str], patients: int, images: int, **config: object) -> list[str]:
    cohort = {"type": "celiac", "patients": patients, "images": images}
    dataset = {"simulate": cohort, "positive": "celiac", "columns": {"split": "none"}}
    (folder / "large.yaml").write_text(yaml.safe_dump({"dataset": dataset, "statistics": "none", **config}))
    seconds, peak = command(*arguments, folder / "large.yaml", repeats=1)
    return [duration(seconds), f"{peak:.2f} GB"]


def sections() -> Iterator[tuple[str, str]]:
    studies = {times: simulated_study(times) for times in (1, 2, 4, 10)}
    timed_warm(partial(validate, studies[1], MAJORITY, NESTED_LOPO), 0)
    yield "Two jobs beside one", race_table(list(second_core(studies)))
    races = []
    for study in studies.values():
        blocks, labels = plain_blocks(study, study.cohort.train)
        race = race_knn(study, PlainKnn(intersections(blocks), labels), NESTED_LOPO, most_folds=3)
        races.append(Race(f"{len(labels):,} simulated images", race.ours, race.peer, race.theirs))
    yield "The engine's growth: nested LOPO of ELBP, on one core", race_table(races)
    with tempfile.TemporaryDirectory() as name:
        run, features = (partial(measured, Path(name), each) for each in (["run"], ["features", "--out", "all.npz"]))
        rows = [
            [f"`features`, LBP of {images:,} patches", *features(images // 10, images)]
            for images in (2500, 5000, 10_000)
        ]
        rows.append(
            [
                "`run`, ELBP, nested LOPO, 3,120 images of 870 patients",
                *run(870, 3120, operators="elbp", protocols="lopo"),
            ]
        )
        rows.append(
            ["`run`, LBP, nested 10-fold, 20,000 images of 2,000 patients", *run(2000, 20_000, protocols="kfold")]
        )
    yield (
        "Large simulated cohorts, drawn as they are read, with `statistics: none`",
        tabulate(rows, ["", "time", "memory"], "github"),
    )
