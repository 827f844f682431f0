"""Sequential forward selection of blocks, for all folds in step."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Tuning
from texbench.options import Choice, Options

Criterion = Literal["balanced_accuracy", "accuracy"]


class Selection(Options):
    """Every block, with only the classifier's parameter tuned."""

    type: Literal["none"] = "none"
    criterion: Choice[Criterion] = "balanced_accuracy"


class Sfs(Selection):
    """Add the block that helps most, until none helps."""

    type: Literal["sfs"] = "sfs"  # type: ignore[assignment]
    max_blocks: int = Field(10, ge=1, le=10_000)


SELECTIONS = {"sfs": Sfs, "none": Selection}


def select(learner: Learner, tuning: Tuning, selection: Selection) -> list[Model]:
    """Each fold's model. Ties go to the earlier block, then to the earlier parameter."""
    folds, parameters = tuning.folds, learner.parameters(tuning)
    costs, all_wrong = _error_costs(folds.training_sizes, selection.criterion)
    chosen = np.zeros((folds.count, learner.blocks), bool)
    steps = min(selection.max_blocks, learner.blocks) if isinstance(selection, Sfs) else 1
    if not isinstance(selection, Sfs):
        chosen[:, :-1] = True
    models = [Model(tuple(np.flatnonzero(row).tolist()), 0, 0) for row in chosen]
    best, active = all_wrong + 1, np.arange(folds.count)
    for _ in range(steps):
        candidates = np.zeros_like(chosen)
        candidates[active] = ~chosen[active]
        errors = learner.count_errors(tuning, chosen, candidates)[active]
        losses = sum(errors[:, :, label] * costs[active, label, None, None] for label in range(folds.classes))
        losses = np.where(candidates[active, :, None], losses, best[active, None, None]).reshape(len(active), -1)
        for fold, winner, loss in zip(active, losses.argmin(axis=1), losses.min(axis=1), strict=True):
            if loss < best[fold]:
                block, parameter = divmod(int(winner), parameters.shape[1])
                score = 1 - int(loss) / int(all_wrong[fold])
                models[fold] = Model((*models[fold].blocks, block), parameters[fold, parameter].item(), score)
                chosen[fold, block] = True
        improved = losses.min(axis=1) < best[active]
        best[active] = losses.min(axis=1)
        # A fold without errors has nothing left to gain.
        active = active[improved & (best[active] > 0)]
        if not len(active):
            break
    return models


def _error_costs(sizes: Array, criterion: Criterion) -> tuple[Array, Array]:
    """The cost of an error by (fold, class), and of erring on every row, as whole numbers so that ties are exact."""
    if criterion == "accuracy":
        return np.ones_like(sizes), sizes.sum(axis=1)
    divisors = np.maximum(sizes, 1).tolist()
    multiples = [math.lcm(*row) for row in divisors]
    exact = np.int64 if max(multiples) * sizes.shape[1] < 2**62 else object
    costs = np.array(multiples, exact)[:, None] // np.array(divisors, exact)
    return costs, (costs * sizes).sum(axis=1)
