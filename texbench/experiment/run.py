"""Validating every method of a study under every setting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.classifier import Classifier
from texbench.classifiers.folds import Folds
from texbench.config import Config
from texbench.experiment.analysis import baselines, comparisons, with_uncertainty
from texbench.experiment.duration import LONG_SECONDS, duration, step_title
from texbench.experiment.estimate import Estimate
from texbench.experiment.learning_curve import learning_curve
from texbench.experiment.probe import probe_for, unfamiliar_rows
from texbench.experiment.result import Result
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.experiment.tasks import halving_tasks, permutation_tasks
from texbench.operators.background import BACKGROUND
from texbench.operators.base import FeatureSource
from texbench.stats.controls import Control, control_features, run_controls
from texbench.stats.intervals import can_be_halved
from texbench.stats.resampling import permutation_p
from texbench.validation.binding import bind
from texbench.validation.decision import Deciding
from texbench.validation.method import Method
from texbench.validation.protocols import default_protocols
from texbench.validation.rounds import Round
from texbench.validation.settings import Setting
from texbench.workers import Workers

#: What some tasks are for, and under which setting.
_Purpose = tuple[str, Setting]


def run_experiment(config: Config, runtime: Runtime) -> Result:
    with runtime.workers.started():
        study, workers = check(config, runtime), runtime.workers
        controlled = _control_settings(study)
        probe = probe_for(study) if any(setting.is_test for setting in controlled) else None
        study = study.also_measuring(probe) if probe else study
        expected = duration(study, workers.jobs)
        if runtime.warn and expected.seconds > LONG_SECONDS and not workers.scheduler:
            runtime.warn(f"{config.name} will take about {expected}. It would be faster with {expected.faster}.")
        with workers.progress.planned(expected.steps):
            estimates = [
                estimate
                for source in study.config.operators
                for classifier in study.config.classifier
                for estimate in _estimates(study, source, classifier, workers)
            ]
        if config.statistics.permutations and all(estimate.optimistic for estimate in estimates):
            study.findings.warnings.append(
                "`permutations` tests only sound estimates, and this run has none. Add `lopo`."
            )
        controls = {
            setting: controls_on(study, *setting.cohort_folds(study.cohort, config.seed), workers.within_task)
            for setting in controlled
        }
        unfamiliar = unfamiliar_rows(study, probe) if probe else {}
        return Result(study, estimates, comparisons(estimates), controls, baselines(estimates, controls), unfamiliar)


def bind_method(study: Study, operator: str, classifier: Classifier, workers: Workers) -> Method:
    config, cohort, features = study.config, study.cohort, study.features[operator]
    source = config.source(operator)
    return Method(
        learner=bind(source, classifier, features.take(cohort.train) if cohort.test_sets else features, workers),
        search=config.selection_for(classifier),
        train=cohort.training,
        seed=config.seed,
        tests={name: (cohort.groups.take(rows), features.take(rows)) for name, rows in cohort.test_sets.items()},
        deciding=Deciding(classifier.can_calibrate(source), config.decision, cohort.positive),
    )


def estimate_of(
    study: Study, source: FeatureSource, classifier: Classifier, setting: Setting, rounds: Sequence[Round]
) -> Estimate:
    return Estimate(
        operator=source.name,
        classifier=classifier.title,
        setting=setting,
        blocks=study.features[source.name].names,
        parameter=classifier.parameter,
        members=list(source.fused_shares()),
        rows=setting.rows(study.cohort),
        rounds=rounds,
        positive=study.cohort.positive,
        stated_prevalence=study.config.decision.prevalence,
        optimistic=setting.optimism(study.cohort.training, classifier.optimism),
    )


def _estimates(study: Study, source: FeatureSource, classifier: Classifier, workers: Workers) -> Iterator[Estimate]:
    statistics, settings = study.config.statistics, study.config.settings(study.cohort)
    method, positive = bind_method(study, source.name, classifier, workers.within_task), study.cohort.positive
    sound = [setting for setting in settings if not setting.optimism(method.train, classifier.optimism)]
    tasks: dict[_Purpose, list[Callable[[], object]]] = {}
    for setting in settings:
        tasks["estimate", setting] = [partial(setting.validate, method)]
    for setting in sound:
        if statistics.intervals and setting.can_subsample and can_be_halved(method.train):
            tasks["halves", setting] = list(halving_tasks(method.calls_only(), setting, positive))
        tasks["permutations", setting] = list(permutation_tasks(method.calls_only(), setting, statistics.permutations))
    one_by_one = study.cohort.training_feature_rows > classifier.most_rows_side_by_side
    done = _run_together(tasks, workers, step_title(source, classifier), one_by_one)
    curve_setting = next((setting for setting in sound if setting.can_subsample), None)
    for setting in settings:
        estimate = estimate_of(study, source, classifier, setting, done["estimate", setting][0])
        if setting in sound:
            estimate = with_uncertainty(estimate, study, done.get(("halves", setting), ()))
        if batches := done.get(("permutations", setting)):
            p = permutation_p(estimate.outcomes.balanced_accuracy, np.concatenate(batches).tolist())
            estimate = replace(estimate, p_permutation=p)
        if statistics.learning_curve and setting == curve_setting:
            estimate = replace(estimate, smaller=learning_curve(method, setting, positive, workers))
        yield estimate


def _run_together(
    tasks: dict[_Purpose, list[Callable[[], object]]], workers: Workers, title: str, one_by_one: bool
) -> dict[_Purpose, list[Any]]:
    """As one batch, so that no worker waits for the last task of a group."""
    flat = [task for group in tasks.values() for task in group]
    outcomes = iter(workers.run(call, flat, title, len(flat), one_by_one))
    return {purpose: [next(outcomes) for _ in group] for purpose, group in tasks.items()}


def _control_settings(study: Study) -> list[Setting]:
    """The first cross-validation whose folds keep patients whole, and each test set."""
    if not study.config.statistics.controls:
        return []
    train, settings = study.cohort.training, study.config.settings(study.cohort)
    internal = [setting for setting in settings if setting.can_subsample and not setting.optimism(train)]
    tests = {setting.test_set: setting for setting in reversed(settings) if setting.is_test}
    [default] = default_protocols(train.units("patient").max() + 1, has_test_set=False)
    return [*internal[:1], *reversed(tests.values())] or default.settings()


def controls_on(study: Study, rows: Array, folds: Folds, workers: Workers) -> list[Control]:
    cohort, seed = study.cohort, study.config.seed
    features = control_features(cohort.images, study.features.get(BACKGROUND.name)).take(rows)
    return run_controls(features, cohort.groups.take(rows), folds, seed, workers)
