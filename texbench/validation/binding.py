"""From an entry of `operators` and a classifier to a learner."""

from collections.abc import Sequence
from dataclasses import replace

from texbench.classifiers.base import Learner
from texbench.classifiers.classifier import Classifier
from texbench.features.blocks import Counts, Features
from texbench.operators.base import FeatureSource, operators_in
from texbench.validation.fusion import Fused, Part
from texbench.validation.patchwise import Patchwise
from texbench.workers import Workers


def bind(source: FeatureSource, classifier: Classifier, features: Features, workers: Workers) -> Learner:
    if not (shares := source.fused_shares()):
        return _learner([source], classifier, features, workers)
    parts = []
    for member, share in shares.items():
        names = [name for name in features.names if name.startswith(f"{member}/")]
        sources = [part for prefix, part in source.parts().items() if prefix.startswith(f"{member}/")]
        learner = _learner(sources, classifier, features.only(names), workers)
        parts.append(Part(learner, names, features.names.index(names[0]), share))
    return Fused(parts, workers)


def _learner(sources: Sequence[FeatureSource], classifier: Classifier, features: Features, workers: Workers) -> Learner:
    if features.all_counts and not all(source.gives_counts for source in sources):
        features = replace(
            features, blocks={name: _CountsAmongReals(block.values) for name, block in features.blocks.items()}
        )
    if features.patch_counts is None:
        return classifier.bind(features, workers)
    if operators_in(sources):
        return Patchwise(classifier.bind(features.by_patch(), workers), features.patch_counts)
    # A table says the same of every patch, so one of each image is enough.
    first = features.first_patches()
    return Patchwise(classifier.bind(first.by_patch(), workers), first.row_counts, Features.first_patches)


class _CountsAmongReals(Counts):
    """A stored model may have kept only the histograms of a union, which it must still compare as it did in tuning."""

    is_counts = False
