"""The tables that scripts read: every estimate, prediction and choice of a run."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from texbench.data.cohort import Cohort
from texbench.data.findings import Findings
from texbench.data.rows import Patient
from texbench.data.spellings import label_key
from texbench.experiment.estimate import COUNT_COLUMNS, ENDS, KEY_COLUMNS, NUMBER_COLUMNS, Estimate
from texbench.experiment.result import Result
from texbench.metrics import CLASS_RATES, RATES, Measure, calibration_bins, roc
from texbench.report import answers, choices
from texbench.report.keyed import key_of, keyed_table
from texbench.report.table import Row, Table

_INTERVAL_COLUMNS = [rate + end for rate in RATES for end in ENDS]
_CLASS_COLUMNS = [rate + end for rate in CLASS_RATES for end in ("", *ENDS)]


def record_tables(result: Result) -> dict[str, Table]:
    """By file name. A table with no rows is not written."""
    return {
        "copies": _copies(result),
        "results": results(result),
        "predictions": answers.predictions(result),
        "patients": answers.patients(result),
        "subgroups": keyed_table(
            ["column", "value", *COUNT_COLUMNS, *RATES, *_INTERVAL_COLUMNS, "flagged"], _subgroups(result)
        ),
        "calibration": keyed_table(["label", "probability", "observed", "images", "optimistic"], _calibration(result)),
        "learning_curve": keyed_table(
            ["patients", *RATES, *(f"{rate}_sd" for rate in RATES)], _learning_curves(result)
        ),
        "selections": choices.selections(result),
        "selection_frequency": keyed_table(["block", "chosen", "models", "share"], _frequencies(result)),
        "members": keyed_table(["member", "weight", *RATES, "optimistic"], choices.members(result)),
        "auc": _auc(result),
        "roc": keyed_table(["label", "threshold", "fpr", "tpr", "optimistic"], _roc_points(result)),
        "confusion": keyed_table(["label", "predicted", "images", "optimistic"], _confusions(result)),
        "classes": keyed_table(["label", *_CLASS_COLUMNS, "optimistic"], _classes(result)),
        "comparisons": _comparisons(result),
        "controls": _controls(result),
        "counts": counts(result.cohort, result.findings),
    }


def results(result: Result) -> Table:
    rows = [{**key_of(estimate), **estimate.numbers} for estimate in result.estimates]
    numbers = [name for name in NUMBER_COLUMNS if name in (*COUNT_COLUMNS, *RATES) or any(name in row for row in rows)]
    return Table([*KEY_COLUMNS, *numbers, "optimistic"], rows)


def counts(cohort: Cohort, findings: Findings) -> Table:
    """Images and patients by class: in each split, and left out for each reason."""
    groups = {split: [row for row in cohort.rows if row.split == split] for split in ("train", *cohort.test_sets)}
    if not cohort.test_sets:
        groups = {"all": groups["train"]}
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
    nested = estimate.setting.inner_by is not None
    models = [model for repeat in estimate.rounds for model in (repeat.models if nested else repeat.models[:1])]
    return Counter(block for model in models for block in model.blocks), len(models)


def curve_labels(result: Result) -> list[int]:
    """The classes that get a ROC curve, each against the rest."""
    return [1] if len(result.cohort.classes) == 2 else list(range(len(result.cohort.classes)))


def _copies(result: Result) -> Table:
    copies = sorted(result.findings.copies, key=lambda copy: (-copy.similarity, copy.row.path, copy.original.path))
    rows = [{"path": copy.row.path, "copy_of": copy.original.path, "similarity": copy.similarity} for copy in copies]
    return Table(["path", "copy_of", "similarity"], rows, 3)


def _subgroups(result: Result) -> Iterator[Row]:
    for estimate in result.estimates:
        for subgroup in estimate.subgroups:
            ends = {
                rate + end: bound
                for rate, pair in subgroup.intervals.items()
                for end, bound in zip(ENDS, pair, strict=True)
            }
            flagged = any(gap.flagged for gap in subgroup.gaps)
            yield {**estimate.key, **vars(subgroup), **subgroup.rates, **ends, "flagged": flagged}


def _calibration(result: Result) -> Iterator[Row]:
    for estimate in result.estimates:
        if estimate.outcomes.probabilities is None:
            continue
        for label in curve_labels(result):
            key = {**key_of(estimate), "label": result.cohort.classes[label]}
            events, chances = estimate.outcomes.forecasts(label)
            for probability, observed, images in calibration_bins(events.ravel(), chances.ravel()):
                yield {**key, "probability": probability, "observed": observed, "images": images}


def _learning_curves(result: Result) -> Iterator[Row]:
    for estimate in result.estimates:
        for point in estimate.learning_curve:
            deviations = {f"{rate}_sd": value for rate, value in point.deviations.items()}
            yield {**estimate.key, "patients": point.patients, **point.rates, **deviations}


def _controls(result: Result) -> Table:
    rows = [
        {**vars(control), "control": control.name, "p_permutation": control.p, "test_set": setting.test_set}
        for setting, controls in result.controls_under.items()
        for control in controls
    ]
    return Table(["control", "auc", "balanced_accuracy", "flagged", "p_permutation", "test_set"], rows)


def _frequencies(result: Result) -> Iterator[Row]:
    for estimate in result.estimates:
        chosen, models = block_counts(estimate)
        for block, name in enumerate(estimate.blocks):
            count = chosen[block]
            yield {**estimate.key, "block": name, "chosen": count, "models": models, "share": count / models}


def _auc(result: Result) -> Table:
    full = results(result)
    rates = [name for name in full.columns if name.startswith(("balanced_accuracy", "auc"))]
    return Table([*KEY_COLUMNS, *rates, "optimistic"], full.rows)


def _roc_points(result: Result) -> Iterator[Row]:
    for estimate in result.estimates:
        outcomes = estimate.outcomes
        for label in (label for label in curve_labels(result) if label in outcomes.labels):
            key = {**key_of(estimate), "label": result.cohort.classes[label]}
            curve = roc(outcomes.labels == label, outcomes.scores[:, label])
            points = zip(*(column.tolist() for column in curve), strict=True)
            yield from ({**key, "fpr": fpr, "tpr": tpr, "threshold": threshold} for fpr, tpr, threshold in points)


def _confusions(result: Result) -> Iterator[Row]:
    classes = result.cohort.classes
    for estimate in result.estimates:
        for (label, predicted), images in np.ndenumerate(estimate.outcomes.confusion):
            yield {**key_of(estimate), "label": classes[label], "predicted": classes[predicted], "images": int(images)}


def _classes(result: Result) -> Iterator[Row]:
    if len(result.cohort.classes) <= 2:
        return
    for estimate in result.estimates:
        for label, name in enumerate(result.cohort.classes):
            row = {**key_of(estimate), "label": name}
            for rate in CLASS_RATES:
                row[rate] = estimate.measures[Measure(rate, label=label)]
                row[f"{rate}_low"], row[f"{rate}_high"] = estimate.bounds.get(Measure(rate, label=label), (None, None))
            yield row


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
    rows += [
        {**baseline.estimate.key, **vars(baseline), "minus_operator": "colour", "difference": baseline.value}
        for baseline in result.baselines
    ]
    columns = ["minus_operator", "minus_classifier", "rate", "difference", "low", "high", "p", "p_holm"]
    return Table([*KEY_COLUMNS, *columns], rows)
