"""The estimates in plain words, and the phrases that the page, the figures and the terminal share."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from texbench.arrays import Array
from texbench.data.rows import ManifestRow
from texbench.errors import joined, listing
from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.metrics import Measure
from texbench.report.inflation import rises
from texbench.report.table import shown
from texbench.validation.settings import LEAKAGE, OVERFIT, Setting

SIMULATED = "Simulated data: these numbers exercise the pipeline, and say nothing about patients."
RATE_NAMES = {
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "accuracy": "accuracy",
    "ppv": "PPV",
    "npv": "NPV",
    "average_precision": "average precision",
    "brier": "Brier score",
    "calibration_slope": "calibration slope",
}
_NOT_IN_PERCENT = ("auc", "average_precision", "brier", "calibration_slope")
_CAUSES = {
    LEAKAGE: "images of one patient are in both training and test",
    OVERFIT: "the model is chosen on the folds that score it",
}
_LEFT_OUT = {
    "where": "by the selection criteria",
    "min_size": "as too small",
    "duplicate": "as duplicates",
    "near copy": "as their patients had near copies in the training set",
    "split": "to balance the sets",
    "trained on": "as their patients trained the model",
}


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capitalised(text: str) -> str:
    """Unlike str.capitalize, it leaves the rest alone."""
    return text[:1].upper() + text[1:]


def marked(text: str, estimate: Estimate) -> str:
    return f"{text} (optimistic)" if estimate.optimistic else text


def number(rate: str, value: float) -> str:
    """For a sentence.

    >>> number("auc", 0.8), number("sensitivity", 0.8)
    ('0.80', '80.0%')
    """
    return f"{value:.2f}" if rate in _NOT_IN_PERCENT else percent(value)


def cell(rate: str, value: float, bounds: tuple[float, float] | None = None) -> str:
    """For a table.

    >>> cell("auc", 0.8, (0.7, 0.9)), cell("sensitivity", 0.8)
    ('0.800 (0.70-0.90)', '80.0')
    """
    scale, decimals = (1.0, 2) if rate in _NOT_IN_PERCENT else (100.0, 0)
    text = shown(scale * value, decimals + 1)
    if not (bounds and text):
        return text
    low, high = (shown(scale * bound, decimals) for bound in bounds)
    return f"{text} ({low}{' to ' if bounds[0] < 0 else '-'}{high})"


def rate_text(estimate: Estimate, measure: Measure) -> str:
    """For a table, with a star if it is optimistic."""
    text = cell(measure.rate, estimate.measures.get(measure, np.nan), estimate.bounds.get(measure))
    return f"{text}*" if text and estimate.optimistic else text


def rate_words(estimate: Estimate, measure: Measure, interval: str = "") -> str:
    """For a sentence. `interval` goes before the interval's ends, if it has any."""
    text = number(measure.rate, estimate.measures[measure])
    if measure not in estimate.bounds:
        return text
    low, high = (number(measure.rate, bound) for bound in estimate.bounds[measure])
    return f"{text} ({interval}{low} to {high})"


def size_of(rows: Sequence[ManifestRow], kind: str = "") -> str:
    return f"{plural(len(rows), f'{kind}image')} of {plural(len({row.person for row in rows}), f'{kind}patient')}"


def class_sizes(result: Result, rows: Array) -> dict[str, int]:
    labels, counts = np.unique(result.cohort.groups.labels[rows], return_counts=True)
    return {result.cohort.classes[label]: int(count) for label, count in zip(labels, counts, strict=True)}


def weight_shares(estimate: Estimate) -> dict[str, float]:
    """Each member's part of a fusion's mean weights, which need not add up to one."""
    total = sum(rates["weight"] for rates in estimate.member_rates.values()) or 1
    return {member: rates["weight"] / total for member, rates in estimate.member_rates.items()}


