"""Choosing and fitting one model on all the training rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from texbench import __version__
from texbench.config import Config
from texbench.errors import UserError, suggest
from texbench.experiment.likeness import ImageKind
from texbench.experiment.run import bind_method
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, check
from texbench.models.file import FORMAT_VERSION, FittedModel, Record
from texbench.operators.base import FeatureSource
from texbench.operators.table import tables_in
from texbench.text import folded

Option = TypeVar("Option")


def fit_model(
    config: Config, runtime: Runtime, operator: str | None = None, classifier: str | None = None
) -> tuple[FittedModel, Study]:
    """The model that the `distinct` protocol would test."""
    source = _chosen({entry.name: entry for entry in config.operators}, operator, "operator")
    learner = _chosen({entry.title: entry for entry in config.classifier}, classifier, "classifier")
    with runtime.workers.started():
        study = check(config.model_copy(update={"operators": (source,), "classifier": (learner,)}), runtime, False)
        cohort, method = study.cohort, bind_method(study, source.name, learner, runtime.workers.within_task)
        settings = sorted(study.config.settings(cohort), key=lambda setting: not setting.is_test)
        model = method.fit(next((setting.inner_by for setting in settings if setting.inner_by), "patient"))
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
        classifier=learner,
        blocks={name: block.width for name, block in features.blocks.items()},
        model=model.compacted(),
    )
    return FittedModel(record, features, method.train.labels), study


def _without_folders(part: FeatureSource) -> FeatureSource:
    return next((table.model_copy(update={"file": Path(table.file.name)}) for table in tables_in([part])), part)


def _chosen(options: Mapping[str, Option], name: str | None, what: str) -> Option:
    matching = [option for title, option in options.items() if name is None or folded(title) == folded(name)]
    if len(matching) == 1:
        return matching[0]
    cause = f"the config has {len(options)} {what}s" if name is None else f"the config has no {what} {name!r}"
    raise UserError(f"--{what} NAME must say which one to fit: {cause}. {suggest(name or '', options)}")
