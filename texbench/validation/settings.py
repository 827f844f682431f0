"""The ways to get an estimate. Each knows which rows it scores, how, and what it needs of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.folds import Folds
from texbench.data.cohort import Cohort, Groups, Unit
from texbench.data.rows import TEST
from texbench.validation.method import Method, cross_validate_each, score_each
from texbench.validation.rounds import Round
from texbench.validation.splits import balanced_folds

Mode = Literal["inner", "outer"]
LEAKAGE, OVERFIT = "patient leakage", "selection overfit"
RESHAPE = "Add patients, merge classes with `labels`, or leave the class out with `where`."


@dataclass(frozen=True)
class Setting:
    """Cross-validation of the training rows."""

    protocol: str
    mode: Mode
    by: Unit
    #: None in outer mode, which has no inner loop.
    inner_by: Unit | None
    folds: int | None = None
    repeats: int = 1
    test_set: str | None = None
    #: Whether it can be repeated on some of the training patients, for an interval or a learning curve.
    can_subsample: ClassVar[bool] = True

    @property
    def is_test(self) -> bool:
        """Whether it scores one fixed model on rows that never train."""
        return self.test_set is not None

    @property
    def own_subgroups(self) -> tuple[str, ...]:
        """Columns by which its rates are always broken down."""
        return ()

    @property
    def key(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("protocol", "mode", "by", "inner_by", "folds", "test_set")}

    @property
    def split_title(self) -> str:
        return f"{self.folds}-fold by {self.by}" if self.folds else self.protocol.upper()

    @property
    def title(self) -> str:
        return f"{self.split_title}, " + (f"inner by {self.inner_by}" if self.inner_by else "outer")

    @property
    def scope(self) -> str:
        """Which rows a claim is about, as the end of a sentence."""
        return f"in cross-validation ({self.title})"

    def describe(self) -> str:
        """For a methods section."""
        kind = f"{self.by}-wise {self.folds}-fold" if self.folds else f"leave-one-{self.by}-out"
        return f"{self.repeats} repeats of {kind} cross-validation" if self.repeats > 1 else f"{kind} cross-validation"

    def rows(self, cohort: Cohort) -> Array:
        """Those that it scores."""
        return cohort.train

    def fold_count(self, train: Groups) -> int:
        return self.folds or int(train.units(self.by).max()) + 1

    def make_folds(self, train: Groups, seed: int, repeat: int = 0) -> Folds:
        held_out_by = train.units(self.by)
        if self.folds:
            held_out_by = balanced_folds(held_out_by, train.labels, self.folds, [seed, self.folds, repeat])
        return Folds(train.labels, train.classes, held_out_by, int(held_out_by.max()) + 1)

    def cohort_folds(self, cohort: Cohort, seed: int) -> tuple[Array, Folds]:
        """All the rows that train or are scored, and the first repeat's folds over them."""
        return cohort.train, self.make_folds(cohort.training, seed)

    def validate(self, method: Method) -> list[Round]:
        """A round for each repeat."""
        return [self.validate_each([method], repeat)[0] for repeat in range(self.repeats)]

    def validate_each(self, methods: Sequence[Method], repeat: int) -> list[Round]:
        """The methods differ only in their labels, and share the first one's folds."""
        folds = self.make_folds(methods[0].train, methods[0].seed, repeat)
        if self.inner_by:
            return cross_validate_each(methods, folds, self.inner_by)
        return [method.cross_validate(folds, None) for method in methods]

    def optimism(self, train: Groups, of_classifier: tuple[str, ...] = ()) -> tuple[str, ...]:
        """The reasons, if any, why its estimate will not hold on new patients."""
        reasons = []
        if train.units(self.by).max() > train.units("patient").max():
            reasons.append(LEAKAGE)
        if self.mode == "outer":
            reasons.append(OVERFIT)
        return (*reasons, *of_classifier)

    def problems(self, cohort: Cohort, seed: int) -> Iterator[str]:
        if "frame" in (self.by, self.inner_by) and not cohort.has_frames:
            yield f"{self.title} needs each image's parent frame. Add a `frame` column."
        else:
            yield from self._split_problems(cohort, seed)

    def _split_problems(self, cohort: Cohort, seed: int) -> Iterator[str]:
        train = cohort.training
        units = train.units(self.by).max() + 1
        if self.folds and self.folds > units:
            yield (
                f"{self.folds} folds are more than its {units} training {self.by}s. "
                "Use fewer `folds` or `lopo`, or keep more rows with `where` and `labels`."
            )
            return
        for repeat in range(self.repeats):
            folds = self.make_folds(train, seed, repeat)
            if not folds.training_sizes.all():
                name = cohort.classes[folds.training_sizes.min(axis=0).argmin()]
                yield f"under {self.split_title}, a fold trains on no image of class {name!r}. {RESHAPE}"
            elif self.inner_by and folds.training_units(train.units(self.inner_by)).min() < 2:
                yield f"under {self.title}, a fold has one {self.inner_by} to tune on. Add patients."


@dataclass(frozen=True)
class TestSetting(Setting):
    """One model, fitted on all the training rows, on a test set."""

    test_set: str = TEST
    can_subsample = False

    @property
    def split_title(self) -> str:
        return "distinct sets" if self.test_set == TEST else f"test set {self.test_set}"

    @property
    def scope(self) -> str:
        return f"on {self.describe()}"

    def describe(self) -> str:
        return "the test set" if self.test_set == TEST else f"the test set {self.test_set}"

    def rows(self, cohort: Cohort) -> Array:
        return cohort.test_sets[self.test_set]

    def fold_count(self, train: Groups) -> int:
        return 1

    def cohort_folds(self, cohort: Cohort, seed: int) -> tuple[Array, Folds]:
        rows = np.union1d(cohort.train, self.rows(cohort))
        return rows, Folds.single(cohort.groups.labels[rows], len(cohort.classes), np.isin(rows, self.rows(cohort)))

    def validate_each(self, methods: Sequence[Method], repeat: int) -> list[Round]:
        assert self.inner_by
        return score_each(methods, self.test_set, self.inner_by)

    def optimism(self, train: Groups, of_classifier: tuple[str, ...] = ()) -> tuple[str, ...]:
        return ()

    def _split_problems(self, cohort: Cohort, seed: int) -> Iterator[str]:
        if not len(cohort.test):
            yield (
                "the protocol `distinct` needs a test set. Add a `split` column, draw one with "
                "`--set dataset.split.test=0.5`, name one under `dataset.test`, or remove the protocol."
            )
            return
        present = np.unique(cohort.groups.labels[self.rows(cohort)])
        if cohort.positive is not None and cohort.positive not in present:
            yield (
                f"{self.describe()} has no image of the positive class {cohort.classes[cohort.positive]!r}. "
                "Give it such patients, or map its labels with `labels`."
            )
        elif len(present) < 2:
            yield f"{self.describe()} holds only class {cohort.classes[present[0]]!r}. Give it patients of another."
