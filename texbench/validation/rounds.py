"""What one validation found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Model, Predictions
from texbench.data.cohort import Groups
from texbench.metrics import Outcomes

SCORE_DECIMALS = 6


@dataclass(frozen=True)
class Round:
    """One repeat: the fold that predicted each row, what it predicted, and each fold's model."""

    fold_of_row: Array
    outcomes: Outcomes
    models: Sequence[Model]
    #: From a fusion: scores by (row, member, class).
    members: Array | None

    @classmethod
    def of(cls, groups: Groups, fold_of_row: Array, predictions: Predictions, models: Sequence[Model]) -> "Round":
        scores = rounded(predictions).scores
        outcomes = Outcomes(groups.labels, predictions.classes, scores, groups.patients, groups.diagnoses)
        return cls(fold_of_row, outcomes, models, predictions.members)


def rounded(predictions: Predictions) -> Predictions:
    """As the files show scores, so that an AUC recomputed from those files agrees."""
    return replace(predictions, scores=np.round(predictions.scores, SCORE_DECIMALS) + 0.0)


def pooled(rounds: Sequence[Round]) -> Outcomes:
    return Outcomes.repeated([repeat.outcomes for repeat in rounds])
