"""95% intervals for rates and AUCs. benchmarks/calibration.py measures how well they hold.

For a fixed model, the variance is the jackknife's over patients. A cross-validated estimate also varies with
what its folds happen to choose, which no resampling of finished predictions can see. That part comes from
running the whole validation on disjoint halves of the patients, after Nadeau and Bengio.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from texbench.arrays import Array
from texbench.data.cohort import Groups
from texbench.errors import listing
from texbench.metrics import Measure, Outcomes
from texbench.stats.resampling import jackknife_groups, patients_by_class

#: Each half needs a patient to hold out, one to leave out inside, and one to learn from.
FEWEST_PATIENTS = 6
#: The variance on all patients, next to that on half of them.
_HALF_TO_WHOLE = 0.5
#: That of a rate of 0.7. Past it, a steady classifier's halves vary mostly by having few patients to score.
_LEAST_STEADY_BINOMIAL = 0.21
#: Measures that are no shares, with the least that each can be.
UNBOUNDED = {"brier": 0.0, "calibration_slope": -math.inf}
_WEIGHTS_AT_ONCE = 2**18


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
    #: The least value of a measure that is no share.
    least: float | None = None
    #: Whether the classifier varies little with its training rows, as ridge does.
    steady: bool = False

    def __sub__(self, other: "Spread") -> "Spread":
        return Spread(
            self.value - other.value,
            self.jackknife - other.jackknife,
            # A fixed model, such as a control, has no halves.
            self.halves - other.halves if len(other.halves) else self.halves,
            self.patients,
            self.rows,
        )

    def beside(self, other: "Spread") -> "Spread":
        """The difference from other rows, which is no surer than the smaller set makes it."""
        return replace(self - other, patients=min(self.patients, other.patients), rows=min(self.rows, other.rows))

    def growth_for(self, reach: float) -> float:
        """How many times the patients it would take for the interval to reach this far either way."""
        growth = 1.0
        while np.ptp(self._grown(growth).interval()) > 2 * reach:
            growth *= 1.02
        return growth

    def _grown(self, times: float) -> "Spread":
        mean = self.halves.mean() if len(self.halves) else 0
        halves = mean + (self.halves - mean) / math.sqrt(times)
        jackknife = self.jackknife / math.sqrt(times)
        return replace(self, jackknife=jackknife, halves=halves, patients=self.patients * times, rows=self.rows * times)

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
        if self.least is not None:
            reach = quantile(self.patients - 1) * math.sqrt(self.fixed_variance)
            return max(self.value - reach, self.least), self.value + reach
        rate = self.value
        if self.fixed_variance > 0 and 0 < rate < 1:
            # A sample that happens to lack hard patients understates its variance, so there is room for one more.
            trials = min(1 / (self.fixed_variance / (rate * (1 - rate)) + 1 / self.patients**2), self.rows)
        else:
            trials = self.patients
        pull = quantile(self.patients - 1) ** 2 / trials
        halved = float(self.halves.mean()) if len(self.halves) else 0
        if 0 < halved < 1:
            # Halves score nearer to chance, where rates vary more, so their variance is set against their own rate.
            binomial = max(halved * (1 - halved), _LEAST_STEADY_BINOMIAL if self.steady else 0)
            pull = max(pull, quantile(self.freedom) ** 2 * self.refitted_variance / binomial)
        centre, reach = rate + pull / 2, math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        return max((centre - reach) / (1 + pull), 0), min((centre + reach) / (1 + pull), 1)


def quantile(freedom: float) -> float:
    """Student's, for a two-sided 95% interval."""
    from scipy.special import stdtrit

    return float(stdtrit(max(freedom, 1), 0.975))


def can_be_halved(groups: Groups) -> bool:
    return bool(np.count_nonzero(patients_of_each_class(groups) >= FEWEST_PATIENTS) >= 2)


def too_few_patients(groups: Groups, classes: Sequence[str]) -> str | None:
    """Why some intervals are missing, if so."""
    counts = patients_of_each_class(groups)
    rare = [f"{name} has {count}" for name, count in zip(classes, counts, strict=True) if count < FEWEST_PATIENTS]
    if not rare:
        return None
    whose = "an interval of their own" if can_be_halved(groups) else "an interval"
    return f"too few patients for {whose}: class {listing(rare)}, and each class needs {FEWEST_PATIENTS}"


