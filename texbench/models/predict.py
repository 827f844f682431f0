"""Scoring new images with a fitted model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from texbench.classifiers.base import Model, Predictions
from texbench.data.column_names import USUAL_TITLES
from texbench.data.findings import Findings
from texbench.data.folders import images_under, is_mask
from texbench.data.manifest import image_file, says_simulated
from texbench.data.rows import ManifestRow
from texbench.data.sheets import SHEETS, read_sheet
from texbench.errors import UserError, listing, refuse
from texbench.experiment import checks, likeness
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import gather_features
from texbench.features.extraction import Examined, Extractor
from texbench.features.matrices import Features, Histograms
from texbench.features.tables import read_table
from texbench.images.files import ImageFile
from texbench.images.info import ImageInfo
from texbench.images.preparation import Preparation
from texbench.models.file import FittedModel, Record
from texbench.operators.base import FeatureSource, Operator
from texbench.validation.modes import predict


@dataclass(frozen=True)
class Scored:
    samples: Sequence[ManifestRow]
    predictions: Predictions
    findings: Findings


def predict_inputs(
    model: FittedModel, inputs: Sequence[Path], runtime: Runtime, root: Path | None = None, table: Path | None = None
) -> Scored:
    record, findings = model.record, Findings(simulated=model.record.simulated)
    samples = [sample for each in inputs for sample in _samples(each, record, root, findings)]
    refuse(findings.problems)
    with runtime.workers.started():
        if record.table:
            new: Features = _table_features(record, samples, inputs, table)
        elif table:
            raise UserError(f"--table {table}: this model reads images, not a feature table. Leave --table out.")
        else:
            preparation = Preparation(record.resize, record.fov, first_rules=record.images.first_rules)
            reader = Extractor(preparation, runtime.cache, runtime.workers)
            refuse(checks.missing_folder_problems(samples, "--root"))
            counted, facts = count_new_images(samples, record.operators, record.images, reader)
            findings.warnings += likeness.scale_warnings(samples, facts, record.images)
            new = counted.only(list(record.blocks))
            findings.warnings += checks.empty_block_warnings(record.operators[-1].name, new, samples)
        chosen = Model(tuple(range(len(new.names))), record.parameter, record.inner_score)
        learner = record.classifier.bind(model.features, runtime.workers.within_task)
        return Scored(samples, predict(learner, model.labels, len(record.classes), chosen, new), findings)


def count_new_images(
    samples: Sequence[ManifestRow], sources: Sequence[FeatureSource], kind: likeness.ImageKind, reader: Extractor
) -> tuple[Histograms, list[ImageInfo]]:
    """The blocks of the last of some fitted operators, on images that must be like the ones it was fitted on."""
    operators = [each for each in sources if isinstance(each, Operator)]
    images = reader.examine([Examined(sample) for sample in samples], operators, "features")
    readable, facts = [image.sample for image in images if image.facts], [each.facts for each in images if each.facts]
    unreadable = [image.problem for image in images if image.problem]
    refuse([*unreadable, *likeness.new_image_problems(readable, facts, operators, kind)])
    features = gather_features(sources, images, {})[sources[-1].name]
    assert isinstance(features, Histograms)
    return features, facts


def _samples(source: Path, record: Record, root: Path | None, findings: Findings) -> Iterator[ManifestRow]:
    if source.suffix.lower() in SHEETS and not source.is_dir():
        yield from _listed_samples(source, record, root, findings)
    elif record.masked and not record.table:
        findings.problems.append(
            f"{source}: the model was fitted inside masks. Give a manifest with `path` and `mask` columns."
        )
    elif files := _images_in(source, findings) if source.is_dir() else [source]:
        for file in files:
            yield ManifestRow(_as_fitted(ImageFile(file.absolute()), record), file.as_posix(), "input")
    else:
        findings.problems.append(f"{source}: this folder holds no image. Check the path.")


def _images_in(folder: Path, findings: Findings) -> list[Path]:
    files = {file: is_mask(file.relative_to(folder)) for file in images_under(folder)}
    if masks := [file for file, mask in files.items() if mask]:
        findings.warnings.append(f"{listing(masks, 3)}: named like masks, and so not scored.")
    return [file for file, mask in files.items() if not mask]


def _listed_samples(file: Path, record: Record, root: Path | None, findings: Findings) -> Iterator[ManifestRow]:
    titles = [record.columns.path, *([record.table.column] if record.table else []), *USUAL_TITLES["path"]]
    sheet = read_sheet(file, titles, "manifest", "Call the column of images `path`.")
    findings.simulated |= says_simulated(sheet)
    paths = sheet.column(next(filter(sheet.has, titles)))
    masks: Sequence[str | None] = [None] * len(paths)
    # Masks are read as in training: features from another region would not match the model's.
    if record.masked and not record.table:
        names = [record.columns.mask or "mask", "mask"]
        if not any(map(sheet.has, names)):
            raise UserError(f"{file}: the model was fitted inside masks. Add a `mask` column.")
        masks = sheet.column(next(filter(sheet.has, names)))
    if not paths:
        findings.problems.append(f"{file}: it lists no image. Add a row for each.")
    for row, (path, mask) in enumerate(zip(paths, masks, strict=True)):
        if not path or mask == "":
            findings.problems.append(f"{sheet.place(row)}: the {'mask' if path else 'path'} is empty. Fill it in.")
        files = image_file((root or file.parent).absolute(), path, mask)
        yield ManifestRow(_as_fitted(files, record), path, sheet.place(row))


def _as_fitted(files: ImageFile, record: Record) -> ImageFile:
    return replace(files, rules=record.mask_files, first_rules=record.images.first_rules)


def _table_features(
    record: Record, samples: Sequence[ManifestRow], inputs: Sequence[Path], file: Path | None
) -> Features:
    assert record.table
    findings = Findings()
    try:
        # Without --table, the input lists the rows and holds their features too.
        table = record.table.model_copy(update={"file": file or inputs[0]})
        features = read_table(table, samples, findings, only=list(record.blocks))
    except UserError as error:
        fix = f"The model reads the columns {listing(record.blocks, 3)}. Name their file with --table."
        raise UserError(*error.problems, fix) from None
    refuse(findings.problems)
    return replace(features, name=record.table.name)
