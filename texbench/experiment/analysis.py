"""What follows from finished predictions: intervals, subgroups and paired differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Baseline, Comparison
from texbench.experiment.study import Study
from texbench.metrics import Measure
from texbench.stats.comparisons import compare, compare_with
from texbench.stats.controls import Control
from texbench.stats.intervals import Spread, spreads, too_few_patients
from texbench.stats.subgroups import Subgroup, subgroup_names, subgroups
from texbench.validation.settings import Setting

COMPARED_RATES = ("balanced_accuracy", "auc")


def with_uncertainty(estimate: Estimate, study: Study, halves: Sequence[Mapping[Measure, float]] = ()) -> Estimate:
    """A sound estimate, with the intervals and the subgroups that the config asks for."""
    estimate = replace(estimate, subgroups=list(_subgroups(estimate, study)))
    if not study.config.statistics.intervals:
        return estimate
    [steady] = [option.is_closed_form for option in study.config.classifier if option.title == estimate.classifier]
    by_level = [spreads(outcomes, estimate.positive, halves, steady=steady) for outcomes in estimate.levels.values()]
    return replace(
        estimate,
        spreads={measure: spread for level in by_level for measure, spread in level.items()},
        no_interval=too_few_patients(estimate.rounds[0].groups, study.cohort.classes),
    )


def _subgroups(estimate: Estimate, study: Study) -> Iterator[Subgroup]:
    config, held_out = study.config, estimate.setting.own_subgroups
    for column in dict.fromkeys([*held_out, *config.dataset.subgroups]):
        cells = study.cohort.column(column)
        # The values that were held out stay as they are, even if they are numbers.
        names, order = (cells, sorted(set(cells))) if column in held_out else subgroup_names(cells)
        if any(cells[index] for index in estimate.rows):
            scored = np.array(names)[estimate.rows]
            yield from subgroups(
                estimate.outcomes, estimate.positive, column, scored, order, config.statistics.intervals
            )


def comparisons(estimates: Sequence[Estimate]) -> list[Comparison]:
    return [
        Comparison(rate, difference)
        for setting in dict.fromkeys(estimate.setting for estimate in estimates)
        for rate in COMPARED_RATES
        for difference in compare(_spreads(estimates, setting, Measure(rate)))
    ]


def baselines(estimates: Sequence[Estimate], controls: Mapping[Setting, Sequence[Control]]) -> list[Baseline]:
    """Each method against mean colour, on the same folds."""
    found = []
    for setting, (colour, *_) in controls.items():
        if colour.outcomes is None or not _spreads(estimates, setting, Measure("auc")):
            continue
        baseline = spreads(colour.outcomes, None)
        for rate in COMPARED_RATES:
            tests = compare_with(_spreads(estimates, setting, Measure(rate)), baseline[Measure(rate)])
            found += [Baseline(estimate, rate, *test) for estimate, test in tests.items()]
    return found


def _spreads(estimates: Sequence[Estimate], setting: Setting, measure: Measure) -> dict[Estimate, Spread]:
    return {
        estimate: estimate.spreads[measure]
        for estimate in estimates
        if estimate.setting == setting and measure in estimate.spreads
    }
