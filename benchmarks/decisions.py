"""Whether an operating point and the probabilities hold on new patients."""

from dataclasses import replace

import numpy as np

from benchmarks.cohorts import EFFECTS, draw_histograms, draw_patients, method_on
from texbench.metrics import Outcomes, calibration_bins
from texbench.validation.decision import Deciding, Decision


def calibration_error(outcomes: Outcomes) -> float:
    """The mean gap between probability and frequency, over ten equal bins and over the classes."""
    events, chances = outcomes.forecasts(None)
    bins = np.array([row for own in zip(events.T, chances.T, strict=True) for row in calibration_bins(*own)])
    return float(np.average(np.abs(bins[:, 0] - bins[:, 1]), weights=bins[:, 2]))


def on_new_patients(
    name: str, patients: int, signal: str, decision: Decision, cohorts: int, fresh: int = 1500
) -> dict[str, float]:
    """Means over simulated cohorts, a third of whose patients are diseased."""
    found = []
    for cohort in range(cohorts):
        random = np.random.default_rng([3, patients, cohort])
        train, new = (draw_patients(random, count - count // 3, count // 3) for count in (patients, fresh))
        own, theirs = (draw_histograms(random, groups, EFFECTS[signal], operators=1)[0] for groups in (train, new))
        method = replace(method_on(name, own, train), deciding=Deciding(True, decision, 1))
        tested, rate = method.test(method.fit("patient"), new, theirs), decision.target[0]
        found.append([tested.outcomes.rates(1)[rate], tested.cases.rates(1)[rate], calibration_error(tested.outcomes)])
    return dict(zip(("rate", "patient rate", "error"), np.mean(found, axis=0).tolist(), strict=True))
