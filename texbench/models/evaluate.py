"""Scoring a frozen model against labels, as a run scores a test set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from texbench.config import Config
from texbench.data.cohort import Cohort
from texbench.data.findings import Findings
from texbench.data.manifest import manifest_rows, read_manifest
from texbench.data.rows import TEST, ManifestRow
from texbench.data.spellings import label_key, usual_spellings
from texbench.errors import UserError, listing, refuse
from texbench.experiment import checks, likeness
from texbench.experiment.analysis import with_uncertainty
from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Frozen, Result
from texbench.experiment.run import controls_on, estimate_of
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import Study, control_sources
from texbench.experiment.survey import form_cohort
from texbench.features.blocks import Features
from texbench.features.extraction import Extractor
from texbench.models.file import FittedModel, Record
from texbench.models.frozen_config import SET_HINT
from texbench.models.inputs import as_fitted, read_tables
from texbench.operators.base import operators_in
from texbench.operators.table import tables_in
from texbench.stats.controls import Control
from texbench.stats.intervals import patients_of_each_class
from texbench.validation.protocols import default_protocols
from texbench.validation.rounds import Round
from texbench.validation.settings import Setting
from texbench.workers import Workers


def evaluate_model(model: FittedModel, name: str, config: Config, runtime: Runtime) -> Result:
    """`config` is the one that `frozen_config` makes of the model and a manifest."""
    record, workers = model.record, runtime.workers
    with workers.started():
        findings, extractor = (
            Findings(simulated=record.simulated),
            Extractor(record.preparation, runtime.cache, workers),
        )
        cohort = _cohort(record, config, extractor, findings)
        study = _without_training_patients(_study(cohort, record, config, findings, extractor), model)
        [setting] = config.settings(study.cohort)
        refuse(_test_set_problems(study, setting))
        findings.warnings += checks.cohort_warnings(config, study.cohort)
        estimate = with_uncertainty(_estimate(model, study, setting, workers.within_task), study)
        controls = _controls(study, setting, workers.within_task) if config.statistics.controls else {}
        unfamiliar = {TEST: model.unfamiliar(study.features)} if record.probe in study.extras else {}
    if not record.probe:
        findings.warnings.append(
            f"{name} is of format 1, so neither unfamiliar images nor a collapse can be flagged. Fit it again."
        )
    frozen = Frozen(name, len(model.labels), record.internal)
    # No test against colour: that control learns from a few of these patients, and the model from other ones.
    return Result(study, [estimate], [], controls, [], unfamiliar, frozen)


def _cohort(record: Record, config: Config, extractor: Extractor, findings: Findings) -> Cohort:
    try:
        listed = manifest_rows(read_manifest(config.dataset), config.dataset, findings, test_set=TEST)
    except UserError as error:
        raise UserError(*error.problems, SET_HINT) from None
    refuse([*findings.problems, *_label_problems(listed, record)])
    rows = [as_fitted(row, record, config.dataset.mask_files) for row in listed]
    refuse(checks.missing_folder_problems(rows, "--root"))
    survey = extractor.survey(rows)
    cohort = form_cohort(survey, config, extractor.workers.within_task, findings)
    cohort = replace(cohort, classes=record.classes, positive=record.positive)
    findings.problems += survey.problems
    if operators := operators_in([record.operator]):
        findings.problems += likeness.new_image_problems(cohort.rows, cohort.images, operators, record.images)
        findings.warnings += likeness.scale_warnings(cohort.rows, cohort.images, record.images)
    refuse(findings.problems)
    if not cohort.rows:
        raise UserError(f"{config.dataset.title}: every image is below `min_size`. Lower it.")
    return cohort


def _study(cohort: Cohort, record: Record, config: Config, findings: Findings, extractor: Extractor) -> Study:
    files = [table.file for table in tables_in(config.operators)]
    tables = read_tables(record, cohort.rows, files[0]) if files else {}
    study = Study(config, cohort, findings, 0, extractor, tables, control_sources(config, cohort))
    return study.also_measuring(record.probe) if record.probe and config.statistics.controls else study


def _label_problems(rows: Sequence[ManifestRow], record: Record) -> Iterator[str]:
    known, places = set(map(label_key, record.classes)), {label_key(row.label): row.place for row in reversed(rows)}
    for key, label in usual_spellings(row.label for row in rows).items():
        if key not in known:
            mapping = ", ".join(f"{name}: [...]" for name in record.classes)
            yield (
                f"{places[key]}: the model has no class {label!r}. Map the labels to its classes with "
                f"--set 'dataset.labels={{{mapping}}}', or leave rows out with `dataset.where`."
            )


def _test_set_problems(study: Study, setting: Setting) -> Iterator[str]:
    yield from checks.subgroup_problems(study.config, study.cohort)
    for problem in setting.problems(study.cohort, study.config.seed):
        yield f"{study.config.dataset.title}: {problem}"


def _without_training_patients(study: Study, model: FittedModel) -> Study:
    """The model holds no ids, but an image that it was trained on gives its patient away by its features."""
    cohort, record, source = study.cohort, model.record, study.config.dataset.title
    # Two people may well have the same few numbers in a table, and blank tiles are alike by nature.
    image_blocks = [name for name in record.blocks if name not in _table_blocks(record)]
    if not image_blocks:
        return study
    trained = set(_signatures(model.features.only(image_blocks)))
    new = study.features[record.operator.name].only(image_blocks)
    seen = [
        signature in trained and not image.blank
        for signature, image in zip(_signatures(new), cohort.images, strict=True)
    ]
    if not any(seen):
        return study
    leaks = np.isin(cohort.groups.patients, cohort.groups.patients[seen])
    cause = f"{source}: the model was trained on {listing((row.path for row in compress(cohort.rows, seen)), 3)}"
    if leaks.all():
        raise UserError(
            f"{cause}, which leaves no new patient. Give other patients, or cross-validate with `texbench run`."
        )
    study.findings.left_out["trained on"] += compress(cohort.rows, leaks)
    study.findings.warnings.append(f"{cause}, so the {leaks.sum()} images of those patients are left out.")
    rest = replace(cohort, rows=list(compress(cohort.rows, ~leaks)), images=list(compress(cohort.images, ~leaks)))
    return _study(rest, record, study.config, study.findings, study.extractor)


def _table_blocks(record: Record) -> set[str]:
    parts = record.operator.parts().items()
    return {prefix + name for prefix, part in parts if tables_in([part]) for name in part.blocks()}


def _signatures(features: Features) -> list[int]:
    """For each image, a hash of all its values."""
    images = (features.take(slice(index, index + 1)).blocks.values() for index in range(len(features)))
    return [hash(b"".join(block.dense().astype(float).tobytes() for block in blocks)) for blocks in images]


def _estimate(model: FittedModel, study: Study, setting: Setting, workers: Workers) -> Estimate:
    record, features = model.record, study.features[model.record.operator.name]
    # The tables of a run name blocks by their place among all the operator's.
    blocks = tuple(map(features.names.index, record.blocks))
    # The file holds every parameter as a float, even a k.
    parameter = next(
        (value for value in record.classifier.grid if value == record.model.parameter), record.model.parameter
    )
    chosen = replace(record.model, blocks=blocks, parameter=parameter)
    scored = Round.single(study.cohort.groups, model.scores(features.only(list(record.blocks)), workers), chosen)
    return estimate_of(study, record.operator, record.classifier, setting, [scored])


def _controls(study: Study, setting: Setting, workers: Workers) -> dict[Setting, list[Control]]:
    """There are no training images to learn a shortcut from, so it is cross-validated within the set."""
    groups = study.cohort.groups
    if np.count_nonzero(patients_of_each_class(groups) >= 2) < 2:
        study.findings.warnings.append(
            f"{study.config.dataset.title}: the controls need two patients a class, and are left out."
        )
        return {}
    [protocol] = default_protocols(len(np.unique(groups.patients)), has_test_set=False)
    folds = protocol.settings()[0].make_folds(groups, study.config.seed)
    return {setting: controls_on(study, study.cohort.test, folds, workers)}
