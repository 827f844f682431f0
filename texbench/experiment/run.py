"""Running an experiment."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from texbench.classifiers.base import ALWAYS_TRAINS, Classifier, Folds
from texbench.config import Config
from texbench.experiment.result import Comparison, Estimate, Result, Timing
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, prepare
from texbench.experiment.validating import Method, Task, optimism
from texbench.metrics import Measure
from texbench.stats.comparisons import compare
from texbench.stats.controls import Control, control_features, run_controls
from texbench.stats.intervals import Spread, spreads, too_few_patients
from texbench.stats.resampling import HALVINGS, permutation_p
from texbench.validation.modes import make_folds
from texbench.validation.protocols import Mode, Setting, default_protocols
from texbench.validation.selection import Sfs
from texbench.workers import Workers

COMPARED_RATES = ("balanced_accuracy", "auc")
#: The rows of the celiac paper's Table 4.
TIMED: tuple[tuple[str, Mode], ...] = (
    ("loocv", "outer"),
    ("lopo", "outer"),
    ("distinct", "inner"),
    ("loocv", "inner"),
    ("lopo", "inner"),
)
#: Above this, one task fills the cores by itself, and several at once would only take more memory.
_MOST_ROWS_SIDE_BY_SIDE = 1500


def run_experiment(config: Config, runtime: Runtime) -> Result:
    with runtime.workers.started():
        study, workers = prepare(config, runtime), runtime.workers
        found = [
            pair
            for operator in study.features
            for classifier in study.config.classifier
            for pair in _estimates(study, operator, classifier, workers)
        ]
        if config.statistics.permutations and all(estimate.optimistic for estimate, _ in found):
            study.findings.warnings.append(
                "`permutations` tests only sound estimates, and this run has none. Add `lopo`."
            )
        setting = _control_setting(study) if config.statistics.controls else None
        return Result(
            config=study.config,
            cohort=study.cohort,
            findings=study.findings,
            estimates=[estimate for estimate, _ in found],
            comparisons=list(_comparisons(found)),
            controls=_controls(study, setting, workers.within_task) if setting else [],
            control_setting=setting,
            timings=list(_timings(study, workers.within_task)),
        )


def bind_method(study: Study, operator: str, classifier: Classifier, workers: Workers) -> Method:
    cohort, features = study.cohort, study.features[operator]
    return Method(
        learner=classifier.bind(features.take(cohort.train) if len(cohort.test) else features, workers),
        selection=study.config.selection_for(classifier),
        train=cohort.groups.take(cohort.train),
        test=cohort.groups.take(cohort.test),
        test_features=features.take(cohort.test) if len(cohort.test) else None,
        positive=cohort.positive,
        seed=study.config.seed,
    )


def _estimates(
    study: Study, operator: str, classifier: Classifier, workers: Workers
) -> Iterator[tuple[Estimate, dict[Measure, Spread]]]:
    cohort, statistics = study.cohort, study.config.statistics
    method = bind_method(study, operator, classifier, workers.within_task)
    scored = {setting: method.test if setting.protocol == "distinct" else method.train for setting in study.settings}
    sound = [setting for setting in study.settings if not optimism(setting, method.train, classifier)]
    obstacles = {
        setting: too_few_patients(scored[setting], cohort.classes) for setting in sound if statistics.intervals
    }
    with_interval = [setting for setting, obstacle in obstacles.items() if obstacle is None]
    tasks = [Task(method, setting, "estimate") for setting in study.settings]
    tasks += [
        Task(method, s, "half", index)
        for s in with_interval
        if s.protocol != "distinct"
        for index in range(2 * HALVINGS)
    ]
    tasks += [Task(method, s, "permutation", index) for s in sound for index in range(statistics.permutations)]
    one_by_one = len(method.train) > _MOST_ROWS_SIDE_BY_SIDE
    done: dict[tuple[Setting, str], list[Any]] = defaultdict(list)
    for task, outcome in zip(tasks, workers.run(Task.run, tasks, operator, len(tasks), one_by_one), strict=True):
        done[task.setting, task.kind].append(outcome)
    for setting in study.settings:
        estimate = Estimate(
            operator=operator,
            classifier=classifier.title,
            setting=setting,
            blocks=study.features[operator].names,
            parameter=classifier.parameter,
            rows=cohort.test if setting.protocol == "distinct" else cohort.train,
            rounds=done[setting, "estimate"][0],
            positive=cohort.positive,
            optimistic=optimism(setting, method.train, classifier),
            no_interval=obstacles.get(setting),
        )
        spread = spreads(estimate.outcomes, cohort.positive, done[setting, "half"]) if setting in with_interval else {}
        tested = Measure("balanced_accuracy")
        permuted = [measures[tested] for measures in done[setting, "permutation"]]
        p = permutation_p(estimate.measures[tested], permuted) if permuted else None
        yield replace(estimate, bounds={key: each.interval() for key, each in spread.items()}, p_permutation=p), spread


def _comparisons(found: Sequence[tuple[Estimate, dict[Measure, Spread]]]) -> Iterator[Comparison]:
    for setting in dict.fromkeys(estimate.setting for estimate, spread in found if spread):
        for rate in COMPARED_RATES:
            methods = {
                estimate: spread[Measure(rate)] for estimate, spread in found if estimate.setting == setting and spread
            }
            yield from (Comparison(rate, difference) for difference in compare(methods))


def _control_setting(study: Study) -> Setting:
    """The first setting whose folds keep patients whole, or else the default one."""
    groups = study.cohort.groups.take(study.cohort.train)
    [default] = default_protocols(len(np.unique(groups.patients)), False)
    return next(setting for setting in [*study.settings, *default.settings()] if not optimism(setting, groups))


def _controls(study: Study, setting: Setting, workers: Workers) -> list[Control]:
    cohort, seed = study.cohort, study.config.seed
    rows = np.arange(len(cohort.rows)) if setting.protocol == "distinct" else cohort.train
    groups = cohort.groups.take(rows)
    if setting.protocol == "distinct":
        folds = Folds(groups.labels, groups.classes, np.where(np.isin(rows, cohort.test), 0, ALWAYS_TRAINS), 1)
    else:
        folds = make_folds(groups, setting, seed)
    features = [each.take(rows) for each in control_features(cohort.images, study.background)]
    return run_controls(features, groups, folds, seed, workers)


def _timings(study: Study, workers: Workers) -> Iterator[Timing]:
    """As in the paper: one validation from the histograms on, with selection limited to one block."""
    settings = {(setting.protocol, setting.mode): setting for setting in reversed(study.settings)}
    if not all(key in settings for key in TIMED):
        return
    operator = max(study.features, key=lambda name: len(study.features[name].names))
    classifier = study.config.classifier[0]
    one_block = Sfs(max_blocks=1, criterion=study.config.selection_for(classifier).criterion)
    for key in TIMED:
        start = time.perf_counter()
        # A new learner each time, so that no row gains from the similarities of another.
        replace(bind_method(study, operator, classifier, workers), selection=one_block).validate(settings[key])
        yield Timing(operator, classifier.title, settings[key], time.perf_counter() - start)
