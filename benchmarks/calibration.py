"""How well the intervals, the paired tests and the shortcut flags hold, on simulated histograms.

The truth of a cohort is the rate, on 1,500 fresh patients, of the model fitted on the whole cohort.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import click
import joblib
import numpy as np
from tabulate import tabulate

from benchmarks import decisions, noise
from benchmarks.cohorts import CLASSIFIERS, EFFECTS, draw_histograms, draw_patients, method_on, table1_patients
from texbench.arrays import Array
from texbench.data.cohort import Groups
from texbench.experiment.tasks import halving_tasks
from texbench.features.blocks import Features, Reals
from texbench.metrics import RATES, Measure
from texbench.stats.comparisons import compare
from texbench.stats.controls import SHORTCUTS, run_controls
from texbench.stats.intervals import Spread, spreads
from texbench.validation.rounds import by_level, measures_of, pooled
from texbench.validation.settings import Setting, TestSetting
from texbench.workers import SERIAL

PARTS = ("fusion", "knn", "svm", "flags", "noise", "votes", "decisions")
FRESH_PATIENTS = 1500
NOISE_SIZES = ((20, 20), (50, 50), (55, 43))
LOPO = Setting("lopo", "inner", "patient", "patient")
KFOLD = Setting("kfold", "inner", "patient", "patient", 10)
DISTINCT = TestSetting("distinct", "inner", "patient", "patient")


@dataclass(frozen=True)
class Cell:
    setting: Setting
    #: In the cohort; or, for distinct sets, in each class of the test set.
    patients: int
    signal: str
    classifier: str = "fusion"


@dataclass(frozen=True)
class Trial:
    """Two operators that are equally good by construction, and the truth of each."""

    spreads: list[dict[Measure, Spread]]
    truths: list[dict[Measure, float]]


CELLS = [
    cell
    for name, under_kfold in (("knn", "svm"), ("fusion", "fusion"))
    for cell in (
        *(Cell(LOPO, patients, signal, name) for patients in (30, 87) for signal in EFFECTS),
        Cell(KFOLD, 60, "medium", under_kfold),
        *(Cell(DISTINCT, patients, signal, name) for patients in (6, 10, 20) for signal in EFFECTS),
    )
]


def run_trial(cell: Cell, seed: Sequence[int]) -> Trial:
    random, effect, distinct = np.random.default_rng(seed), EFFECTS[cell.signal], cell.setting == DISTINCT
    train = table1_patients(random, 40 if distinct else cell.patients)
    test = draw_patients(random, cell.patients, cell.patients)
    # The fresh patients have the class mix of those who are scored, on which plain accuracy depends.
    fresh = draw_patients(random, *[FRESH_PATIENTS // 2] * 2) if distinct else _like(random, train)
    trial = Trial([], [])
    for own, tested, new in zip(*(draw_histograms(random, each, effect) for each in (train, test, fresh)), strict=True):
        method = replace(method_on(cell.classifier, own, train, seed[-1]), tests={"test": (test, tested)})
        halves = [] if distinct else [task() for task in halving_tasks(method, cell.setting, 1)]
        trial.spreads.append(
            {
                measure: spread
                for outcomes in by_level(cell.setting.validate(method)).values()
                for measure, spread in spreads(outcomes, 1, halves, steady=cell.classifier == "fusion").items()
            }
        )
        trial.truths.append(measures_of([method.test(method.fit("patient"), fresh, new)], 1))
    return trial


def _like(random: np.random.Generator, cohort: Groups) -> Groups:
    diseased = round(FRESH_PATIENTS * len(set(cohort.patients[cohort.labels == 1])) / len(set(cohort.patients)))
    return draw_patients(random, FRESH_PATIENTS - diseased, diseased)


def coverage_and_width(trials: Sequence[Trial], measure: Measure) -> tuple[float, float]:
    """The share of intervals that hold the truth, and their mean width over 3.92 sd of the error."""
    rows = [
        (spread[measure].value, *spread[measure].interval(), truth[measure])
        for trial in trials
        for spread, truth in zip(trial.spreads, trial.truths, strict=True)
    ]
    value, low, high, true = np.array(rows).T
    return ((low <= true) & (true <= high)).mean(), (high - low).mean() / (3.92 * (value - true).std())


def false_differences(trials: Sequence[Trial], measure: Measure, fixed_models: bool) -> float:
    """Cross-validation compares methods, which are equally good. Fixed models are not, so their true gap is removed."""
    found = []
    for trial in trials:
        first, second = (each[measure] for each in trial.spreads)
        gap = (trial.truths[0][measure] - trial.truths[1][measure]) * fixed_models
        found += [each.p_holm <= 0.05 for each in compare({0: replace(first, value=first.value - gap), 1: second})]
    return float(np.mean(found))


def score_on_noise(name: str, sizes: tuple[int, int], seed: Sequence[int]) -> float:
    """The balanced accuracy of nested LOPO, with one image a patient and no class signal."""
    random, rows = np.random.default_rng(seed), np.arange(sum(sizes))
    groups = Groups(random.permutation(np.arange(2).repeat(sizes)), 2, rows, rows)
    [features] = draw_histograms(random, groups, 0, operators=1)
    method = method_on(name, features, groups, seed[-1])
    return pooled(LOPO.validate(method)).measures(1)[Measure("balanced_accuracy")]


def is_flagged(seed: Sequence[int]) -> bool:
    """Whether shortcuts that follow the patient, and not the class, raise a flag."""
    random = np.random.default_rng(seed)
    groups = table1_patients(random, 30 + 57 * (seed[-1] % 2))
    count = groups.patients.max() + 1
    values: list[Array] = [random.integers(0, 4, (count, 2))[groups.patients] * 1.0]
    values.append(random.normal(size=(count, 30))[groups.patients] + 0.3 * random.normal(size=(len(groups), 30)))
    features = Features(dict(zip(SHORTCUTS, map(Reals, values), strict=True)))
    return any(each.flagged for each in run_controls(features, groups, LOPO.make_folds(groups, 0), seed[-1], SERIAL))


def interval_table(studied: dict[Cell, Sequence[Trial]]) -> str:
    """Each row covers ten measures: four rates and the AUC, by image and by patient."""
    measures, rows, everything = [Measure(rate, level) for level in ("image", "patient") for rate in RATES], [], []
    for cell, trials in studied.items():
        found = np.array([coverage_and_width(trials, measure) for measure in measures])
        truth = np.mean([trial.truths[0][Measure("balanced_accuracy")] for trial in trials])
        compared = [measure for measure in measures if measure.rate in ("balanced_accuracy", "auc")]
        false = max(false_differences(trials, measure, cell.setting == DISTINCT) for measure in compared)
        coverage = f"{found[:, 0].min():.1%} to {found[:, 0].max():.1%}"
        widths = [f"{found[:, 1].mean():.2f}", f"{found[:, 1].max():.2f}"]
        rows.append(
            [
                f"{cell.setting.split_title}, {cell.classifier}",
                cell.patients,
                f"{cell.signal} ({truth:.2f})",
                coverage,
                *widths,
                f"{false:.1%}",
            ]
        )
        everything += found.tolist()
    header = ["protocol", "patients", "signal", "coverage", "mean width", "greatest width", "false differences"]
    coverage, width = np.mean(everything, axis=0)
    return f"{tabulate(rows, header, 'github', disable_numparse=True)}\n\nOn average: {coverage:.1%}, {width:.2f}x.\n"


def noise_table(parallel: joblib.Parallel, cohorts: int, seed: int) -> str:
    def mean(name: str, sizes: tuple[int, int]) -> float:
        return np.mean(parallel(joblib.delayed(score_on_noise)(name, sizes, [seed, each]) for each in range(cohorts)))

    rows = [["{} + {}".format(*sizes), *(f"{mean(name, sizes):.1%}" for name in CLASSIFIERS)] for sizes in NOISE_SIZES]
    return f"Mean balanced accuracy on noise\n\n{tabulate(rows, ['patients', *CLASSIFIERS], 'github')}\n"


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--cohorts", default=300, show_default=True, help="For each cell.")
@click.option("--seed", default=2, show_default=True)
def main(parts: Sequence[str], cohorts: int, seed: int) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    parts = parts or PARTS
    with joblib.Parallel(-1) as parallel:
        for name in (name for name in ("fusion", "knn", "svm") if name in parts):
            studied = {
                cell: parallel(joblib.delayed(run_trial)(cell, [seed, index, cohort]) for cohort in range(cohorts))
                for index, cell in enumerate(CELLS)
                if cell.classifier == name
            }
            click.echo(f"Intervals, on {cohorts} simulated cohorts a cell\n\n{interval_table(studied)}")
        if "flags" in parts:
            flags = parallel(joblib.delayed(is_flagged)([seed, cohort]) for cohort in range(2 * cohorts))
            click.echo(f"A shortcut was flagged in {sum(flags)} of {len(flags)} simulated cohorts with no signal.\n")
        if "noise" in parts:
            click.echo(noise.table(parallel, cohorts, seed))
        if "votes" in parts:
            click.echo(noise_table(parallel, cohorts // 3, seed))
        if "decisions" in parts:
            click.echo("\n".join(decisions.tables(parallel, cohorts // 3)))


if __name__ == "__main__":
    main()
