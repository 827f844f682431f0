"""95% intervals for rates and AUCs. benchmarks/calibration.py measures how well they hold.

For a fixed model, the variance is the jackknife's over patients. A cross-validated estimate also varies with
what its folds happen to choose, which no resampling of finished predictions can see. That part comes from
running the whole validation on disjoint halves of the patients, after Nadeau and Bengio.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from texbench.arrays import Array
from texbench.data.cohort import Groups
from texbench.metrics import Measure, Outcomes
from texbench.stats.resampling import jackknife_groups, patients_by_class

#: Each half needs a patient to hold out, one to leave out inside, and one to learn from.
FEWEST_PATIENTS = 6
#: The variance on all patients, next to that on half of them.
_HALF_TO_WHOLE = 0.5


@dataclass(frozen=True)
class Spread:
    """A measure, and its values on variations of the cohort."""

    value: float
    #: Without each patient in turn.
    jackknife: Array
    #: By (halving, side). Empty where the model is fixed.
    halves: Array
    #: Of the classes that the measure rests on: the effective numbers of patients and of rows.
    patients: float
    rows: float

    def __sub__(self, other: "Spread") -> "Spread":
        return Spread(
            self.value - other.value,
            self.jackknife - other.jackknife,
            self.halves - other.halves,
            self.patients,
            self.rows,
        )

    @property
    def fixed_variance(self) -> float:
        return (len(self.jackknife) - 1) * float(np.var(self.jackknife))

    @property
    def refitted_variance(self) -> float:
        return _HALF_TO_WHOLE * float(np.mean(np.diff(self.halves) ** 2)) / 2 if len(self.halves) else 0

    @property
    def freedom(self) -> float:
        """The degrees of freedom of the less certain of the two variances."""
        return max(min(self.patients - 1, len(self.halves) or math.inf), 1)

    def interval(self) -> tuple[float, float]:
        """Wilson's interval, for as many independent trials as would vary as much, after Korn and Graubard.

        Ten patients who are all called rightly still leave room for a third to be missed:

        >>> [round(end, 2) for end in Spread(1.0, np.ones(10), np.empty((0, 2)), patients=10, rows=30).interval()]
        [0.66, 1.0]
        """
        rate, halved = self.value, float(self.halves.mean()) if len(self.halves) else 0
        if self.fixed_variance > 0 and 0 < rate < 1:
            # A sample that happens to lack hard patients understates its variance, so there is room for one more.
            trials = min(1 / (self.fixed_variance / (rate * (1 - rate)) + 1 / self.patients**2), self.rows)
        else:
            trials = self.patients
        pull = quantile(self.patients - 1) ** 2 / trials
        if 0 < halved < 1:
            # Halves score nearer to chance, where rates vary more, so their variance is set against their own rate.
            pull = max(pull, quantile(self.freedom) ** 2 * self.refitted_variance / (halved * (1 - halved)))
        centre, reach = rate + pull / 2, math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        return max((centre - reach) / (1 + pull), 0), min((centre + reach) / (1 + pull), 1)


def quantile(freedom: float) -> float:
    """Student's, for a two-sided 95% interval."""
    from scipy.special import stdtrit

    return float(stdtrit(max(freedom, 1), 0.975))


def too_few_patients(groups: Groups, classes: Sequence[str]) -> str | None:
    """Why there can be no interval, if so."""
    counts = (patients_by_class(groups.labels, groups.patients, len(classes)) > 0).sum(axis=0)
    if counts.min() >= FEWEST_PATIENTS:
        return None
    return (
        f"too few patients for an interval: class {classes[counts.argmin()]} has {counts.min()}, "
        f"and each class needs {FEWEST_PATIENTS}"
    )


def spreads(outcomes: Outcomes, positive: int | None, halves: Sequence[dict[Measure, float]]) -> dict[Measure, Spread]:
    """`halves` holds the measures of both sides of each halving in turn."""
    groups = jackknife_groups(outcomes.patients)
    without = [outcomes.take(groups != group).measures(positive) for group in range(groups.max() + 1)]
    counts = {"image": _counts(outcomes)}
    if outcomes.cases is not None:
        counts["patient"] = _counts(outcomes.by_case())
    found = {}
    for measure, value in outcomes.measures(positive).items():
        if math.isnan(value):
            continue
        rows = counts[measure.level]
        weights = _weights(measure, rows, positive)
        found[measure] = Spread(
            value=value,
            jackknife=np.array([measures[measure] for measures in without]),
            halves=np.array([measures[measure] for measures in halves]).reshape(-1, 2),
            patients=1 / float(((rows @ weights) ** 2).sum()),
            rows=1 / float(rows.sum(axis=0) @ weights**2),
        )
    return found


def _counts(outcomes: Outcomes) -> Array:
    return patients_by_class(outcomes.labels, outcomes.patients, outcomes.scores.shape[1]) // outcomes.repeats


def _weights(measure: Measure, rows: Array, positive: int | None) -> Array:
    """How much one row of each class counts in the measure. All rows together count 1.

    >>> _weights(Measure("balanced_accuracy"), np.array([[4, 0], [0, 1]]), positive=1).tolist()
    [0.125, 0.5]
    """
    sizes, label = rows.sum(axis=0), positive if measure.label is None else measure.label
    is_class = np.arange(len(sizes)) == label
    if measure.rate in ("sensitivity", "specificity"):
        weights = 1.0 * (is_class if measure.rate == "sensitivity" else ~is_class)
    elif measure.rate == "accuracy":
        weights = np.ones(len(sizes))
    else:
        weights = 1 / (sizes if measure.label is None else np.where(is_class, sizes, sizes[~is_class].sum()))
    return weights / (weights @ sizes)
