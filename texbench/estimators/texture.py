"""A whole method, from images to classes."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from texbench.arrays import Array
from texbench.classifiers.base import Predictions
from texbench.errors import UserError, refuse
from texbench.estimators.images import FittedOperator, Image, taking_images
from texbench.estimators.shared import checked_config, decision_values, require_classes, training_groups, workers_for
from texbench.validation.binding import bind
from texbench.validation.decision import Deciding
from texbench.validation.method import Method


class TextureClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Images in, classes out: by default, a fusion of texture operators by kernel ridge.

    An image is a file, or a grey or RGB array of uint8 or uint16. The options are as in a config.
    """

    # With metadata routing on, cross_val_score hands over the groups without being asked to.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        operator: str | Mapping[str, Any] = "fusion",
        classifier: str | Mapping[str, Any] = "ridge",
        *,
        resize: int | None = None,
        crop: float | None = None,
        patches: Mapping[str, int] | None = None,
        mask: str = "none",
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.operator, self.classifier = operator, classifier
        self.resize, self.crop, self.patches, self.mask = resize, crop, patches, mask
        self.seed, self.n_jobs = seed, n_jobs

    def fit(self, X: Sequence[Image], y: Array, groups: Array | None = None) -> Self:
        """Tune by leaving out one group, such as a patient, at a time; without groups, one image."""
        y = column_or_1d(y, warn=True)
        if len(X) != len(y) or not len(y):
            raise UserError(f"TextureClassifier: there are {len(X)} images and {len(y)} labels. Give one for each.")
        self.classes_, training = training_groups(self, y, groups)
        require_classes(self, training)
        dataset = {"resize": self.resize, "crop": self.crop, "patches": self.patches, "mask": self.mask}
        config = checked_config(dataset, operators=[self.operator], classifier=[self.classifier], seed=self.seed)
        self._reader = FittedOperator.on(X, config, self.n_jobs)
        self.operator_ = self._reader.source
        [classifier] = config.classifier
        refuse(classifier.problems(self.operator_))
        learner = bind(self.operator_, classifier, self._reader.features(X, self.n_jobs), workers_for(self.n_jobs))
        deciding = Deciding(classifier.can_calibrate(self.operator_))
        self._method = Method(learner, config.selection_for(classifier), training, config.seed, deciding=deciding)
        self._model = self._method.fit("patient")
        members = zip(self.operator_.fused_shares(), self._model.members, strict=True)
        self.weights_, self.inner_score_ = {name: member.weight for name, member in members}, self._model.inner_score
        return self

    def predict(self, X: Sequence[Image]) -> Array:
        """The classes weigh the same here, so a rare one may be called at a probability below a half."""
        predictions = self._predictions(X)
        return self.classes_[predictions.classes]

    def decision_function(self, X: Sequence[Image]) -> Array:
        predictions = self._predictions(X)
        scores = predictions.scores
        if predictions.probabilities is None:
            # These are kNN's shares of the votes. scikit-learn wants an even vote to score 0.
            scores = scores - 1 / len(self.classes_)
        return decision_values(scores)

    def predict_proba(self, X: Sequence[Image]) -> Array:
        """Calibrated on inner held-out scores. From kNN alone, each class's share of the votes."""
        predictions = self._predictions(X)
        chances = predictions.scores if predictions.probabilities is None else predictions.probabilities
        return chances / chances.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Any:
        return taking_images(super().__sklearn_tags__())

    def _predictions(self, X: Sequence[Image]) -> Predictions:
        check_is_fitted(self)
        return self._method.predict(self._model, self._reader.features(X, self.n_jobs))
