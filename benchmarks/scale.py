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
from benchmarks.data import LARYNX, images_under
from benchmarks.peer_selection import PlainKnn, intersections
from benchmarks.timing import Race, duration, race_table, require, timed_warm
from benchmarks.validation import MAJORITY, SETTINGS, elbp_study, plain_blocks, race_knn, validate
from texbench.classifiers import ridge_solvers
from texbench.config import Config, Overrides, load_config
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.workers import Workers

NESTED_LOPO = SETTINGS[1]
_BARE = ["run", "--set", "statistics=none"]
_KNN = [*_BARE, "--set", "classifier=knn", "--set", "operators=elbp", "--set", "protocols=lopo"]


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
        two, one = (timed_warm(partial(work, Workers(count)), 2)[0] for count in (2, 1))
        yield Race(what, two, "one job", one)


def from_files(folder: Path, patients: int, images: int) -> dict[str, str]:
    """Each command in turn on a simulated cohort that is saved as files, with a second cohort as the new images."""
    study, new = folder / f"study{images}", folder / f"new{images}"
    config, model, listed = study.with_suffix(".yaml"), study.with_suffix(".model"), new / "manifest.csv"
    for seed, cohort in enumerate((study, new)):
        command("simulate", "celiac", cohort, "--patients", patients, "--images", images, "--seed", seed, repeats=1)
    steps = {
        "`init`": ["init", study, "--column", "split=none", "--out", folder],
        "`check`": ["check", config],
        "`features`": ["features", config, "--out", "all.npz"],
        "`run`": ["run", config],
        "`run`, ELBP with kNN, no statistics": [*_KNN, config],
        "`fit`": ["fit", config, "--out", model],
        "`predict` as many again": ["predict", model, listed, "--out", "new.csv"],
        "`evaluate` on those": ["evaluate", model, listed, "--out", "new"],
        "`explain` one": ["explain", model, images_under(new)[0], "--out", "maps"],
    }
    return {what: _cost(*arguments) for what, arguments in steps.items()}


def many_patches(folder: Path) -> str:
    cohort = {"type": "celiac", "patients": 400, "images": 6250}
    dataset = {"simulate": cohort, "positive": "celiac", "columns": {"split": "none"}, "patches": 32}
    (folder / "patches.yaml").write_text(yaml.safe_dump({"dataset": dataset}))
    return _cost(*_BARE, folder / "patches.yaml")


def _cost(*arguments: object) -> str:
    seconds, peak = command(*arguments, repeats=1)
    return f"{duration(seconds)}, {peak:.2f} GB"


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
        small, large = from_files(Path(name), 20, 300), from_files(Path(name), 200, 3000)
        header = ["", "300 images of 20 patients", "3,000 of 200"]
        yield "Simulated cohorts", tabulate([[what, small[what], large[what]] for what in small], header, "github")
        yield "`run` on 100,000 simulated patches of 400 patients, no statistics", many_patches(Path(name))
    yield "Ridge on 5,256 larynx patches", tabulate(low_rank_loss(), ["", "balanced accuracy", "AUC"], "github")
