"""Paired differences between methods that were scored on the same folds."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from texbench.arrays import Array
from texbench.stats.intervals import Spread, quantile

Method = TypeVar("Method")


@dataclass(frozen=True)
class Difference(Generic[Method]):
    """The first method's value minus the second's. The interval is for this pair alone; `p_holm` is for all."""

    first: Method
    second: Method
    value: float
    low: float
    high: float
    p: float
    p_holm: float


def compare(methods: Mapping[Method, Spread]) -> list[Difference[Method]]:
    from scipy.special import stdtr

    pairs, tests = list(itertools.combinations(methods, 2)), []
    for first, second in pairs:
        gap = methods[first] - methods[second]
        # Methods that agree on every patient here may still differ on one patient in the next cohort.
        error = math.sqrt(max(gap.fixed_variance, gap.refitted_variance) + 1 / (gap.patients * gap.rows))
        reach = quantile(gap.freedom) * error
        p = 2 * float(stdtr(gap.freedom, -abs(gap.value) / error))
        tests.append((gap.value, max(gap.value - reach, -1), min(gap.value + reach, 1), p))
    corrected = holm(np.array([test[-1] for test in tests])).tolist()
    return [Difference(*pair, *test, p) for pair, test, p in zip(pairs, tests, corrected, strict=True)]


def holm(p: Array) -> Array:
    """The smallest of n values is multiplied by n, the next by n - 1, and none falls below an earlier one.

    >>> holm(np.array([0.04, 0.01, 0.03])).tolist()
    [0.06, 0.03, 0.06]
    """
    order, corrected = np.argsort(p, kind="stable"), np.empty(len(p))
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return corrected