def patients_of_each_class(groups: Groups) -> Array:
    return np.count_nonzero(patients_by_class(groups.labels, groups.patients, groups.classes), axis=0)


def spreads(
    outcomes: Outcomes,
    positive: int | None,
    halves: Sequence[Mapping[Measure, float]] = (),
    groups: tuple[Array, int] | None = None,
    steady: bool = False,
) -> dict[Measure, Spread]:
    """Of the measures that rest on enough patients.

    `halves` holds the measures of both sides of each halving in turn. `groups` is each row's group in the jackknife
    and their number, if these rows are part of a larger set.
    """
    counts = patients_by_class(outcomes.labels, outcomes.patients, outcomes.classes) // outcomes.repeats
    without = _jackknife(outcomes, positive, groups)
    by_measure = {}
    for measure, value in outcomes.measures(positive).items():
        if np.isnan([value, *without[measure]]).any() or not _has_enough_patients(measure, counts, positive):
            continue
        pairs = np.array([measures.get(measure, np.nan) for measures in halves]).reshape(-1, 2)
        weights = _weights(measure, counts, positive)
        by_measure[measure] = Spread(
            value=value,
            jackknife=without[measure],
            # A half may lack a rare class, and has no probabilities.
            halves=pairs[~np.isnan(pairs).any(axis=1)],
            patients=1 / float(((counts @ weights) ** 2).sum()),
            rows=1 / float(counts.sum(axis=0) @ weights**2),
            least=UNBOUNDED.get(measure.rate),
            steady=steady,
        )
    return by_measure


def _jackknife(outcomes: Outcomes, positive: int | None, groups: tuple[Array, int] | None) -> dict[Measure, Array]:
    """Each measure without each group in turn."""
    if groups is None:
        group_of_row = jackknife_groups(outcomes.patients)
        count = group_of_row.max() + 1
    else:
        group_of_row, count = groups
    batches = min(math.ceil(count * len(group_of_row) / _WEIGHTS_AT_ONCE), count)
    parts = [
        outcomes.weighted((group_of_row != left_out[:, None]).astype(float), positive)
        for left_out in np.array_split(np.arange(count), batches)
    ]
    return {measure: np.concatenate([part[measure] for part in parts]) for measure in parts[0]}


def _has_enough_patients(measure: Measure, counts: Array, positive: int | None) -> bool:
    """A rare class costs only the intervals that are about it alone."""
    is_class = np.arange(counts.shape[1]) == (positive if measure.label is None else measure.label)
    inside, outside = (
        np.count_nonzero(counts[:, side].any(axis=1)) >= FEWEST_PATIENTS for side in (is_class, ~is_class)
    )
    if measure.rate in ("sensitivity", "specificity"):
        return bool(inside if measure.rate == "sensitivity" else outside)
    if measure.label is not None:
        return bool(inside and outside)
    return bool(np.count_nonzero(np.count_nonzero(counts, axis=0) >= FEWEST_PATIENTS) >= 2)


def _weights(measure: Measure, rows: Array, positive: int | None) -> Array:
    """How much one row of each class counts in the measure. All rows together count 1.

    >>> _weights(Measure("balanced_accuracy"), np.array([[4, 0], [0, 1]]), positive=1).tolist()
    [0.125, 0.5]
    """
    sizes, label = rows.sum(axis=0), positive if measure.label is None else measure.label
    is_class = np.arange(len(sizes)) == label
    if measure.rate in ("sensitivity", "specificity"):
        weights = (is_class if measure.rate == "sensitivity" else ~is_class).astype(float)
    elif measure.rate == "accuracy" or measure.rate in UNBOUNDED:
        weights = np.ones(len(sizes))
    else:
        shared = sizes if measure.label is None else np.where(is_class, sizes, sizes[~is_class].sum())
        weights = 1 / np.maximum(shared, 1)
    return weights / (weights @ sizes)
