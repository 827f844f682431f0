"""Variations on a cohort, with the patient as the unit."""

import numpy as np

from texbench.arrays import Array, crosstab, numbered
from texbench.data.cohort import Groups

HALVINGS = 8
_MOST_JACKKNIFE_GROUPS = 200
# Keep the random streams for different purposes apart.
_HALVING_STREAM, _PERMUTATION_STREAM = 1_000_001, 1_000_002


def patients_by_class(labels: Array, patients: Array, classes: int) -> Array:
    """Images by (patient, class), for the patients who occur."""
    patients = np.unique(patients, return_inverse=True)[1]
    return crosstab(patients, labels, (patients.max() + 1, classes))


def half(groups: Groups, seed: int, halving: int, side: int) -> Array:
    """The rows of one side of a random halving, which deals out each class's patients in turn.

    Sizes are left to chance: matching the halves more closely would hide some of the variance.
    """
    patients = groups.units("patient")
    has_class = patients_by_class(groups.labels, patients, groups.classes) > 0
    shuffled = np.random.RandomState([seed, _HALVING_STREAM, halving]).permutation(len(has_class))
    dealt = shuffled[np.lexsort(has_class[shuffled].T)]
    return np.flatnonzero(np.isin(patients, dealt[side::2]))


def permuted_labels(groups: Groups, seed: int, permutation: int) -> Array:
    """Labels swapped among the patients who have one, and among the frames of each patient who has several."""
    random = np.random.RandomState([seed, _PERMUTATION_STREAM, permutation])
    patients = groups.units("patient")
    mixed = ((patients_by_class(groups.labels, patients, groups.classes) > 0).sum(axis=1) > 1)[patients]
    pool = np.where(mixed, patients, -1)
    units = numbered(
        zip(patients.tolist(), (mixed * (groups.frames * groups.classes + groups.labels)).tolist(), strict=True)
    )
    firsts = np.unique(units, return_index=True)[1]
    in_order = np.argsort(pool[firsts], kind="stable")
    shuffled = np.lexsort((random.random_sample(len(firsts)), pool[firsts]))
    label_of_unit = np.empty(len(firsts), np.int64)
    label_of_unit[in_order] = groups.labels[firsts][shuffled]
    return label_of_unit[units]


def jackknife_groups(patients: Array) -> Array:
    """Each row's patient, or group of patients where there are very many."""
    return np.unique(patients, return_inverse=True)[1] % _MOST_JACKKNIFE_GROUPS


def permutation_p(observed: float, permuted: list[float]) -> float:
    return (1 + sum(value >= observed - 1e-12 for value in permuted)) / (1 + len(permuted))
