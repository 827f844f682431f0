"""An entry of the config's `classifier`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model, Predictions
from texbench.classifiers.refitting import Refitting, Scorer
from texbench.features.blocks import Features
from texbench.operators.base import FeatureSource
from texbench.options import Name, Options
from texbench.workers import Workers


class Workload(NamedTuple):
    """One validation of one operator, perhaps on a part of all the rows."""

    rows: float
    all_rows: int
    blocks: float
    folds: float
    nested: bool
    classes: int
    selects: bool


class Classifier(Options):
    """A new one needs only `scores`. One whose folds can share their work defines `bind` instead."""

    type: str
    name: Name | None = None
    #: What the tuned parameter is called.
    parameter: ClassVar[str] = "parameter"
    selects_by_default: ClassVar[bool] = False
    can_select: ClassVar[bool] = True
    #: Whether holding rows out, and further labellings, cost it next to nothing.
    is_closed_form: ClassVar[bool] = False
    #: Above this, one validation fills the cores by itself, and several at once would only take more memory.
    most_rows_side_by_side: ClassVar[int] = 1500
    #: Whether its models hold a scaling.
    scales_scores: ClassVar[bool] = False
    #: Whether its scores are smooth enough to calibrate.
    gives_probabilities: ClassVar[bool] = False

    @property
    def title(self) -> str:
        return self.name or self.type

    @property
    def grid(self) -> Sequence[float]:
        """The values of the parameter to tune over, in order of preference."""
        return (1.0,)

    def can_calibrate(self, source: FeatureSource) -> bool:
        """A fusion's scores are smooth, whatever its members' are."""
        return self.gives_probabilities or bool(source.fused_shares())

    def allows(self, parameter: float | None) -> bool:
        return parameter in self.grid

    def scores(self, training: Features, labels: Array, classes: int, new: Features, parameter: float) -> Array:
        """Fit on the training rows, and score the new ones by (row, class). Some class may have no training row."""
        raise NotImplementedError

    def bind(self, features: Features, workers: Workers) -> Learner:
        return _Plain(self, features, workers)

    def describe(self, sources: Sequence[FeatureSource], rows: int) -> str:
        """For a methods section, after "Images were classified by"."""
        return f"the classifier {self.type}"

    @property
    def optimism(self) -> tuple[str, ...]:
        """Why its cross-validated scores are too high, if they are."""
        return ()

    def problems(self, source: FeatureSource) -> Iterator[str]:
        """Why it cannot take these features."""
        yield from ()

    def advice(self, method: str, models: Sequence[Model]) -> Iterator[str]:
        """What a reader should know of the models that the folds chose."""
        yield from ()

    def seconds(self, work: Workload) -> float:
        """A rough figure, for one core."""
        return 1e-3 * work.folds

    def needed_bytes(self, rows: int, blocks: int, members: int, folds: int, classes: int, jobs: int) -> int:
        """A rough figure for the largest arrays of one validation."""
        return 0


class _Plain(Refitting):
    def __init__(self, classifier: Classifier, features: Features, workers: Workers) -> None:
        super().__init__(len(features.blocks), classifier.grid, workers)
        self._classifier, self._features = classifier, features

    def take(self, rows: Array) -> Learner:
        return _Plain(self._classifier, self._features.take(rows), self.workers)

    def scorer(self, blocks: Sequence[int]) -> Scorer:
        return partial(self._score, [self._features.names[block] for block in blocks])

    def _score(
        self,
        names: list[str],
        rows: Array,
        labels: Array,
        classes: int,
        queries: Array | Features,
        grid: Sequence[float],
    ) -> Predictions:
        own = self._features.only(names)
        training, new = own.take(rows), queries.only(names) if isinstance(queries, Features) else own.take(queries)
        return Predictions.of(
            np.array([self._classifier.scores(training, labels, classes, new, value) for value in grid])
        )
