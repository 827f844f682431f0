"""The tables with an answer for each image or patient, from `run` and from `predict`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from texbench.classifiers.base import Predictions
from texbench.data.cohort import Cohort
from texbench.experiment.result import Result
from texbench.metrics import Outcomes
from texbench.models.file import Record
from texbench.models.predict import Scored
from texbench.report.keyed import key_of, keyed_table
from texbench.report.table import Row, Table


def new_predictions(record: Record, scored: Scored) -> bytes:
    """The file that `predict` writes."""
    rows, answers = scored.rows, _answer_columns(record.classes, record.positive, scored.predictions)
    about: dict[str, list[Any]] = {}
    if any(row.has_patient_id for row in rows):
        about["patient"] = [row.patient if row.has_patient_id else "" for row in rows]
    if scored.sizes is not None:
        about |= {"case": [row.case for row in rows], "images": scored.sizes.tolist()}
    if any(row.label for row in rows):
        about["label"] = [row.label for row in rows]
    # Scripts may read an image's path and answers by position.
    columns = {"path": [row.path for row in rows], **answers, **about} if scored.sizes is None else about | answers
    if scored.unfamiliar is not None:
        columns["unfamiliar"] = scored.unfamiliar.tolist()
    # A last column of `patient` or `label` would pass for one that the user has added, and must not be overwritten.
    says_origin = scored.findings.simulated or list(columns)[-1] in about
    return Table(list(columns), _as_rows(columns)).csv(scored.findings.origin if says_origin else None)


def predictions(result: Result) -> Table:
    rows: list[Row] = []
    titles: dict[str, object] = {}
    for estimate in result.estimates:
        scored = [result.cohort.rows[index] for index in estimate.rows]
        about = {"path": [row.path for row in scored], "patient": [row.patient for row in scored]}
        for repeat, round_ in enumerate(estimate.rounds):
            columns = {"fold": round_.fold_of_row.tolist(), **about, **_answers(result.cohort, round_.outcomes)}
            if estimate.setting.test_set and estimate.setting.test_set in result.unfamiliar:
                columns["unfamiliar"] = result.unfamiliar[estimate.setting.test_set].tolist()
            titles |= dict.fromkeys(columns)
            key = {**estimate.key, "repeat": repeat}
            rows += [{**key, **row} for row in _as_rows(columns)]
    return keyed_table(["repeat", *titles], rows)


def patients(result: Result) -> Table:
    rows: list[Row] = []
    titles: dict[str, object] = {}
    for estimate in result.estimates:
        for repeat, round_ in enumerate(estimate.rounds):
            if round_.cases is None or (cases := round_.groups.diagnoses) is None:
                continue
            _, firsts, images = np.unique(cases, return_index=True, return_counts=True)
            named = [result.cohort.rows[index] for index in estimate.rows[firsts]]
            about = {"patient": [row.patient for row in named], "case": [row.case for row in named]}
            columns = {**about, "images": images.tolist(), **_answers(result.cohort, round_.cases)}
            titles |= dict.fromkeys(columns)
            key = {**key_of(estimate), "repeat": repeat}
            rows += [{**key, **row} for row in _as_rows(columns)]
    return keyed_table(["repeat", *titles, "optimistic"], rows)


def _answers(cohort: Cohort, outcomes: Outcomes) -> dict[str, list[Any]]:
    answers = Predictions(outcomes.predicted, outcomes.scores, probabilities=outcomes.probabilities)
    labels = [cohort.classes[label] for label in outcomes.labels.tolist()]
    return {"label": labels, **_answer_columns(cohort.classes, cohort.positive, answers)}


def _answer_columns(classes: Sequence[str], positive: int | None, answers: Predictions) -> dict[str, list[Any]]:
    """`score` and `probability` are the positive class's, or else the predicted one's. More classes have one each."""
    columns: dict[str, list[Any]] = {"predicted": [classes[label] for label in answers.classes.tolist()]}
    for title, values in (("score", answers.scores), ("probability", answers.probabilities)):
        if values is None:
            continue
        columns[title] = values[np.arange(len(values)), answers.classes if positive is None else positive].tolist()
        if len(classes) > 2:
            columns |= {f"{title}_{name}": values[:, label].tolist() for label, name in enumerate(classes)}
    return columns


def _as_rows(columns: Mapping[str, Sequence[Any]]) -> list[Row]:
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
