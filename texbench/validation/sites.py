"""Holding out each value of a column, such as each hospital."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from texbench.arrays import Array, numbered
from texbench.classifiers.base import Predictions
from texbench.classifiers.folds import Folds
from texbench.data.cohort import Cohort, Groups
from texbench.validation.method import Method, cross_validate_each
from texbench.validation.rounds import Round
from texbench.validation.settings import RESHAPE, Setting


@dataclass(frozen=True)
class SiteSetting(Setting):
    """A patient who is seen at the held-out site does not train, whatever other sites they are seen at."""

    column: str = ""
    #: Each training row's cell.
    sites: Sequence[str] = field(default=(), compare=False, repr=False)
    # Half of the patients would not have the same sites.
    can_subsample = False

    @property
    def key(self) -> dict[str, object]:
        return {**super().key, "by": self.column}

    @property
    def split_title(self) -> str:
        return f"leave one {self.column} out"

    @property
    def own_subgroups(self) -> tuple[str, ...]:
        return (self.column,)

    def describe(self) -> str:
        return f"cross-validation that held out each value of {self.column}, with all the patients who have it"

    def fold_count(self, train: Groups) -> int:
        return len(set(self.sites))

    def make_folds(self, train: Groups, seed: int, repeat: int = 0) -> Folds:
        return Folds(train.labels, train.classes, numbered(self.sites), self.fold_count(train))

    def validate_each(self, methods: Sequence[Method], repeat: int) -> list[Round]:
        assert self.inner_by
        first = methods[0]
        folds, by_site = self.make_folds(first.train, first.seed), []
        for held_out in folds.held_out:
            # The held-out rows come first.
            rows = np.r_[held_out, training_rows_without(first.train, held_out)]
            learner = first.learner.take(rows)
            reordered = [replace(method, learner=learner, train=method.train.take(rows)) for method in methods]
            fold = Folds.single(reordered[0].train.labels, folds.classes, np.arange(len(rows)) < len(held_out))
            by_site.append(cross_validate_each(reordered, fold, self.inner_by))
        return [_joined(method.train, folds, rounds) for method, *rounds in zip(methods, *by_site, strict=True)]

    def _split_problems(self, cohort: Cohort, seed: int) -> Iterator[str]:
        if unknown := cohort.column_problem(self.column, "`leave_out`"):
            yield unknown
        elif "" in self.sites:
            place = cohort.rows[cohort.train[self.sites.index("")]].place
            yield f"`leave_out` needs each image's {self.column}, which {place} lacks. Fill it in, or use `where`."
        elif len(set(self.sites)) < 2:
            yield f"every training image has the {self.column} {self.sites[0]!r}, so none can be left out. Use `lopo`."
        else:
            yield from self._class_problems(cohort)

    def _class_problems(self, cohort: Cohort) -> Iterator[str]:
        for held_out in self.make_folds(cohort.training, 0).held_out:
            rest = cohort.training.take(training_rows_without(cohort.training, held_out))
            for name in (name for label, name in enumerate(cohort.classes) if label not in rest.labels):
                yield (
                    f"without the patients seen at {self.column} {self.sites[held_out[0]]!r}, "
                    f"no image of class {name!r} is left to train on. {RESHAPE}"
                )


def training_rows_without(train: Groups, held_out: Array) -> Array:
    return np.flatnonzero(~np.isin(train.patients, train.patients[held_out]))


def _joined(train: Groups, folds: Folds, rounds: Sequence[Round]) -> Round:
    parts = [site.scored.take(slice(len(rows))) for site, rows in zip(rounds, folds.held_out, strict=True)]
    return Round(train, folds.held_out_by, Predictions.gathered(folds, parts), [site.models[0] for site in rounds])
