"""The same validation on fewer patients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np

from texbench.arrays import Array
from texbench.metrics import RATES
from texbench.stats.resampling import some_patients
from texbench.validation.method import Method
from texbench.validation.rounds import pooled
from texbench.validation.settings import Setting
from texbench.workers import Workers

SHARES = (0.2, 0.35, 0.5, 0.65, 0.8)
DRAWS = 8


@dataclass(frozen=True)
class Point:
    patients: int
    #: The mean over the draws, and the standard deviation between them.
    rates: dict[str, float]
    deviations: dict[str, float]


def learning_curve(method: Method, setting: Setting, positive: int | None, workers: Workers) -> list[Point]:
    """Without its last point, which is the estimate itself."""
    draws: dict[int, list[Array]] = {}
    for share in SHARES:
        subsets = [some_patients(method.train, share, method.seed, draw) for draw in range(DRAWS)]
        draws[len(np.unique(method.train.patients[subsets[0]]))] = subsets
    draws.pop(len(np.unique(method.train.patients)), None)
    tasks = [partial(_rates, method, setting, positive, rows) for subsets in draws.values() for rows in subsets]
    by_size = np.reshape(workers.run(call, tasks, "learning curve", len(tasks)), (len(draws), DRAWS, len(RATES)))
    return [_point(patients, rates) for patients, rates in zip(draws, by_size, strict=True)]


def _rates(method: Method, setting: Setting, positive: int | None, rows: Array) -> Sequence[float]:
    rounds = replace(setting, repeats=1).validate(method.calls_only().take(rows))
    return list(pooled(rounds).rates(positive).values())


def _point(patients: int, rates: Array) -> Point:
    means = dict(zip(RATES, rates.mean(axis=0).tolist(), strict=True))
    deviations = dict(zip(RATES, rates.std(axis=0, ddof=1).tolist(), strict=True))
    return Point(patients, means, deviations)
