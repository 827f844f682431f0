"""From an entry of `operators` and a classifier to a learner."""

from texbench.classifiers.base import Learner
from texbench.classifiers.classifier import Classifier
from texbench.features.blocks import Features
from texbench.operators.base import FeatureSource
from texbench.validation.fusion import Fused, Part
from texbench.workers import Workers


def bind(source: FeatureSource, classifier: Classifier, features: Features, workers: Workers) -> Learner:
    if not (shares := source.fused_shares()):
        return classifier.bind(features, workers)
    parts = []
    for member, share in shares.items():
        names = [name for name in features.names if name.startswith(f"{member}/")]
        parts.append(Part(classifier.bind(features.only(names), workers), names, features.names.index(names[0]), share))
    return Fused(parts)
