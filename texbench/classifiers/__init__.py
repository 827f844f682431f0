"""kNN and the SVM, behind one small interface."""

from texbench.classifiers.base import Classifier
from texbench.classifiers.knn import Knn
from texbench.classifiers.svm import Svm

CLASSIFIERS: dict[str, type[Classifier]] = {"knn": Knn, "svm": Svm}
