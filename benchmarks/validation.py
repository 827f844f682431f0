"""Every protocol and mode beside its peer, on one core, from the histograms on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.data import LARYNX, ROOT
from benchmarks.peer_selection import PlainKnn, PlainSvm, intersections
from benchmarks.timing import Race, race_table, require, timed, timed_warm
from texbench.classifiers import Knn, Svm
from texbench.classifiers.classifier import Classifier
from texbench.config import Overrides, load_config
from texbench.experiment.run import bind_method
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.validation.method import MOST_INNER_FOLDS
from texbench.validation.rounds import Round
from texbench.validation.selection import Selection, Sfs
from texbench.validation.settings import Setting, TestSetting
from texbench.validation.splits import balanced_folds
from texbench.workers import SERIAL, Workers

MAJORITY = Knn(votes="majority")
_SPLITS = (("loocv", "image", None), ("lopo", "patient", None), ("lofo", "frame", None), ("kfold", "patient", 10))
SETTINGS = [
    *(Setting(protocol, "inner", by, "image", folds) for protocol, by, folds in _SPLITS),
    *(Setting(protocol, "outer", by, None, folds) for protocol, by, folds in _SPLITS),
    TestSetting("distinct", "inner", "patient", "image"),
]
_SAMPLED_FOLDS = 20


def elbp_study(overrides: Overrides) -> Study:
    overrides = replace(overrides, settings=["operators=elbp", *overrides.settings])
    return check(load_config(ROOT / "configs" / "celiac_lopo.yaml", overrides), Runtime(Workers(), None))


def validate(
    study: Study, classifier: Classifier, setting: Setting, workers: Workers = SERIAL, most: int = 10
) -> Round:
    selection = (
        Sfs(criterion="accuracy", max_blocks=most) if isinstance(classifier, Knn) else Selection(criterion="accuracy")
    )
    return setting.validate(replace(bind_method(study, "elbp", classifier, workers), search=selection))[0]


def plain_blocks(study: Study, rows: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    blocks = study.features["elbp"].take(rows).blocks.values()
    return [block.dense() for block in blocks], study.cohort.groups.labels[rows]


def sampled(count: int, most: int = _SAMPLED_FOLDS) -> tuple[list[int], str]:
    folds = np.unique(np.linspace(0, count - 1, most).astype(int)).tolist()
    return folds, f", from {len(folds)} of {count} folds" if len(folds) < count else ""


def race_knn(study: Study, plain: PlainKnn, setting: Setting, most_folds: int = _SAMPLED_FOLDS) -> Race:
    """The peer has its matrices already; texbench's time includes its own."""
    ours, found = timed(partial(validate, study, MAJORITY, setting))
    train = study.cohort.groups.take(study.cohort.train)
    folds, units, note = setting.make_folds(train, 0).held_out_by, train.units(setting.inner_by or "image"), ""
    if setting.protocol == "distinct":
        rows = np.arange(len(study.cohort.rows))
        theirs, outcome = timed(partial(plain.nested_fold, np.where(rows < len(train), -1, 0), 0, rows))
        pairs = [(0, outcome, slice(None))]
    elif setting.inner_by:
        chosen, note = sampled(folds.max() + 1, most_folds)
        theirs, pairs = timed(
            lambda: [(fold, plain.nested_fold(folds, fold, units), folds == fold) for fold in chosen], 0
        )
        theirs *= (folds.max() + 1) / len(chosen)
    else:
        theirs, outcome = timed(partial(plain.outer, folds))
        pairs = [(0, outcome, slice(None))]
    for fold, (blocks, k, calls), rows in pairs:
        same = (tuple(blocks), k) == (found.models[fold].blocks, found.models[fold].parameter)
        require(same and (calls == found.outcomes.predicted[rows]).all(), f"{setting.title}: fold {fold} differs")
    return Race(setting.title, ours, f"NumPy{note}", theirs)


def race_svm(study: Study, plain: PlainSvm, setting: Setting) -> Race:
    ours, found = timed(partial(validate, study, Svm(), setting), 0)
    train, distinct = study.cohort.groups.take(study.cohort.train), setting.protocol == "distinct"
    folds = (
        np.where(np.arange(len(plain.labels)) < len(train), -1, 0)
        if distinct
        else setting.make_folds(train, 0).held_out_by
    )

    def nested(fold: int) -> np.ndarray:
        rows = np.flatnonzero(folds != fold)
        cost, _ = plain.tune(rows, balanced_folds(rows, plain.labels[rows], MOST_INNER_FOLDS, [0]))
        return (
            plain.predict(np.flatnonzero(folds == fold), rows, [cost])[0]
            == found.outcomes.predicted[found.fold_of_row == fold]
        )

    if setting.inner_by:
        chosen, note = sampled(folds.max() + 1)
        theirs, agreed = timed(lambda: np.concatenate([*map(nested, chosen)]), 0)
        theirs *= (folds.max() + 1) / len(chosen)
    else:
        theirs, (_, calls) = timed(partial(plain.tune, np.arange(len(train)), folds), 0)
        agreed, note = calls == found.outcomes.predicted, ""
    require(agreed.mean() > 0.97, f"{setting.title}: the SVMs agree on only {agreed.mean():.0%}")
    return Race(setting.title, ours, f"scikit-learn{note}", theirs)


def sections() -> Iterator[tuple[str, str]]:
    studies = {"simulated": elbp_study(Overrides()), "larynx": elbp_study(Overrides(LARYNX, "malignant"))}
    for name, study in studies.items():
        cohort, real = study.cohort, name != "simulated"
        blocks, labels = plain_blocks(study, np.r_[cohort.train, cohort.test])
        matrices, count = intersections(blocks), len(cohort.train)
        everything, own = PlainKnn(matrices, labels), PlainKnn(matrices[:, :count, :count], labels)
        validate(study, MAJORITY, SETTINGS[-1])
        races = [
            race_knn(study, everything if setting.protocol == "distinct" else own, setting)
            for setting in SETTINGS[: None if real else 2]
        ]
        for majority, setting in zip(races[:2], SETTINGS, strict=False):
            for votes in ("weighted", "balanced"):
                seconds, _ = timed(partial(validate, study, Knn(votes=votes), setting))
                races.append(
                    Race(f"{setting.title}, {votes} votes", seconds, "texbench, majority votes", majority.ours)
                )
        size = f"{count} {name} images of {len(set(cohort.groups.patients[cohort.train]))} patients"
        yield f"kNN with forward selection of ELBP's 27 blocks, on {size}", race_table(races)
    timed_warm(partial(validate, study, Svm(), SETTINGS[-1]), 0)
    yield (
        "The linear SVM, on the larynx images",
        race_table([race_svm(study, PlainSvm.of(blocks, labels), setting) for setting in SETTINGS]),
    )
