"""Classifiers, behind one small interface that returns held-out scores."""

from texbench.classifiers.classifier import Classifier
from texbench.classifiers.knn import Knn
from texbench.classifiers.ridge import Ridge
from texbench.classifiers.svm import Svm

CLASSIFIERS: dict[str, type[Classifier]] = {"knn": Knn, "svm": Svm, "ridge": Ridge}
