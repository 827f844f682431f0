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
from texbench.experiment.study import Study, prepare
from texbench.features.matrices import Histograms
from texbench.models.file import FORMAT_VERSION, FittedModel, Record
from texbench.operators.composite import Table, Union
from texbench.text import folded
from texbench.validation.modes import fit

Option = TypeVar("Option")


def fit_model(
    config: Config, runtime: Runtime, operator: str | None = None, classifier: str | None = None
) -> tuple[FittedModel, Study]:
    """The model that the `distinct` protocol would test."""
    source = _chosen({each.name: each for each in config.operators}, operator, "operator")
    learner = _chosen({each.title: each for each in config.classifier}, classifier, "classifier")
    members = set(map(folded, source.of)) if isinstance(source, Union) else set()
    sources = (*(each for each in config.operators if folded(each.name) in members), source)
    with runtime.workers.started():
        study = prepare(config.model_copy(update={"operators": sources}), runtime, validating=False)
        method = bind_method(study, source.name, learner, runtime.workers.within_task)
        settings = sorted(study.settings, key=lambda setting: setting.protocol != "distinct")
        inner_by = next(filter(None, (setting.inner_by for setting in settings)), None)
        model = fit(method.learner, method.train, inner_by or "patient", method.selection, config.seed)
    cohort = study.cohort
    features = study.features[source.name].take(cohort.train)
    if isinstance(features, Histograms):
        features = features.only([features.names[block] for block in model.blocks])
        blocks = {name: counts.shape[1] for name, counts in features.blocks.items()}
    else:
        blocks = dict.fromkeys(features.columns, 1)
    record = Record(
        format_version=FORMAT_VERSION,
        texbench=__version__,
        simulated=study.findings.simulated,
        classes=cohort.classes,
        positive=cohort.positive,
        images=ImageKind.of([cohort.images[row] for row in cohort.train]),
        resize=config.dataset.resize,
        fov=config.dataset.mask == "fov",
        masked=cohort.masked,
        mask_files=config.dataset.mask_files,
        columns=config.dataset.columns,
        operators=tuple(
            each.model_copy(update={"file": Path(each.file.name)}) if isinstance(each, Table) else each
            for each in study.config.operators
        ),
        classifier=learner,
        blocks=blocks,
        parameter=model.parameter,
        inner_score=model.inner_score,
    )
    return FittedModel(record, features, method.train.labels), study


def _chosen(options: Mapping[str, Option], name: str | None, what: str) -> Option:
    matching = [option for title, option in options.items() if name is None or folded(title) == folded(name)]
    if len(matching) == 1:
        return matching[0]
    cause = f"the config has {len(options)} {what}s" if name is None else f"the config has no {what} {name!r}"
    raise UserError(f"--{what} NAME must say which one to fit: {cause}. {suggest(name or '', options)}")
