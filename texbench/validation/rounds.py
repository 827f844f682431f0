"""What one validation found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Model, Predictions
from texbench.data.cohort import Groups
from texbench.metrics import Level, Measure, Outcomes
from texbench.validation.decision import conclude, conclude_cases


@dataclass(frozen=True)
class Round:
    """One repeat: the scored rows, the fold that scored each, their scores, and each fold's model."""

    groups: Groups
    fold_of_row: Array
    scored: Predictions
    models: Sequence[Model]

    @classmethod
    def single(cls, groups: Groups, scored: Predictions, model: Model) -> "Round":
        return cls(groups, np.zeros(len(groups), np.int64), scored, [model])

    @cached_property
    def outcomes(self) -> Outcomes:
        found = conclude(self.scored, self.models, self.fold_of_row)
        return Outcomes(self.groups.labels, found.classes, found.scores, self.groups.patients, found.probabilities)

    @cached_property
    def cases(self) -> Outcomes | None:
        """A row for each case, in the order of their numbers. None where some case has two labels."""
        if (cases := self.groups.diagnoses) is None:
            return None
        images = Predictions(self.outcomes.predicted, self.outcomes.scores)
        firsts, answers = conclude_cases(images, cases, self.models, self.fold_of_row)
        case_groups = self.groups.take(firsts)
        return Outcomes(
            case_groups.labels, answers.classes, answers.scores, case_groups.patients, answers.probabilities, "patient"
        )


def pooled(rounds: Sequence[Round]) -> Outcomes:
    return Outcomes.repeated([repeat.outcomes for repeat in rounds])


def by_level(rounds: Sequence[Round]) -> dict[Level, Outcomes]:
    """Repeats stay apart: their mean would score an ensemble, which does better than the one model that is fitted."""
    levels: dict[Level, Outcomes] = {"image": pooled(rounds)}
    if cases := [repeat.cases for repeat in rounds if repeat.cases]:
        levels["patient"] = Outcomes.repeated(cases)
    return levels


def measures_of(rounds: Sequence[Round], positive: int | None) -> dict[Measure, float]:
    by_measure = (outcomes.measures(positive) for outcomes in by_level(rounds).values())
    return {measure: value for measures in by_measure for measure, value in measures.items()}
