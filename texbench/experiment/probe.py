"""What images are measured by, to tell whether they are unlike the training ones."""

from dataclasses import replace

from texbench.arrays import Array
from texbench.experiment.likeness import training_of
from texbench.experiment.study import Study
from texbench.features.blocks import Features
from texbench.operators.base import FeatureSource, operators_in
from texbench.operators.covariance import Covariance
from texbench.operators.fusion import ENOUGH_PIXELS, Fusion
from texbench.operators.histogram import Histogram
from texbench.stats.familiarity import Familiarity

PROBE = Fusion(
    name="(probe)", members=(Covariance(enough_pixels=ENOUGH_PIXELS), Histogram(enough_pixels=ENOUGH_PIXELS))
)


def probe_for(study: Study) -> FeatureSource:
    """The same for every operator: a few blocks that tell two classes apart need not tell two organs apart.

    A model of tables is given no images, so it has only its own columns to go by.
    """
    if not (operators := operators_in(study.config.operators)):
        return study.config.operators[0]
    training = training_of(study.cohort.training_images, study.config)
    # Only channels that the operators read are sure to be in every image, and to matter.
    channels = tuple(dict.fromkeys(channel for operator in operators for channel in operator.channels))
    training = replace(training, channels=channels)
    return PROBE.fitted(training)


def views_of(probe: FeatureSource, features: Features) -> list[Features]:
    return [features.only([prefix + name for name in part.blocks()]) for prefix, part in probe.parts().items()]


def fit_familiarity(study: Study, probe: FeatureSource) -> Familiarity:
    features = study.features[probe.name].take(study.cohort.train)
    return Familiarity.fit(views_of(probe, features), study.cohort.training.patients)


def unfamiliar_rows(study: Study, probe: FeatureSource) -> dict[str, Array]:
    """By test set, whether each of its rows is unlike the training images."""
    features, familiarity = study.features[probe.name], fit_familiarity(study, probe)
    return {
        name: familiarity.unfamiliar(views_of(probe, features.take(rows)))
        for name, rows in study.cohort.test_sets.items()
    }
