"""Rates within subgroups, as a table and as flags."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from texbench.data.spellings import label_key
from texbench.errors import listing
from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.report.sentences import RATE_NAMES, cell, number
from texbench.report.table import Display, Span
from texbench.stats.subgroups import Gap, Subgroup
from texbench.validation.settings import Setting


class _Flagged(NamedTuple):
    gap: Gap
    subgroup: Subgroup
    name: str
    method: str


def subgroup_tables(result: Result, setting: Setting) -> Iterator[Display]:
    rates = ["balanced_accuracy", "auc"]
    if result.cohort.positive is not None:
        rates = ["sensitivity", "specificity", *rates]
    for estimate in (estimate for estimate in result.under(setting) if estimate.subgroups):
        rows, spans = [], []
        for subgroup, name in zip(estimate.subgroups, _names(result, estimate), strict=True):
            flagged = " (flagged)" if any(gap.flagged for gap in subgroup.gaps) else ""
            cells = [cell(rate, subgroup.rates[rate], subgroup.intervals.get(rate)) for rate in rates]
            rows.append([subgroup.column, name + flagged, str(subgroup.images), str(subgroup.patients), *cells])
            auc = subgroup.rates["auc"]
            spans.append(None if math.isnan(auc) else Span(auc, *subgroup.intervals.get("auc", (auc, auc))))
        yield Display(
            f"Subgroups of {result.method_title(estimate)} {setting.scope}",
            ["column", "value", "images", "patients", *(RATE_NAMES[rate] for rate in rates)],
            rows,
            labels=2,
            note="Rates are in %, with a 95% interval where there are enough patients. A subgroup of one class has "
            "no AUC. The plot shows the AUC from 0 to 1, with a line at chance.",
            grouped=True,
            spans=spans,
        )


def subgroup_flags(result: Result) -> Iterator[str]:
    """For each column, its widest flagged gap. A subgroup that does worse goes before any that does better."""
    for setting in result.listed_settings:
        if setting not in result.main_settings and not setting.own_subgroups:
            continue
        by_column: dict[str, list[_Flagged]] = {}
        for estimate in result.under(setting):
            method = result.method_title(estimate)
            for subgroup, name in zip(estimate.subgroups, _names(result, estimate), strict=True):
                for gap in (gap for gap in subgroup.gaps if gap.flagged):
                    by_column.setdefault(subgroup.column, []).append(_Flagged(gap, subgroup, name, method))
        for column, flagged in by_column.items():
            gap, subgroup, name, method = min(flagged, key=lambda entry: (entry.gap.value > 0, -abs(entry.gap.value)))
            others = dict.fromkeys(entry.method for entry in flagged if entry.method != method)
            also = f", and there is a gap for {listing(others)} too" if others else ""
            rate, inside = gap.rate, subgroup.rates[gap.rate]
            yield (
                f"Subgroup gap {setting.scope}: where {column} is {name}, {method}'s {RATE_NAMES[rate]} is "
                f"{number(rate, inside)}, against {number(rate, inside - gap.value)} on the rest. "
                f"That is more than chance{also}. Report the subgroups."
            )


def _names(result: Result, estimate: Estimate) -> list[str]:
    columns = {subgroup.column for subgroup in estimate.subgroups}
    hidden = {column for column in columns if result.config.report.anonymous and _identifies(result, column)}
    return [
        f"group {position}" if subgroup.column in hidden else subgroup.value
        for position, subgroup in enumerate(estimate.subgroups, 1)
    ]


def _identifies(result: Result, column: str) -> bool:
    """Whether a column holds the patient ids or the file names."""
    pairs = [(text, row) for text, row in zip(result.cohort.column(column), result.cohort.rows, strict=True) if text]
    return 2 * sum(label_key(text) in (label_key(row.patient), label_key(row.path)) for text, row in pairs) > len(pairs)
