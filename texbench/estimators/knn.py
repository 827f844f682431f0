"""Forward selection with kNN, on raw counts."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from texbench.arrays import Array
from texbench.classifiers.base import Predictions
from texbench.errors import UserError
from texbench.estimators.shared import checked_config, training_groups, workers_for
from texbench.features.blocks import Counts, Features
from texbench.validation.method import Method


class SfsKnn(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """kNN on histogram intersection, with k tuned and blocks chosen by forward selection.

    `block_size` is the number of bins in every block (58 for LBP and ELBP, 116 for ELTP), or a list of them.
    `k`, `votes`, `max_blocks` and `criterion` are as in a config; `max_blocks=None` uses every block.
    """

    # With metadata routing on, cross_val_score hands over the groups without being asked to.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        block_size: int | Sequence[int] = 58,
        *,
        k: int | tuple[int, int] = (1, 25),
        votes: str = "weighted",
        max_blocks: int | None = 10,
        criterion: str = "balanced_accuracy",
        n_jobs: int | None = None,
    ) -> None:
        self.block_size, self.k, self.votes = block_size, k, votes
        self.max_blocks, self.criterion, self.n_jobs = max_blocks, criterion, n_jobs

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        """Choose by leaving out one group, such as a patient, at a time; without groups, one row."""
        X, y = validate_data(self, X, y, ensure_min_samples=2)
        self.classes_, training = training_groups(self, y, groups)
        if len(ks := np.ravel(self.k).tolist()) not in (1, 2):
            raise UserError(f"SfsKnn: k is {self.k}. Give one number, or (min, max).")
        search = {"type": "none"} if self.max_blocks is None else {"max_blocks": self.max_blocks}
        config = checked_config(
            {},
            classifier={"k": {"min": ks[0], "max": ks[-1]}, "votes": self.votes},
            selection={**search, "criterion": self.criterion},
        )
        [knn] = config.classifier
        self._method = Method(
            knn.bind(self._histograms(X), workers_for(self.n_jobs)), config.selection_for(knn), training
        )
        self._model = model = self._method.fit("patient")
        self.selected_, self.k_, self.inner_score_ = list(model.blocks), int(model.parameter or 0), model.inner_score
        return self

    def predict(self, X: Array) -> Array:
        predictions = self._predictions(X)
        return self.classes_[predictions.classes]

    def predict_proba(self, X: Array) -> Array:
        """Each class's share of the votes."""
        scores = self._predictions(X).scores
        return scores / scores.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn has no tag for counts, but this one too stands for whole numbers.
        tags.input_tags.positive_only = tags.input_tags.categorical = tags.classifier_tags.poor_score = True
        return tags

    def _predictions(self, X: Array) -> Predictions:
        check_is_fitted(self)
        return self._method.predict(self._model, self._histograms(validate_data(self, X, reset=False)))

    def _histograms(self, X: Array) -> Features:
        sizes = np.ravel(self.block_size)
        if np.ndim(self.block_size) == 0 and sizes[0] > 0:
            sizes = sizes.repeat(X.shape[1] // sizes[0])
        if sizes.sum() != X.shape[1] or sizes.min() < 1:
            raise UserError(
                f"SfsKnn: blocks of {self.block_size} do not make up {X.shape[1]} columns. Set `block_size`."
            )
        if X.min() < 0 or (X.dtype.kind == "f" and (X % 1).any()):
            cause = "Negative values in data" if X.min() < 0 else "Fractions in data"
            raise UserError(f"{cause}: SfsKnn takes raw counts. Put no scaler before it, and leave `normalize` off.")
        blocks = np.split(X.astype(np.int64), np.cumsum(sizes)[:-1], axis=1)
        return Features({str(index): Counts(counts) for index, counts in enumerate(blocks)})
