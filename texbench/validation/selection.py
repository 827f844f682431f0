"""Sequential forward selection of blocks, for all folds in step."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from texbench.arrays import Array
from texbench.classifiers.base import ErrorCounter, Goal, Model
from texbench.classifiers.folds import Folds
from texbench.options import Choice, Options

Criterion = Literal["balanced_accuracy", "accuracy"]


class Selection(Options):
    """Every block, with only the classifier's parameter tuned."""

    type: Literal["none"] = "none"
    criterion: Choice[Criterion] = "balanced_accuracy"

    def describe(self) -> str:
        return f"all blocks were used, and choices maximised {self.criterion.replace('_', ' ')}"

    def choose(self, folds: Folds, blocks: int, parameters: Array, count_errors: ErrorCounter) -> list[Model]:
        # One step, in which the last block is the only candidate.
        return self._add_blocks(folds, np.arange(blocks) < blocks - 1, 1, parameters, count_errors)

    def _add_blocks(
        self, folds: Folds, start: Array, steps: int, parameters: Array, count_errors: ErrorCounter
    ) -> list[Model]:
        """Ties go to the earlier block, then to the earlier parameter."""
        costs, all_wrong = _error_costs(folds.training_sizes, self.criterion)
        chosen = np.tile(start, (folds.count, 1))
        models = [Model(tuple(np.flatnonzero(start).tolist()), 0, 0)] * folds.count
        best, active = all_wrong + 1, np.arange(folds.count)
        for _ in range(steps):
            candidates = np.zeros_like(chosen)
            candidates[active] = ~chosen[active]
            errors = count_errors(chosen, candidates, Goal(costs, best))[active]
            losses = sum(errors[:, :, label] * costs[active, label, None, None] for label in range(folds.classes))
            losses = np.where(candidates[active, :, None], losses, best[active, None, None]).reshape(len(active), -1)
            improved = losses.min(axis=1) < best[active]
            best[active] = losses.min(axis=1)
            for fold, winner in zip(active[improved], losses[improved].argmin(axis=1), strict=True):
                block, parameter = divmod(int(winner), parameters.shape[1])
                score = 1 - int(best[fold]) / int(all_wrong[fold])
                models[fold] = Model((*models[fold].blocks, block), parameters[fold, parameter].item(), score)
                chosen[fold, block] = True
            # A fold without errors has nothing left to gain.
            active = active[improved & (best[active] > 0)]
            if not len(active):
                break
        return models


class Sfs(Selection):
    """Add the block that helps most, until none helps."""

    type: Literal["sfs"] = "sfs"  # type: ignore[assignment]
    max_blocks: int = Field(10, ge=1, le=10_000)

    def describe(self) -> str:
        return (
            f"up to {self.max_blocks} blocks were chosen by forward selection, for {self.criterion.replace('_', ' ')}"
        )

    def choose(self, folds: Folds, blocks: int, parameters: Array, count_errors: ErrorCounter) -> list[Model]:
        return self._add_blocks(folds, np.zeros(blocks, bool), min(self.max_blocks, blocks), parameters, count_errors)


SELECTIONS = {"sfs": Sfs, "none": Selection}


def _error_costs(sizes: Array, criterion: Criterion) -> tuple[Array, Array]:
    """The cost of an error by (fold, class), and of erring on every row, as whole numbers so that ties are exact.

    >>> [part.tolist() for part in _error_costs(np.array([[2, 6]]), "balanced_accuracy")]
    [[[3, 1]], [12]]
    """
    if criterion == "accuracy":
        return np.ones_like(sizes), sizes.sum(axis=1)
    divisors = np.maximum(sizes, 1).tolist()
    multiples = [math.lcm(*row) for row in divisors]
    exact = np.int64 if max(multiples) * sizes.shape[1] < 2**62 else object
    costs = np.array(multiples, exact)[:, None] // np.array(divisors, exact)
    return costs, (costs * sizes).sum(axis=1)
