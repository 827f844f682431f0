"""Nested LOPO of kernel ridge on LBP, on one core, from the histograms on."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from himalaya.kernel_ridge import KernelRidgeCV
from sklearn import config_context
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut

from benchmarks.data import LARYNX
from benchmarks.timing import Race, race_table, require, timed, timed_warm
from texbench.classifiers import Ridge
from texbench.classifiers.gaussian import GaussianKernel
from texbench.config import load_config
from texbench.experiment.run import bind_method
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.experiment.tasks import permutation_tasks
from texbench.validation.rounds import Round
from texbench.validation.settings import Setting
from texbench.workers import SERIAL, Workers

Array = np.ndarray
LOPO = Setting("lopo", "inner", "patient", "patient")
PENALTIES = Ridge().grid
#: The peers have no free intercept, and a large constant in the kernel stands for one.
_INTERCEPT = 100


def by_scikit_learn(splitter: GroupKFold, kernel: Array, targets: Array, patients: Array, new: Array) -> Array:
    """On a precomputed kernel, without GridSearchCV's overhead or input checks."""
    errors = np.zeros(len(PENALTIES))
    for train, test in splitter.split(kernel, groups=patients):
        own, across = kernel[train].take(train, axis=1), kernel[test].take(train, axis=1)
        for index, penalty in enumerate(PENALTIES):
            found = KernelRidge(penalty, kernel="precomputed").fit(own, targets[train]).predict(across)
            errors[index] += ((found - targets[test]) ** 2).sum()
    return KernelRidge(PENALTIES[errors.argmin()], kernel="precomputed").fit(kernel, targets).predict(new)


def by_himalaya(kernel: Array, targets: Array, patients: Array, new: Array) -> Array:
    splits = list(GroupKFold(5).split(kernel, groups=patients))
    model = KernelRidgeCV(PENALTIES, kernel="precomputed", cv=splits, warn=False)
    return model.fit(kernel, targets[:, None]).predict(new)[:, 0]


PEERS: dict[str, Callable[..., Array]] = {
    "scikit-learn, the same folds": partial(by_scikit_learn, LeaveOneGroupOut()),
    "scikit-learn, 5 inner folds": partial(by_scikit_learn, GroupKFold(5)),
    "himalaya, 5 inner folds": by_himalaya,
}


def validate(study: Study) -> Round:
    return LOPO.validate(bind_method(study, "lbp", Ridge(), SERIAL).calls_only())[0]


def permute(study: Study) -> None:
    for task in permutation_tasks(bind_method(study, "lbp", Ridge(), SERIAL).calls_only(), LOPO, 199):
        task()


def races(study: Study) -> Iterator[Race]:
    """The peers are given their kernel, and are timed on two outer folds."""
    groups, kernel = study.cohort.training, GaussianKernel(study.features["lbp"]).matrix + _INTERCEPT
    (ours, found), count = timed_warm(partial(validate, study)), groups.patients.max() + 1
    what, held_out = f"{len(groups):,} images, {count} patients", [groups.patients == patient for patient in (0, 1)]

    def two_folds(peer: Callable[..., Array]) -> Array:
        lifts = []
        for rows in held_out:
            targets = groups.labels[~rows] * 1.0
            fitted = peer(kernel[~rows][:, ~rows], targets, groups.patients[~rows], kernel[rows][:, ~rows])
            lifts.append(fitted - targets.mean())
        return np.concatenate(lifts)

    for name, peer in PEERS.items():
        with config_context(assume_finite=True, skip_parameter_validation=True):
            theirs, lifts = timed(partial(two_folds, peer), 0)
        scores = np.concatenate([found.outcomes.scores[rows, 1] for rows in held_out])
        require(np.corrcoef(lifts, scores)[0, 1] > 0.8, f"{name} scores the images otherwise")
        yield Race(what, ours, name, theirs * count / 2)
    yield Race(what, ours, "texbench, 199 permutations", timed(partial(permute, study), 0)[0])


def sections() -> Iterator[tuple[str, str]]:
    datasets = [
        {"manifest": LARYNX, "positive": "malignant"},
        {"simulate": {"type": "celiac", "patients": 286, "images": 286}, "positive": "celiac"},
        {"simulate": {"type": "celiac", "patients": 120, "images": 1000}, "positive": "celiac"},
    ]
    found = []
    for dataset in datasets:
        config = load_config({"dataset": {**dataset, "columns": {"split": "none"}}, "operators": "lbp"})
        found += races(check(config, Runtime(Workers(), None)))
    yield "Nested LOPO of ridge, on the larynx set and on two simulated cohorts", race_table(found)
