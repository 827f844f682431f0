"""From files or arrays to features, for the estimators that take images."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from texbench.arrays import Array
from texbench.config import Config
from texbench.data.findings import Findings
from texbench.data.rows import ManifestRow
from texbench.errors import UserError, refuse
from texbench.estimators.shared import workers_for
from texbench.experiment import checks, likeness
from texbench.features.blocks import Features
from texbench.features.extraction import Extractor
from texbench.images.files import ImageArray, ImageFile
from texbench.images.preparation import Preparation
from texbench.models.inputs import new_features
from texbench.operators.base import FeatureSource, operators_in
from texbench.operators.table import tables_in

Image = Array | str | PathLike[str]


@dataclass(frozen=True)
class FittedOperator:
    source: FeatureSource
    preparation: Preparation
    kind: likeness.ImageKind

    @classmethod
    def on(cls, images: Sequence[Image], config: Config, jobs: int | None) -> Self:
        """The config's one operator, with its channels and constants fixed on these images."""
        [source] = config.operators
        rows, preparation = _rows(images), config.dataset.preparation
        if tables_in([source]):
            raise UserError(f"operator {source.name}: a table does not read images. Use scikit-learn's FeatureUnion.")
        survey = Extractor(preparation, None, workers_for(jobs)).survey(rows)
        refuse(survey.problems)
        training = likeness.training_of(survey.images, config)
        suited = source.suited(training)
        refuse(checks.operator_problems(operators_in([suited]), rows, survey.images))
        return cls(suited.fitted(training), preparation, likeness.ImageKind.of(survey.images))

    def features(self, images: Sequence[Image], jobs: int | None) -> Features:
        extractor = Extractor(self.preparation, None, workers_for(jobs))
        return new_features(_rows(images), self.source, self.kind, extractor, {}, Findings())


def taking_images(tags: Any) -> Any:
    tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
    return tags


def _rows(images: Any) -> list[ManifestRow]:
    if getattr(images, "ndim", 0) == 2 and images.shape[1] == 1:
        images = np.asarray(images)[:, 0]
    if not len(images):
        raise UserError("X holds no image. Pass a list of arrays or of files.")
    return [
        ManifestRow(ImageFile(Path(image)), str(image), f"X[{index}]")
        if isinstance(image, str | PathLike)
        else ManifestRow(ImageArray(np.asarray(image)), "the array", f"X[{index}]")
        for index, image in enumerate(images)
    ]
