"""Validating every method of a study under every setting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

from texbench.classifiers.classifier import Classifier
from texbench.config import Config
from texbench.experiment.result import Comparison, Estimate, Result
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.experiment.tasks import halving_tasks, permutation_tasks
from texbench.metrics import Measure
from texbench.operators.background import BACKGROUND
from texbench.stats.comparisons import compare
from texbench.stats.controls import Control, control_features, run_controls
from texbench.stats.intervals import spreads, too_few_patients
from texbench.stats.resampling import permutation_p
from texbench.validation.binding import bind
from texbench.validation.method import Method
from texbench.validation.protocols import default_protocols
from texbench.validation.settings import Setting
from texbench.workers import Workers

COMPARED_RATES = ("balanced_accuracy", "auc")
#: Above this, one task fills the cores by itself, and several at once would only take more memory.
_MOST_ROWS_SIDE_BY_SIDE = 1500


def run_experiment(config: Config, runtime: Runtime) -> Result:
    with runtime.workers.started():
        study, workers = check(config, runtime), runtime.workers
        estimates = [
            estimate
            for source in study.config.operators
            for classifier in study.config.classifier
            for estimate in _estimates(study, source.name, classifier, workers)
        ]
        if config.statistics.permutations and all(estimate.optimistic for estimate in estimates):
            study.findings.warnings.append(
                "`permutations` tests only sound estimates, and this run has none. Add `lopo`."
            )
        setting = _control_setting(study) if config.statistics.controls else None
        controls = _controls(study, setting, workers.within_task) if setting else []
        return Result(study, estimates, list(_comparisons(estimates)), controls, setting)


def bind_method(study: Study, operator: str, classifier: Classifier, workers: Workers) -> Method:
    cohort, features = study.cohort, study.features[operator]
    tests = {"test": (cohort.groups.take(cohort.test), features.take(cohort.test))} if len(cohort.test) else {}
    learner = bind(
        study.config.source(operator), classifier, features.take(cohort.train) if tests else features, workers
    )
    return Method(learner, study.config.selection_for(classifier), cohort.training, study.config.seed, tests)


def _estimates(study: Study, operator: str, classifier: Classifier, workers: Workers) -> Iterator[Estimate]:
    cohort, statistics, settings = study.cohort, study.config.statistics, study.config.settings(study.cohort)
    method = bind_method(study, operator, classifier, workers.within_task)
    optimism = {setting: setting.optimism(method.train, classifier.optimism) for setting in settings}
    sound = [setting for setting in settings if not optimism[setting]]
    obstacles = {
        setting: too_few_patients(cohort.groups.take(setting.rows(cohort)), cohort.classes)
        for setting in sound
        if statistics.intervals
    }
    with_interval = [setting for setting, obstacle in obstacles.items() if obstacle is None]
    tasks: dict[tuple[str, Setting], list[Callable[[], object]]] = {}
    for setting in settings:
        tasks["estimate", setting] = [partial(setting.validate, method)]
        refits = setting in with_interval and not setting.is_test
        tasks["halves", setting] = list(halving_tasks(method, setting, cohort.positive)) if refits else []
        tasks["permutations", setting] = list(
            permutation_tasks(method, setting, statistics.permutations if setting in sound else 0)
        )
    flat = [task for group in tasks.values() for task in group]
    outcomes = iter(workers.run(call, flat, operator, len(flat), len(method.train) > _MOST_ROWS_SIDE_BY_SIDE))
    done: dict[tuple[str, Setting], list[Any]] = {key: [next(outcomes) for _ in group] for key, group in tasks.items()}
    for setting in settings:
        estimate = Estimate(
            operator=operator,
            classifier=classifier.title,
            setting=setting,
            blocks=study.features[operator].names,
            members=list(study.config.source(operator).fused_shares()),
            parameter=classifier.parameter,
            rows=setting.rows(cohort),
            rounds=done["estimate", setting][0],
            positive=cohort.positive,
            optimistic=optimism[setting],
            no_interval=obstacles.get(setting),
        )
        spread = (
            spreads(estimate.outcomes, cohort.positive, done["halves", setting]) if setting in with_interval else {}
        )
        permuted = [accuracy for batch in done["permutations", setting] for accuracy in batch]
        p = permutation_p(estimate.outcomes.balanced_accuracy, permuted) if permuted else None
        yield replace(estimate, spreads=spread, p_permutation=p)


def _comparisons(estimates: Sequence[Estimate]) -> Iterator[Comparison]:
    bounded = [estimate for estimate in estimates if estimate.spreads]
    for setting in dict.fromkeys(estimate.setting for estimate in bounded):
        for rate in COMPARED_RATES:
            methods = {estimate: estimate.spreads[Measure(rate)] for estimate in bounded if estimate.setting == setting}
            yield from (Comparison(rate, difference) for difference in compare(methods))


def _control_setting(study: Study) -> Setting:
    """The first setting whose folds keep patients whole, or else the default one."""
    cohort = study.cohort
    [default] = default_protocols(cohort.training.units("patient").max() + 1, False)
    settings = [*study.config.settings(cohort), *default.settings(cohort)]
    return next(setting for setting in settings if not setting.optimism(cohort.training))


def _controls(study: Study, setting: Setting, workers: Workers) -> list[Control]:
    cohort, seed = study.cohort, study.config.seed
    rows, folds = setting.cohort_folds(cohort, seed)
    features = control_features(cohort.images, study.features.get(BACKGROUND.name)).take(rows)
    return run_controls(features, cohort.groups.take(rows), folds, seed, workers)
