"""Scoring new images with a fitted model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from texbench.arrays import Array, numbered
from texbench.classifiers.base import Predictions
from texbench.data.findings import Findings
from texbench.data.rows import ManifestRow
from texbench.data.spellings import id_key, label_key
from texbench.errors import listing, refuse
from texbench.experiment import checks
from texbench.experiment.runtime import Runtime
from texbench.features.extraction import Extractor
from texbench.images.info import ImageInfo
from texbench.models.file import FittedModel
from texbench.models.inputs import check_table, input_rows, new_images, read_tables
from texbench.validation.decision import conclude, conclude_cases


@dataclass(frozen=True)
class Scored:
    """An answer for each image; or for each case, which its first row stands for."""

    rows: Sequence[ManifestRow]
    predictions: Predictions
    #: None from a model of format 1.
    unfamiliar: Array | None
    findings: Findings
    #: For cases, how many images each has.
    sizes: Array | None = None


def predict_inputs(
    model: FittedModel,
    inputs: Sequence[Path],
    runtime: Runtime,
    root: Path | None = None,
    table: Path | None = None,
    by_case: bool = False,
) -> tuple[Scored, Sequence[ManifestRow]]:
    """The answers, and all the rows that were read."""
    record, findings = model.record, Findings(simulated=model.record.simulated)
    check_table(record, table)
    rows = input_rows(inputs, record, root, findings)
    # Without --table, the input lists the rows and holds their features too.
    tables = read_tables(record, rows, table or inputs[0])
    with runtime.workers.started():
        extractor = Extractor(record.preparation, runtime.cache, runtime.workers)
        images = new_images(rows, record.operator, record.images, extractor, findings)
        if images:
            rows = list(map(_with_header_id, rows, images))
        if by_case:
            refuse(_patient_problems(rows))
        probes = [record.probe] if record.probe else []
        features = extractor.extract(rows, images, [record.operator, *probes], tables)
        new = features[record.operator.name].only(list(record.blocks))
        findings.warnings += checks.empty_block_warnings(record.operator.name, new, rows)
        predictions = conclude(model.scores(new, runtime.workers.within_task), [record.model], np.zeros(len(rows), int))
        unfamiliar = model.unfamiliar(features) if probes else None
    if unfamiliar is not None and unfamiliar.any():
        findings.warnings.append(
            f"{unfamiliar.sum()} of {len(rows)} images are unfamiliar, so the model's answers for them may mean "
            f"nothing: {listing((rows[index].path for index in np.flatnonzero(unfamiliar)), 3)}. "
            "Check that they show the same tissue as the training images, taken in the same way."
        )
    scored = Scored(rows, predictions, unfamiliar, findings)
    if by_case:
        scored = _for_cases(scored, images, model)
    return scored, rows


def _with_header_id(row: ManifestRow, image: ImageInfo) -> ManifestRow:
    if row.has_patient_id or not image.header.patient_id:
        return row
    return replace(row, patient=image.header.patient_id, manifest="", has_patient_id=True)


def _patient_problems(rows: Sequence[ManifestRow]) -> Iterator[str]:
    if unnamed := [row.path for row in rows if not (row.has_patient_id and label_key(row.patient))]:
        yield (
            f"--by patient: there is no patient id for {listing(unnamed, 3)}. "
            "Give a manifest with a `patient` for every `path`, or leave --by out."
        )
        return
    manifests = defaultdict(set)
    for row in rows:
        manifests[id_key(row.patient)].add(row.manifest)
    if shared := sorted({row.patient for row in rows if len(manifests[id_key(row.patient)]) > 1}):
        yield (
            f"--by patient: the ids {listing(shared, 3)} occur in several inputs, and may be other people in each. "
            "List all the images in one manifest, or score the inputs one by one."
        )


def _for_cases(scored: Scored, images: Sequence[ImageInfo], model: FittedModel) -> Scored:
    """A case is unfamiliar if half of its images are, and has a label if they agree on one."""
    cases = numbered((id_key(row.patient), label_key(row.case)) for row in scored.rows)
    labels = defaultdict(set)
    for case, row in zip(cases, scored.rows, strict=True):
        labels[case].add(label_key(row.label))
    counted = _counted_once(cases, images) if images else np.arange(len(cases))
    cases, only_fold = cases[counted], np.zeros(len(counted), int)
    firsts, answers = conclude_cases(scored.predictions.take(counted), cases, [model.record.model], only_fold)
    named = [scored.rows[index] for index in counted[firsts]]
    rows = [row if len(labels[case]) == 1 else replace(row, label="") for case, row in enumerate(named)]
    sizes = np.bincount(cases)
    unfamiliar = None if scored.unfamiliar is None else 2 * np.bincount(cases, scored.unfamiliar[counted]) >= sizes
    return Scored(rows, answers, unfamiliar, scored.findings, sizes)


def _counted_once(cases: Array, images: Sequence[ImageInfo]) -> Array:
    """The rows without a case's exact copies, in a run's order, so that their mean is rounded as it is there."""
    distinct = {
        (image.content, case, index if image.blank else 0): index
        for index, (case, image) in enumerate(zip(cases.tolist(), images, strict=True))
    }
    return np.array([distinct[key] for key in sorted(distinct)])
