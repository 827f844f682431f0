"""Simulated histograms of patients, and the methods that are tried on them."""

import numpy as np

from texbench.classifiers import Knn, Ridge, Svm
from texbench.data.cohort import Groups
from texbench.features.blocks import Counts, Features
from texbench.operators import Fusion, Lbp
from texbench.validation.binding import bind
from texbench.validation.method import Method
from texbench.validation.selection import Selection, Sfs
from texbench.workers import SERIAL

BLOCKS, BINS, PIXELS = 9, 16, 2000
EFFECTS = {"none": 0.0, "medium": 0.4, "strong": 0.75}
#: What disease does to each block. Some blocks say much, and some nothing.
_PATTERN = np.random.default_rng(0).normal(size=(BLOCKS, BINS)) * np.linspace(1.5, 0, BLOCKS)[:, None]
MEMBERS = 3
CLASSIFIERS = {
    "fusion": (Ridge(), Selection()),
    "knn": (Knn(), Sfs()),
    "svm": (Svm(), Selection()),
    **{f"knn, {votes} votes": (Knn(votes=votes), Sfs()) for votes in ("balanced", "majority")},
}


def draw_patients(random: np.random.Generator, healthy: int, diseased: int) -> Groups:
    """As in the celiac paper's Table 1: 2.3 images of a healthy patient on average, and 7.5 of a diseased one."""
    labels = np.arange(2).repeat([healthy, diseased])
    patients = random.permutation(np.arange(len(labels)).repeat(1 + random.poisson(np.array([1.35, 6.5])[labels])))
    return Groups(labels[patients], 2, patients, np.arange(len(patients)))


def table1_patients(random: np.random.Generator, patients: int) -> Groups:
    diseased = round(patients * 21 / 87)
    return draw_patients(random, patients - diseased, diseased)


def draw_histograms(random: np.random.Generator, groups: Groups, effect: float, operators: int = 2) -> list[Features]:
    """The operators see the same severity of disease in a patient, each through noise of its own."""
    count = groups.patients.max() + 1
    severity = effect * (groups.labels + 0.3 * random.normal(size=count)[groups.patients])
    found = []
    for _ in range(operators):
        noise = 0.8 * random.normal(size=(count, BLOCKS, BINS))[groups.patients]
        noise += 0.6 * random.normal(size=noise.shape)
        counts = random.poisson(PIXELS / BINS * np.exp(0.2 * (noise + severity[:, None, None] * _PATTERN)))
        found.append(
            Features(
                {
                    f"{block * MEMBERS // BLOCKS}/{block}": Counts(counts[:, block].astype(np.uint32))
                    for block in range(BLOCKS)
                }
            )
        )
    return found


def method_on(name: str, features: Features, groups: Groups, seed: int = 0) -> Method:
    """A fusion has a member for each folder of the blocks' names."""
    classifier, selection = CLASSIFIERS[name]
    members = [Lbp(name=folder) for folder in dict.fromkeys(block.partition("/")[0] for block in features.names)]
    source = Fusion(members=members) if name == "fusion" else Lbp()
    return Method(bind(source, classifier, features, SERIAL), selection, groups, seed)
