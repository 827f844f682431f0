"""kNN's inner errors at each step of selection, counted only as far as they can change a choice.

Errors only add up, so a candidate that has reached the loss to beat is dropped. The rows that were hardest at the
last step go first, since they bring most of the errors.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from texbench.arrays import Array, numbered
from texbench.classifiers import knn_kernels
from texbench.classifiers.base import Goal
from texbench.classifiers.knn_kernels import Rows, Step, new_scratch
from texbench.classifiers.similarity import Similarity, padded, rows_in_a_tile
from texbench.jit import kernel
from texbench.simd import MASK_LANES
from texbench.workers import Workers

#: Spare neighbours in a shared list. A fold that holds out more of them searches again on its own.
_SPARES = 8
#: Candidates are dropped after these shares of the rows.
_CHECKPOINTS = np.array([0, 0.06, 0.12, 0.18, 0.25, 0.35, 0.5, 0.7, 1])
#: Each thread has counts of its own to clear and add up, which fewer comparisons of rows do not repay.
_LEAST_PAIRS_A_THREAD = 2**21


class ErrorCounts:
    """An `ErrorCounter` for one tuning. `ks` is by (fold, parameter)."""

    def __init__(self, similarity: Similarity, rows: Rows, ks: Array, workers: Workers) -> None:
        self._similarity, self._rows, self._ks, self._workers = similarity, rows, ks, workers
        #: For each row, how many k's called it wrongly, on average, when it was last counted.
        self._hardness = np.zeros(similarity.references)

    def __call__(self, chosen: Array, candidates: Array, goal: Goal) -> Array:
        similarity, ks, k = self._similarity, self._ks, int(self._ks.max())
        step = _plan_step(self._rows, chosen, candidates, k)
        # Each thread counts on its own; whole numbers add up the same in any order.
        pairs = similarity.references**2 * int(step.candidates.sum())
        threads = min(pairs // _LEAST_PAIRS_A_THREAD + 1, self._workers.jobs)
        shape = similarity.blocks, self._rows.sizes.shape[1], k
        by_group = np.zeros((threads, len(step.group_sizes), *shape), np.int32)
        by_fold = np.zeros((threads, len(chosen), *shape), np.int32)
        width, most_blocks = padded(similarity.references), int(chosen.sum(axis=1).max()) + 1
        scratches = [new_scratch(self._rows, width, most_blocks) for _ in range(threads)]

        def count_share(queries: Array, wanted: list[int], thread: int) -> None:
            share, size = queries[thread::threads].copy(), rows_in_a_tile(similarity)
            for tile in (share[start : start + size] for start in range(0, len(share), size)):
                counts = by_group[thread], by_fold[thread], self._hardness
                near, places = similarity.own(tile, wanted)
                knn_kernels.count_errors(near, places, tile, k, self._rows, step, scratches[thread], *counts)

        similarity.prepare()
        for stretch, queries in enumerate(self._stretches(goal)):
            if stretch:
                _drop_beaten(step, by_group, by_fold, goal.costs, goal.losses, int(ks.min()))
                if not step.candidates.any():
                    break
            wanted = np.flatnonzero((step.chosen | step.candidates).any(axis=0)).tolist()
            self._workers.split(partial(count_share, queries, wanted), range(threads))
        errors = sum(by_group[1:], by_group[0])[step.group_of_fold] + sum(by_fold[1:], by_fold[0])
        if ks.shape[1] != k or (ks != np.arange(1, k + 1)).any():
            errors = np.take_along_axis(errors, ks[:, None, None, :] - 1, axis=3)
        return errors

    def _stretches(self, goal: Goal) -> list[Array]:
        """All the rows, hardest first. The first step has nothing to beat, and kernels take no losses past 64 bits."""
        order = np.argsort(-self._hardness, kind="stable")
        if not self._hardness.any() or goal.costs.dtype == object:
            return [order]
        return [order[start:stop] for start, stop in pairwise((_CHECKPOINTS * len(order)).astype(int))]


@kernel
def _drop_beaten(step: Step, by_group: Array, by_fold: Array, costs: Array, losses: Array, least_k: int) -> None:
    """Clear the candidates that can no longer beat its loss in any fold of their branch."""
    for branch in range(len(step.candidates)):
        for block in range(step.candidates.shape[1]):
            has_hope = False
            for fold in range(len(losses) if step.candidates[branch, block] else 0):
                if has_hope or step.branch_of_fold[fold] != branch:
                    continue
                for k in range(least_k - 1, by_fold.shape[4]):
                    loss = 0
                    for thread in range(len(by_fold)):
                        shared, own = by_group[thread, step.group_of_fold[fold], block], by_fold[thread, fold, block]
                        for label in range(len(own)):
                            loss += (shared[label, k] + own[label, k]) * costs[fold, label]
                    has_hope |= loss < losses[fold]
            step.candidates[branch, block] = has_hope


def _plan_step(rows: Rows, chosen: Array, candidates: Array, k: int) -> Step:
    """Gather the unfinished folds into branches, and each branch into groups."""
    active = np.flatnonzero(candidates.any(axis=1))
    # Folds with the same chosen blocks and the same candidates form a branch.
    branches = numbered(map(bytes, np.hstack([chosen, candidates])[active]))
    _, firsts, branch_sizes = np.unique(branches, return_index=True, return_counts=True)
    first_folds, is_shared = active[firsts], branch_sizes > 1
    # Within a branch, those that divide their votes by the same class sizes form a group.
    divisors = rows.sizes[active] if rows.balanced else np.zeros(len(active), np.int64)
    keys, examples, groups = np.unique(np.c_[branches, divisors], axis=0, return_index=True, return_inverse=True)
    most_held_out = np.zeros(len(firsts), np.int64)
    np.maximum.at(most_held_out, branches, len(rows.labels) - rows.sizes[active].sum(axis=1))
    most_held_out[~is_shared] = 0
    branch_of_fold, group_of_fold = np.full(len(chosen) + 1, -1), np.zeros(len(chosen), np.int64)
    branch_of_fold[active], group_of_fold[active] = branches, groups.ravel()
    return Step(
        chosen=chosen[first_folds],
        candidates=candidates[first_folds],
        only_fold=np.where(is_shared, -1, first_folds),
        depth=np.minimum(k + rows.weighted + np.minimum(most_held_out, _SPARES), MASK_LANES),
        most_held_out=most_held_out,
        first_group=np.searchsorted(keys[:, 0], np.arange(len(firsts) + 1)),
        group_sizes=rows.sizes[active[examples]],
        branch_of_fold=branch_of_fold,
        group_of_fold=group_of_fold,
    )
