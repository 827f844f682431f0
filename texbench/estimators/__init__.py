"""Operators and classifiers for scikit-learn."""

from texbench.estimators.features import TextureFeatures
from texbench.estimators.knn import SfsKnn
from texbench.estimators.ridge import KernelRidgeClassifier
from texbench.estimators.texture import TextureClassifier

__all__ = ["KernelRidgeClassifier", "SfsKnn", "TextureClassifier", "TextureFeatures"]
