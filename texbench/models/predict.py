"""Scoring new images with a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from texbench.classifiers.base import Predictions
from texbench.classifiers.folds import Folds
from texbench.data.findings import Findings
from texbench.data.rows import ManifestRow
from texbench.errors import UserError
from texbench.experiment import checks
from texbench.experiment.runtime import Runtime
from texbench.features.extraction import Extractor
from texbench.models.file import FittedModel
from texbench.models.inputs import input_rows, new_features, read_tables
from texbench.operators.table import tables_in
from texbench.validation.binding import bind
from texbench.validation.decision import conclude


@dataclass(frozen=True)
class Scored:
    rows: Sequence[ManifestRow]
    predictions: Predictions
    findings: Findings


def predict_inputs(
    model: FittedModel, inputs: Sequence[Path], runtime: Runtime, root: Path | None = None, table: Path | None = None
) -> Scored:
    record, findings = model.record, Findings(simulated=model.record.simulated)
    if table and not tables_in([record.operator]):
        raise UserError(f"--table {table}: this model reads images, not a feature table. Leave --table out.")
    rows = input_rows(inputs, record, root, findings)
    # Without --table, the input lists the rows and holds their features too.
    tables = read_tables(record, rows, table or inputs[0])
    with runtime.workers.started():
        extractor = Extractor(record.preparation, runtime.cache, runtime.workers)
        new = new_features(rows, record.operator, record.images, extractor, tables, findings).only(list(record.blocks))
        findings.warnings += checks.empty_block_warnings(record.operator.name, new, rows)
        learner = bind(record.operator, record.classifier, model.features, runtime.workers.within_task)
        predictions = learner.predict(Folds.whole(model.labels, len(record.classes)), [record.model], new)
    return Scored(rows, conclude(predictions, [record.model], np.zeros(len(rows), int)), findings)