def left_out(result: Result) -> dict[str, list[ManifestRow]]:
    """By the reason, in words."""
    found = sorted(result.findings.left_out.items())
    return {_LEFT_OUT.get(reason, f"for {reason}"): rows for reason, rows in found if rows}


def where(result: Result, setting: Setting) -> str:
    """Which rows a claim is about. The only cross-validation of a run needs no title."""
    validations = [other for other in result.settings if not other.is_test]
    return "in cross-validation" if validations == [setting] else setting.scope


def counted_rows(setting: Setting) -> str:
    """What a confusion matrix counts."""
    return f"images {setting.scope}" + (f", over {setting.repeats} repeats" if setting.repeats > 1 else "")


def prevalence_text(estimate: Estimate) -> str:
    whose = "the stated" if estimate.stated_prevalence else "these images'"
    return f"{whose} prevalence of {100 * estimate.prevalence:.3g}%"


def stored_model(result: Result) -> str:
    assert result.frozen
    name = "" if result.config.report.anonymous else f" {result.frozen.name}"
    return f"the stored model{name}, which was fitted on {plural(result.frozen.training_images, 'image')}"


def scope(result: Result, setting: Setting) -> str:
    first = result.under(setting)[0]
    size = f"{plural(len(first.rows), 'image')} of {plural(first.patients, 'patient')}"
    if result.frozen:
        return f"On {setting.describe()}, {size}"
    if setting.is_test:
        return f"On {setting.describe()} (inner by {setting.inner_by}), {size}"
    if not result.sound_under(setting):
        return f"By optimistic cross-validation ({setting.title}), {size}"
    return f"By nested cross-validation ({setting.title}), {size}"


def verdict(result: Result, estimate: Estimate) -> str:
    balanced = Measure("balanced_accuracy")
    accuracy = rate_words(estimate, balanced, "95% interval ")
    auc = rate_words(estimate, Measure("auc"), "" if balanced in estimate.bounds else "95% interval ")
    tested = "" if estimate.p_permutation is None else f" Against chance, p = {estimate.p_permutation:.3g}."
    return f"{result.method_title(estimate)} has a balanced accuracy of {accuracy} and an AUC of {auc}.{tested}"


def operating_point(result: Result, estimate: Estimate) -> str:
    """Sensitivity and specificity, each beside its target if it has one. Empty without a positive class."""
    if estimate.positive is None:
        return ""
    target, parts = result.config.decision.target, []
    for rate in ("sensitivity", "specificity"):
        wanted = f" for a target of {100 * target[1]:g}%" if target and target[0] == rate else ""
        parts.append(f"{rate} {rate_words(estimate, Measure(rate))}{wanted}")
    return f"{capitalised(joined(parts))}."


def differences(result: Result, setting: Setting) -> str:
    pairs = []
    for gap in (comparison.difference for comparison in result.comparisons):
        if gap.first.setting == setting and gap.p_holm <= 0.05:
            better, worse = (gap.first, gap.second) if gap.value > 0 else (gap.second, gap.first)
            pairs.append(f"{result.method_title(better)} beats {result.method_title(worse)}")
    if pairs:
        return f"By more than chance, in balanced accuracy or AUC, {listing(dict.fromkeys(pairs))} {setting.scope}."
    return f"No method is better than another by more than chance {setting.scope}."


def inflation(result: Result) -> Iterator[str]:
    by_step: dict[tuple[str, Setting, Setting], dict[Estimate, float]] = {}
    for estimate in (estimate for setting in result.listed_settings for estimate in result.under(setting)):
        for rise in rises(result, estimate):
            by_step.setdefault((rise.cause, rise.upper.setting, rise.lower.setting), {})[rise.upper] = rise.points
    for (cause, upper, lower), points in sorted(by_step.items(), key=lambda item: item[0][0]):
        yield (
            f"{cause.capitalize()} ({_CAUSES[cause]}) moves the balanced accuracy by {fmean(points.values()):+.1f} "
            f"points{' on average' if len(points) > 1 else ''}: {upper.title}, against {lower.title}."
        )
