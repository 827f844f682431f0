"""The operators as a scikit-learn transformer, and forward selection with kNN as a classifier."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from texbench.arrays import Array, numbered
from texbench.classifiers.base import Predictions
from texbench.config import Config, load_config
from texbench.data.cohort import Groups
from texbench.data.findings import Findings
from texbench.data.rows import ManifestRow
from texbench.errors import UserError, refuse
from texbench.experiment import checks, likeness
from texbench.features.blocks import Block, Counts, Features
from texbench.features.extraction import Extractor
from texbench.images.files import ImageArray, ImageFile
from texbench.models.inputs import new_features
from texbench.operators.base import operators_in
from texbench.operators.table import tables_in
from texbench.validation.method import Method
from texbench.workers import Workers

Image = Array | str | PathLike[str]


class TextureFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Images in, one operator's blocks out, side by side in a row for each image.

    An image is a file, or a grey or RGB array of uint8 or uint16. `operator`, `resize` and `mask` are as in a
    config. Counts are raw, as SfsKnn takes them; with `normalize`, each block sums to 1.
    """

    def __init__(
        self,
        operator: str | Mapping[str, Any] = "lbp",
        *,
        resize: int | None = None,
        mask: str = "none",
        normalize: bool = False,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.operator, self.resize, self.mask = operator, resize, mask
        self.normalize, self.seed, self.n_jobs = normalize, seed, n_jobs

    def fit(self, X: Sequence[Image], y: object = None) -> Self:
        """Fix the channels, and constants such as ELTP's beta, on these images."""
        config = _config({"resize": self.resize, "mask": self.mask}, operators=[self.operator], seed=self.seed)
        [source], rows = config.operators, _rows(X)
        if tables_in([source]):
            raise UserError("TextureFeatures: a table does not read images. Use scikit-learn's FeatureUnion.")
        self._preparation = config.dataset.preparation
        survey = self._extractor().survey(rows)
        refuse(survey.problems)
        training = likeness.training_of(survey.images, config)
        refuse(checks.operator_problems(operators_in([source.suited(training)]), rows, survey.images))
        self.operator_, self.depth_ = source.fitted(training), training.depth
        self.blocks_, self._kind = self.operator_.blocks(), likeness.ImageKind.of(survey.images)
        return self

    def transform(self, X: Sequence[Image]) -> Array:
        check_is_fitted(self)
        features = new_features(_rows(X), self.operator_, self._kind, self._extractor(), {}, Findings())
        return np.hstack([self._values(block) for block in features.blocks.values()])

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.array([f"{name}/{index}" for name, bins in self.blocks_.items() for index in range(bins)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        return tags

    def _extractor(self) -> Extractor:
        return Extractor(self._preparation, None, _workers(self.n_jobs))

    def _values(self, block: Block) -> Array:
        values = block.dense()
        return (
            values / np.maximum(values.sum(axis=1, keepdims=True), 1) if self.normalize and block.is_counts else values
        )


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
        check_classification_targets(y)
        units = np.arange(len(y)) if groups is None else numbered(column_or_1d(groups).tolist())
        if len(units) != len(y) or units.max() < 1:
            raise UserError(f"SfsKnn: {len(y)} rows need as many `groups`, and two or more different ones.")
        if len(ks := np.ravel(self.k).tolist()) not in (1, 2):
            raise UserError(f"SfsKnn: k is {self.k}. Give one number, or (min, max).")
        search = {"type": "none"} if self.max_blocks is None else {"max_blocks": self.max_blocks}
        config = _config(
            {},
            classifier={"k": {"min": ks[0], "max": ks[-1]}, "votes": self.votes},
            selection={**search, "criterion": self.criterion},
        )
        self.classes_, labels = np.unique(y, return_inverse=True)
        [knn], training = config.classifier, Groups(labels, len(self.classes_), units, units)
        self._method = Method(knn.bind(self._histograms(X), _workers(self.n_jobs)), config.selection_for(knn), training)
        self._model = model = self._method.fit("patient")
        self.selected_, self.k_, self.inner_score_ = list(model.blocks), int(model.parameter or 0), model.inner_score
        return self

    def predict(self, X: Array) -> Array:
        found = self._predictions(X)
        return self.classes_[found.classes]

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
            found = "Negative values in data" if X.min() < 0 else "Fractions in data"
            raise UserError(f"{found}: SfsKnn takes raw counts. Put no scaler before it, and leave `normalize` off.")
        blocks = np.split(X.astype(np.int64), np.cumsum(sizes)[:-1], axis=1)
        return Features({str(index): Counts(counts) for index, counts in enumerate(blocks)})


def _config(dataset: Mapping[str, Any], **sections: Any) -> Config:
    """Options are checked as a config's are. The manifest is never read."""
    return load_config({"dataset": {"manifest": "unused", **dataset}, **sections})


def _workers(jobs: int | None) -> Workers:
    return Workers(joblib.effective_n_jobs(jobs or 1))


def _rows(images: Any) -> list[ManifestRow]:
    if getattr(images, "ndim", 0) == 2 and images.shape[1] == 1:
        images = np.asarray(images)[:, 0]
    if not len(images):
        raise UserError("TextureFeatures: there are no images. Pass a list of arrays or of files.")
    return [
        ManifestRow(ImageFile(Path(image)), str(image), f"X[{index}]")
        if isinstance(image, str | PathLike)
        else ManifestRow(ImageArray(np.asarray(image)), "the array", f"X[{index}]")
        for index, image in enumerate(images)
    ]
