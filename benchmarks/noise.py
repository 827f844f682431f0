"""What the default model scores on simulated histograms whose labels are drawn at random."""

from dataclasses import replace

import numpy as np

from texbench.classifiers import Ridge
from texbench.data.cohort import Groups
from texbench.features.blocks import Counts, Features
from texbench.operators import Fusion, Lbp
from texbench.validation.binding import bind
from texbench.validation.method import Method
from texbench.validation.selection import Selection
from texbench.validation.settings import Setting
from texbench.workers import SERIAL

LOPO = Setting("lopo", "inner", "patient", "patient")
MEMBERS = 5


def fused(members: list[Features], groups: Groups, seed: int = 0) -> tuple[Method, Features]:
    features = Features(
        {f"{index}/{name}": block for index, member in enumerate(members) for name, block in member.blocks.items()}
    )
    source = Fusion(members=[Lbp(name=str(index)) for index in range(len(members))])
    return Method(bind(source, Ridge(), features, SERIAL), Selection(), groups, seed), features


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
        method, _ = fused([Features({"noise": Counts(own)}) for own in counts], groups)
        labels = (random.permutation(np.arange(2).repeat(sizes))[patients] for _ in range(labellings))
        methods = [replace(method, train=replace(groups, labels=own)) for own in labels]
        rates += [found.outcomes.rates(1) for found in LOPO.validate_each(methods, 0)]
    accuracy, auc = (float(np.mean([found[rate] for found in rates])) for rate in ("balanced_accuracy", "auc"))
    return accuracy, auc
