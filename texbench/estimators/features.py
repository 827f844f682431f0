"""An operator as a transformer."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from texbench.arrays import Array
from texbench.estimators.images import FittedOperator, Image, taking_images
from texbench.estimators.shared import checked_config
from texbench.features.blocks import Block


class TextureFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Images in, one operator's blocks out, side by side in a row for each image.

    An image is a file, or a grey or RGB array of uint8 or uint16. `operator`, `resize`, `crop` and `mask` are as in a
    config. Counts are raw, as SfsKnn takes them; with `normalize`, each block sums to 1.
    """

    def __init__(
        self,
        operator: str | Mapping[str, Any] = "lbp",
        *,
        resize: int | None = None,
        crop: float | None = None,
        mask: str = "none",
        normalize: bool = False,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.operator, self.resize, self.crop, self.mask = operator, resize, crop, mask
        self.normalize, self.seed, self.n_jobs = normalize, seed, n_jobs

    def fit(self, X: Sequence[Image], y: object = None) -> Self:
        """Fix the channels, and constants such as ELTP's beta, on these images."""
        dataset = {"resize": self.resize, "crop": self.crop, "mask": self.mask}
        self._reader = FittedOperator.on(
            X, checked_config(dataset, operators=[self.operator], seed=self.seed), self.n_jobs
        )
        self.operator_, self.depth_ = self._reader.source, self._reader.kind.depth
        self.blocks_ = self.operator_.blocks()
        return self

    def transform(self, X: Sequence[Image]) -> Array:
        check_is_fitted(self)
        features = self._reader.features(X, self.n_jobs)
        return np.hstack([self._values(block) for block in features.blocks.values()])

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.array([f"{name}/{index}" for name, bins in self.blocks_.items() for index in range(bins)], object)

    def __sklearn_tags__(self) -> Any:
        return taking_images(super().__sklearn_tags__())

    def _values(self, block: Block) -> Array:
        values = block.dense()
        if self.normalize and block.is_counts:
            return values / np.maximum(values.sum(axis=1, keepdims=True), 1)
        return values
