"""Whether an operating point and the probabilities hold on new patients."""

from collections.abc import Iterator
from dataclasses import replace

import joblib
import numpy as np
from tabulate import tabulate

import texbench
from benchmarks.cohorts import EFFECTS, draw_histograms, draw_patients, method_on
from benchmarks.data import REAL_DATA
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


def on_real_set(name: str, dataset: dict[str, object]) -> list[str]:
    """Nested LOPO, in which every patient is new to the threshold and the probabilities that score them."""
    config = {"dataset": {"manifest": REAL_DATA / name / "manifest.csv", **dataset}, "statistics": "none"}
    rates = []
    for rate in ("sensitivity", "specificity"):
        [estimate] = texbench.run({**config, "decision": {rate: 0.9}}).estimates
        rates.append(f"{estimate.rates[rate]:.1%}")
    return [name, *rates, f"{calibration_error(estimate.outcomes):.3f}"]


def tables(parallel: joblib.Parallel, cohorts: int) -> Iterator[str]:
    targets = Decision(sensitivity=0.9), Decision(specificity=0.9)
    cells = [("fusion", patients, signal) for patients in (24, 48, 96) for signal in ("medium", "strong")]
    cells += [("svm", 48, "medium")]
    found = parallel(joblib.delayed(on_new_patients)(*cell, target, cohorts) for cell in cells for target in targets)
    rows = [
        [*cell, *(f"{own['rate']:.1%} / {own['patient rate']:.1%}" for own in pair), f"{pair[0]['error']:.3f}"]
        for cell, *pair in zip(cells, found[::2], found[1::2], strict=True)
    ]
    measures = ["sensitivity", "specificity", "calibration error"]
    body = tabulate(rows, ["method", "patients", "signal", *measures], "github", disable_numparse=True)
    yield f"Targets of 0.9 on new patients, by image / by patient, over {cohorts} simulated cohorts\n\n{body}\n"
    if REAL_DATA.is_dir():
        rows = [
            on_real_set("larynx", {"positive": "malignant", "columns": {"split": "none"}}),
            on_real_set("fundus", {"positive": "glaucoma", "mask": "fov", "resize": 512}),
            on_real_set("histology", {"positive": "tumor"}),
        ]
        yield tabulate(rows, ["set", *measures], "github", disable_numparse=True)
