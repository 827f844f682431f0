"""What the default model scores on simulated histograms whose labels are drawn at random."""

from dataclasses import replace

import joblib
import numpy as np
from tabulate import tabulate

from benchmarks.cohorts import method_on
from texbench.data.cohort import Groups
from texbench.features.blocks import Counts, Features
from texbench.validation.settings import Setting

LOPO = Setting("lopo", "inner", "patient", "patient")
MEMBERS = 5


def ridge_on_noise(
    sizes: tuple[int, int], cohorts: int, labellings: int, seed: int, mean_images: float = 4, bins: int = 40
) -> tuple[float, float]:
    """The mean balanced accuracy and pooled AUC of nested LOPO. Patients differ, also in their number of images."""
    random, rates = np.random.default_rng(seed), []
    for _ in range(cohorts):
        patients = np.arange(sum(sizes)).repeat(random.geometric(1 / mean_images, sum(sizes)))
        logits = random.normal(size=(sum(sizes), bins)) + random.normal(size=(MEMBERS, sum(sizes), bins))
        counts = random.poisson(100 * np.exp(0.15 * (logits[:, patients] + random.normal(size=(len(patients), bins)))))
        groups = Groups(0 * patients, 2, patients, np.arange(len(patients)))
        method = method_on(
            "fusion", Features({f"{member}/noise": Counts(own) for member, own in enumerate(counts)}), groups
        )
        labels = (random.permutation(np.arange(2).repeat(sizes))[patients] for _ in range(labellings))
        methods = [replace(method, train=replace(groups, labels=own)) for own in labels]
        rates += [found.outcomes.rates(1) for found in LOPO.validate_each(methods, 0)]
    accuracy, auc = (float(np.mean([found[rate] for found in rates])) for rate in ("balanced_accuracy", "auc"))
    return accuracy, auc


def table(parallel: joblib.Parallel, cohorts: int, seed: int) -> str:
    designs = [(sizes, images) for sizes in ((10, 10), (20, 20), (6, 24), (10, 40)) for images in (1, 4)]
    found = parallel(
        joblib.delayed(ridge_on_noise)(sizes, cohorts // 10, 50, seed, images) for sizes, images in designs
    )
    rows = [
        ["{} + {}".format(*sizes), images, f"{accuracy:.1%}", f"{auc:.3f}"]
        for (sizes, images), (accuracy, auc) in zip(designs, found, strict=True)
    ]
    header = ["patients", "images a patient", "balanced accuracy", "pooled AUC"]
    return f"The default on noise, {5 * cohorts} labellings a row\n\n{tabulate(rows, header, 'github')}\n"
