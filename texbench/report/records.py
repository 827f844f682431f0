"""The tables that scripts read: every estimate, prediction and choice of a run."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from texbench.arrays import Array
from texbench.data.cohort import Cohort
from texbench.data.findings import Findings
from texbench.data.rows import Patient
from texbench.data.spellings import label_key
from texbench.experiment.result import COUNT_COLUMNS, KEY_COLUMNS, NUMBER_COLUMNS, Estimate, Result
from texbench.metrics import RATES, Measure, roc
from texbench.models.file import Record
from texbench.models.predict import Scored
from texbench.report.table import Row, Table

_PER_CLASS = ("sensitivity", "specificity", "auc")


def record_tables(result: Result) -> dict[str, Table]:
    """By file name. A table with no rows is not written."""
    return {
        "copies": _copies(result),
        "results": results(result),
        "predictions": _predictions(result),
        "selections": _selections(result),
        "selection_frequency": _table(["block", "chosen", "models", "share"], _frequencies(result)),
        "members": _table(["member", "weight", *RATES, "optimistic"], _members(result)),
        "auc": _auc(result),
        "roc": _table(["label", "threshold", "fpr", "tpr", "optimistic"], _roc_points(result)),
        "confusion": _table(["label", "predicted", "images", "optimistic"], _confusions(result)),
        "classes": _classes(result),
        "comparisons": _comparisons(result),
        "controls": Table(
            ["control", "auc", "balanced_accuracy", "flagged", "p_permutation"],
            [{**vars(control), "control": control.name, "p_permutation": control.p} for control in result.controls],
        ),
        "counts": counts(result.cohort, result.findings),
    }


def results(result: Result) -> Table:
    rows = [{**_key(estimate), **estimate.numbers} for estimate in result.estimates]
    numbers = [name for name in NUMBER_COLUMNS if name in (*COUNT_COLUMNS, *RATES) or any(name in row for row in rows)]
    return Table([*KEY_COLUMNS, *numbers, "optimistic"], rows)


def counts(cohort: Cohort, findings: Findings) -> Table:
    """Images and patients by class: in each split, and left out for each reason."""
    groups = {split: [row for row in cohort.rows if row.split == split] for split in ("train", "test")}
    groups = groups if groups["test"] else {"all": groups["train"]}
    groups |= {f"left out: {reason}": samples for reason, samples in sorted(findings.left_out.items())}
    rows, names = [], {label_key(name): name for name in cohort.classes}
    for group, samples in groups.items():
        members: dict[str, list[Patient]] = {}
        for sample in samples:
            members.setdefault(names.get(label_key(sample.label), sample.label), []).append(sample.person)
        for label, patients in sorted(members.items()):
            rows.append({"set": group, "label": label, "images": len(patients), "patients": len(set(patients))})
    return Table(["set", "label", "images", "patients"], rows)


def block_counts(estimate: Estimate) -> tuple[Counter[int], int]:
    """How often each block was chosen, and among how many models. Outer mode makes one choice for all its folds."""
    models = [
        model for repeat in estimate.rounds for model in repeat.models[: None if estimate.setting.inner_by else 1]
    ]
    return Counter(block for model in models for block in model.blocks), len(models)


def score_columns(
    classes: Sequence[str], positive: int | None, predicted: Array, scores: Array
) -> dict[str, list[float]]:
    """`score` is the positive class's, or else the predicted one's. With more than two classes, each has a column."""
    columns = {"score": scores[np.arange(len(scores)), predicted if positive is None else positive].tolist()}
    if len(classes) > 2:
        columns |= {f"score_{name}": scores[:, label].tolist() for label, name in enumerate(classes)}
    return columns


def new_predictions(record: Record, scored: Scored) -> Table:
    found = scored.predictions
    columns = {
        "path": [sample.path for sample in scored.rows],
        "predicted": [record.classes[label] for label in found.classes],
        **score_columns(record.classes, record.positive, found.classes, found.scores),
    }
    return Table(list(columns), [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])


def curve_labels(result: Result) -> list[int]:
    """The classes that get a ROC curve, each against the rest."""
    return [1] if len(result.cohort.classes) == 2 else list(range(len(result.cohort.classes)))


def _copies(result: Result) -> Table:
    copies = sorted(result.findings.copies, key=lambda copy: (-copy.similarity, copy.row.path, copy.original.path))
    rows = [{"path": copy.row.path, "copy_of": copy.original.path, "similarity": copy.similarity} for copy in copies]
    return Table(["path", "copy_of", "similarity"], rows, 3)


def _key(estimate: Estimate) -> Row:
    return {**estimate.key, "optimistic": " and ".join(estimate.optimistic)}


def _table(columns: Sequence[str], rows: Iterator[Row]) -> Table:
    return Table([*KEY_COLUMNS, *columns], list(rows))


def _predictions(result: Result) -> Table:
    cohort, rows = result.cohort, []
    for estimate in result.estimates:
        key, samples = _key(estimate), [cohort.rows[row] for row in estimate.rows]
        for repeat, found in enumerate(estimate.rounds):
            outcomes = found.outcomes
            columns = {
                "fold": found.fold_of_row.tolist(),
                "path": [sample.path for sample in samples],
                "patient": [sample.patient for sample in samples],
                "label": [cohort.classes[label] for label in outcomes.labels.tolist()],
                "predicted": [cohort.classes[label] for label in outcomes.predicted.tolist()],
                **score_columns(cohort.classes, cohort.positive, outcomes.predicted, outcomes.scores),
            }
            cells = zip(*columns.values(), strict=True)
            rows += [{**key, "repeat": repeat, **dict(zip(columns, row, strict=True))} for row in cells]
    return Table([*KEY_COLUMNS, "repeat", *columns], rows)


def _selections(result: Result) -> Table:
    rows = [
        {
            **estimate.key,
            "repeat": repeat,
            "fold": fold,
            "blocks": " ".join(estimate.blocks[block] for block in model.blocks),
            estimate.parameter: model.parameter,
            "inner_score": model.inner_score,
        }
        for estimate in result.estimates
        for repeat, found in enumerate(estimate.rounds)
        for fold, model in enumerate(found.models)
    ]
    parameters = dict.fromkeys(estimate.parameter for estimate in result.estimates)
    return Table([*KEY_COLUMNS, "repeat", "fold", "blocks", *parameters, "inner_score"], rows)


def _frequencies(result: Result) -> Iterator[Row]:
    for estimate in result.estimates:
        chosen, models = block_counts(estimate)
        for block, name in enumerate(estimate.blocks):
            yield {
                **estimate.key,
                "block": name,
                "chosen": chosen[block],
                "models": models,
                "share": chosen[block] / models,
            }


def _members(result: Result) -> Iterator[Row]:
    for estimate in result.estimates:
        yield from ({**_key(estimate), "member": name, **rates} for name, rates in estimate.member_rates.items())


def _auc(result: Result) -> Table:
    full = results(result)
    rates = [name for name in full.columns if name.startswith(("balanced_accuracy", "auc"))]
    return Table([*KEY_COLUMNS, *rates, "optimistic"], full.rows)


def _roc_points(result: Result) -> Iterator[Row]:
    for estimate in result.estimates:
        outcomes = estimate.outcomes
        for label in (label for label in curve_labels(result) if label in outcomes.labels):
            key = {**_key(estimate), "label": result.cohort.classes[label]}
            points = zip(
                *(outcome.tolist() for outcome in roc(outcomes.labels == label, outcomes.scores[:, label])), strict=True
            )
            yield from ({**key, "fpr": fpr, "tpr": tpr, "threshold": threshold} for fpr, tpr, threshold in points)


def _confusions(result: Result) -> Iterator[Row]:
    classes = result.cohort.classes
    for estimate in result.estimates:
        for (label, predicted), images in np.ndenumerate(estimate.outcomes.confusion):
            yield {**_key(estimate), "label": classes[label], "predicted": classes[predicted], "images": int(images)}


def _classes(result: Result) -> Table:
    rows = []
    for estimate in result.estimates if len(result.cohort.classes) > 2 else ():
        for label, name in enumerate(result.cohort.classes):
            row = {**_key(estimate), "label": name}
            for rate in _PER_CLASS:
                row[rate] = estimate.measures[Measure(rate, label=label)]
                row[f"{rate}_low"], row[f"{rate}_high"] = estimate.bounds.get(Measure(rate, label=label), (None, None))
            rows.append(row)
    rates = [rate + end for rate in _PER_CLASS for end in ("", "_low", "_high")]
    return Table([*KEY_COLUMNS, "label", *rates, "optimistic"], rows)


def _comparisons(result: Result) -> Table:
    rows = [
        {
            **comparison.difference.first.key,
            **vars(comparison.difference),
            "minus_operator": comparison.difference.second.operator,
            "minus_classifier": comparison.difference.second.classifier,
            "rate": comparison.rate,
            "difference": comparison.difference.value,
        }
        for comparison in result.comparisons
    ]
    columns = ["minus_operator", "minus_classifier", "rate", "difference", "low", "high", "p", "p_holm"]
    return Table([*KEY_COLUMNS, *columns], rows)
