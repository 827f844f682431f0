"""Variations on a cohort, with the patient as the unit."""

import numpy as np

from texbench.arrays import Array, crosstab, numbered
from texbench.data.cohort import Groups

HALVINGS = 8
_MOST_JACKKNIFE_GROUPS = 200
# Keep the random streams for different purposes apart.
_HALVING_STREAM, _PERMUTATION_STREAM, _SUBSET_STREAM = 1_000_001, 1_000_002, 1_000_003
#: One to hold out, one to leave out inside, and one to learn from.
_FEWEST_OF_A_CLASS = 3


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


def some_patients(groups: Groups, share: float, seed: int, draw: int) -> Array:
    """The rows of a random share of the patients of each class. A patient counts for their rarest class."""
    patients = groups.units("patient")
    has_class = patients_by_class(groups.labels, patients, groups.classes) > 0
    rarest = np.where(has_class, has_class.sum(axis=0), np.inf).argmin(axis=1)
    shuffled = np.random.RandomState([seed, _SUBSET_STREAM, draw]).permutation(len(rarest))
    by_class = (shuffled[rarest[shuffled] == label] for label in range(groups.classes))
    chosen = [own[: max(round(share * len(own)), _FEWEST_OF_A_CLASS)] for own in by_class]
    return np.flatnonzero(np.isin(patients, np.concatenate(chosen)))


def permuted_labels(groups: Groups, seed: int, permutation: int) -> Array:
    """Labels swapped among the patients who have one, and among the frames of each patient who has several.

    >>> patients = np.array([0, 0, 1, 2, 2])
    >>> permuted_labels(Groups(np.array([1, 1, 0, 0, 1]), 2, patients, np.arange(5)), seed=0, permutation=4).tolist()
    [0, 0, 1, 1, 0]
    """
    patients = groups.units("patient")
    is_mixed = (np.count_nonzero(patients_by_class(groups.labels, patients, groups.classes), axis=1) > 1)[patients]
    # A unit keeps one label: it is a whole patient, or a mixed patient's images of one frame and class.
    parts = np.where(is_mixed, groups.frames * groups.classes + groups.labels, 0)
    units = numbered(zip(patients.tolist(), parts.tolist(), strict=True))
    firsts = np.unique(units, return_index=True)[1]
    # Units swap within their pool: each mixed patient is one, and all the others together are one.
    pools = np.where(is_mixed, patients, -1)[firsts]
    chances = np.random.RandomState([seed, _PERMUTATION_STREAM, permutation]).random_sample(len(firsts))
    label_of_unit = np.empty(len(firsts), np.int64)
    label_of_unit[np.argsort(pools, kind="stable")] = groups.labels[firsts][np.lexsort((chances, pools))]
    return label_of_unit[units]


def jackknife_groups(patients: Array) -> Array:
    """Each row's patient, or group of patients where there are very many."""
    return np.unique(patients, return_inverse=True)[1] % _MOST_JACKKNIFE_GROUPS


def permutation_p(observed: float, permuted: list[float]) -> float:
    """The share of labellings that score as well, with the true one among them.

    >>> permutation_p(0.8, [0.5, 0.8, 0.4])
    0.5
    """
    return (1 + sum(value >= observed - 1e-12 for value in permuted)) / (1 + len(permuted))
