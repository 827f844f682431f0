"""Variations on a cohort, with the patient as the unit."""

from collections.abc import Iterable, Iterator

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
    chosen = [members[: max(round(share * len(members)), _FEWEST_OF_A_CLASS)] for members in by_class]
    return np.flatnonzero(np.isin(patients, np.concatenate(chosen)))


def permuted_labels(groups: Groups, seed: int, permutations: Iterable[int]) -> Iterator[Array]:
    """Labels swapped among the patients who have one, and among the frames of each patient who has several.

    >>> groups = Groups(np.array([1, 1, 0, 0, 1]), 2, patients=np.array([0, 0, 1, 2, 2]), frames=np.arange(5))
    >>> next(permuted_labels(groups, seed=0, permutations=[4])).tolist()
    [0, 0, 1, 1, 0]
    """
    units, pools, labels = _swapping_units(groups)
    by_pool, random = np.argsort(pools, kind="stable"), np.random.RandomState()
    for permutation in permutations:
        # Seeding takes a tenth of the time that making a generator does.
        random.seed([seed, _PERMUTATION_STREAM, permutation])
        shuffled_in_pools = np.lexsort((random.random_sample(len(pools)), pools))
        label_of_unit = np.empty(len(pools), np.int64)
        label_of_unit[by_pool] = labels[shuffled_in_pools]
        yield label_of_unit[units]


def _swapping_units(groups: Groups) -> tuple[Array, Array, Array]:
    """Each row's unit, and each unit's pool and label. A unit keeps one label, and swaps it within its pool.

    A patient of one class is a unit, and all those are one pool. A mixed patient is a pool, with a unit for each frame
    and class.
    """
    patients = groups.units("patient")
    is_mixed = (np.count_nonzero(patients_by_class(groups.labels, patients, groups.classes), axis=1) > 1)[patients]
    parts = np.where(is_mixed, groups.frames * groups.classes + groups.labels, 0)
    units = numbered(zip(patients.tolist(), parts.tolist(), strict=True))
    firsts = np.unique(units, return_index=True)[1]
    return units, np.where(is_mixed, patients, -1)[firsts], groups.labels[firsts]


def jackknife_groups(patients: Array) -> Array:
    """Each row's patient, or group of patients where there are very many."""
    return np.unique(patients, return_inverse=True)[1] % _MOST_JACKKNIFE_GROUPS


def permutation_p(observed: float, permuted: list[float]) -> float:
    """The share of labellings that score as well, with the true one among them.

    >>> permutation_p(0.8, [0.5, 0.8, 0.4])
    0.5
    """
    return (1 + sum(value >= observed - 1e-12 for value in permuted)) / (1 + len(permuted))
