"""Which rows each fold holds out. Nothing here knows of models."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from texbench.arrays import Array, crosstab


def balanced_folds(units: Array, labels: Array, count: int, seed: Sequence[int]) -> Array:
    """Each row's fold, out of at most `count`: units stay whole, and every class is spread as evenly as may be.

    scikit-learn's StratifiedGroupKFold has the same aim, but its folds change between releases, and pinned
    results must not. NumPy has frozen the stream of RandomState.

    >>> balanced_folds(np.array([0, 0, 1, 2, 3]), np.array([0, 0, 0, 1, 1]), 2, [0]).tolist()
    [0, 0, 1, 1, 0]
    """
    return _remembered_folds(np.array([units, labels], np.int64).tobytes(), count, tuple(seed)).copy()


@lru_cache(maxsize=1024)
def _remembered_folds(units_and_labels: bytes, count: int, seed: tuple[int, ...]) -> Array:
    """Every operator, member and candidate asks for the same folds."""
    units, labels = np.frombuffer(units_and_labels, np.int64).reshape(2, -1)
    return _deal(units, labels, np.ones(min(count, len(np.unique(units)))), seed)


def draw_distinct_sets(patients: Array, labels: Array, test_share: float, seed: int) -> tuple[Array, Array]:
    """Which rows are test rows, and which are kept, as in section 2.2 of Hegenbart, Uhl and Vécsei.

    The sets share no patient. Within each, the larger classes are cut to the size of the smallest, by
    dropping images from the patients who have the most.
    """
    test = _deal(patients, labels, np.array([1 - test_share, test_share]), [seed]) == 1
    shuffled, kept = np.random.RandomState(seed).permutation(len(labels)), np.zeros(len(labels), bool)
    for in_set in (test, ~test):
        classes = [shuffled[(in_set & (labels == label))[shuffled]] for label in np.unique(labels[in_set])]
        for rows in classes:
            # Every patient's first image goes before any patient's second.
            by_turn = rows[np.argsort(turns_of(patients[rows]), kind="stable")]
            kept[by_turn[: min(map(len, classes))]] = True
    return test, kept


def turns_of(patients: Array) -> Array:
    """For each row, how many earlier rows are of the same patient.

    >>> turns_of(np.array([7, 3, 7, 7, 3])).tolist()
    [0, 0, 1, 2, 1]
    """
    order = np.argsort(patients, kind="stable")
    first_of_patient = np.searchsorted(patients[order], patients[order])
    turns = np.empty(len(order), np.int64)
    turns[order] = np.arange(len(order)) - first_of_patient
    return turns


def _deal(units: Array, labels: Array, shares: Array, seed: Sequence[int]) -> Array:
    """Give each unit to the part that has the least of its classes so far, for that part's share."""
    units = np.unique(units, return_inverse=True)[1]
    contents = crosstab(units, labels, (units.max() + 1, labels.max() + 1))
    weighted = contents / np.maximum(contents.sum(axis=0), 1) ** 2
    # Large units go first, or they would unbalance finished parts. The jitter lets seeds differ.
    priority = contents.sum(axis=1) * np.random.RandomState(seed).uniform(0.5, 1.5, len(contents))
    filled, part_of_unit = np.zeros((len(shares), contents.shape[1]), np.int64), np.zeros(len(contents), np.int64)
    for unit in np.argsort(-priority, kind="stable"):
        crowding = (filled * weighted[unit]).sum(axis=1) / shares
        part_of_unit[unit] = part = np.lexsort((filled.sum(axis=1) / shares, crowding))[0]
        filled[part] += contents[unit]
    return part_of_unit[units]
