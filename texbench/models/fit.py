"""Choosing and fitting one model on all the training rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from texbench import __version__
from texbench.config import Config
from texbench.data.cohort import Unit
from texbench.errors import UserError, suggest
from texbench.experiment.likeness import ImageKind
from texbench.experiment.probe import fit_familiarity, probe_for
from texbench.experiment.run import bind_method
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.models.file import FORMAT_VERSION, Familiar, FittedModel, Record
from texbench.operators.base import FeatureSource
from texbench.operators.table import tables_in
from texbench.text import folded
from texbench.validation.method import Method
from texbench.validation.rounds import pooled
from texbench.validation.settings import Setting

Option = TypeVar("Option")

_INTERNAL_FOLDS = 5


def fit_model(
    config: Config, runtime: Runtime, operator: str | None = None, classifier: str | None = None
) -> tuple[FittedModel, Study]:
    """The model that the `distinct` protocol would test."""
    source = _chosen({entry.name: entry for entry in config.operators}, operator, "operator")
    chosen_classifier = _chosen({entry.title: entry for entry in config.classifier}, classifier, "classifier")
    with runtime.workers.started():
        study = check(
            config.model_copy(update={"operators": (source,), "classifier": (chosen_classifier,)}),
            runtime,
            validating=False,
        )
        probe = probe_for(study)
        study = study.also_measuring(probe)
        cohort, method = study.cohort, bind_method(study, source.name, chosen_classifier, runtime.workers.within_task)
        settings = sorted(study.config.settings(cohort), key=lambda setting: not setting.is_test)
        inner_by: Unit = next((setting.inner_by for setting in settings if setting.inner_by), "patient")
        model, internal = method.fit(inner_by), _internal_rates(study, method, inner_by)
        familiarity = fit_familiarity(study, probe)
    features = study.features[source.name]
    features = features.only([features.names[block] for block in model.blocks]).take(cohort.train)
    record = Record(
        format_version=FORMAT_VERSION,
        texbench=__version__,
        simulated=study.findings.simulated,
        classes=cohort.classes,
        positive=cohort.positive,
        images=ImageKind.of(cohort.training_images),
        resize=config.dataset.resize,
        fov=config.dataset.mask == "fov",
        crop=config.dataset.crop,
        patches=config.dataset.patches,
        masked=cohort.masked,
        mask_files=config.dataset.mask_files,
        columns=config.dataset.columns,
        operator=study.config.operators[0].with_parts(_without_folders),
        classifier=chosen_classifier,
        blocks={name: block.width for name, block in features.blocks.items()},
        model=model.compacted(),
        seed=config.seed,
        inner_by=inner_by,
        selection=config.selection,
        decision=config.decision,
        internal=internal,
        familiar=Familiar(probe=probe.with_parts(_without_folders), limits=familiarity.limits),
    )
    return FittedModel(record, features, method.train.labels, familiarity.clouds), study


def _internal_rates(study: Study, method: Method, inner_by: Unit) -> dict[str, float]:
    """What `evaluate` measures a collapse against. It is nested, since the scores that tuned a model flatter it."""
    [classifier], patients = study.config.classifier, len(set(method.train.patients.tolist()))
    # The config's own cross-validation is for learners whose folds cost little, and for others a few folds must do.
    settings = study.config.settings(study.cohort) if method.learner.shares_labellings else []
    for setting in [*settings, Setting("kfold", "inner", "patient", inner_by, min(patients, _INTERNAL_FOLDS))]:
        sound = setting.can_subsample and not setting.optimism(method.train, classifier.optimism)
        if sound and not any(setting.problems(study.cohort, study.config.seed)):
            outcomes = pooled(replace(setting, repeats=1).validate(method.calls_only()))
            return {"auc": outcomes.auc, "balanced_accuracy": outcomes.balanced_accuracy}
    return {}


def _without_folders(part: FeatureSource) -> FeatureSource:
    if tables := tables_in([part]):
        return tables[0].model_copy(update={"file": Path(tables[0].file.name)})
    return part


def _chosen(options: Mapping[str, Option], name: str | None, what: str) -> Option:
    matching = [option for title, option in options.items() if name is None or folded(title) == folded(name)]
    if len(matching) == 1:
        return matching[0]
    cause = f"the config has {len(options)} {what}s" if name is None else f"the config has no {what} {name!r}"
    raise UserError(f"--{what} NAME must say which one to fit: {cause}. {suggest(name or '', options)}")
