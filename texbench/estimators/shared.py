"""From scikit-learn's arguments to texbench's."""

from collections.abc import Mapping
from typing import Any

import joblib
import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from texbench.arrays import Array, numbered
from texbench.config import Config, load_config
from texbench.data.cohort import Groups
from texbench.errors import UserError
from texbench.workers import Workers


def checked_config(dataset: Mapping[str, Any], **sections: Any) -> Config:
    """Options are checked as a config's are. The manifest is never read."""
    return load_config({"dataset": {"manifest": "unused", **dataset}, **sections})


def workers_for(jobs: int | None) -> Workers:
    return Workers(joblib.effective_n_jobs(jobs or 1))


def training_groups(estimator: object, y: Array, groups: Array | None) -> tuple[Array, Groups]:
    """The classes in scikit-learn's order, and the rows' numbers. Without groups, each row is a patient."""
    check_classification_targets(y)
    name = type(estimator).__name__
    classes, labels = np.unique(y, return_inverse=True)
    patients = np.arange(len(y)) if groups is None else numbered(column_or_1d(groups).tolist())
    if len(patients) != len(y) or patients.max() < 1:
        raise UserError(f"{name}: {len(y)} rows need as many `groups`, and two or more different ones.")
    return classes, Groups(labels, len(classes), patients, patients)


def require_classes(estimator: object, training: Groups) -> None:
    if training.classes < 2:
        raise UserError(f"{type(estimator).__name__}: `y` has one class. Give rows of two or more.")


def decision_values(scores: Array) -> Array:
    """Of two classes, scikit-learn wants only the second's score."""
    return scores[:, 1] if scores.shape[1] == 2 else scores
