import numpy as np

from tests.support import reals, simulated_histograms
from texbench.stats.familiarity import _SHRINKAGE, Cloud, Familiarity


def test_a_cloud_gives_the_shrunken_mahalanobis_distance():
    training, new = np.split(np.random.default_rng(0).normal(size=(25, 30)) * np.arange(1, 31), [20])
    scatter = np.cov(training.T, bias=True)
    shrinkage, gaps = _SHRINKAGE * scatter.trace(), new - training.mean(axis=0)
    squares = np.einsum("ij,ji->i", gaps, np.linalg.solve(scatter + shrinkage * np.eye(30), gaps.T))
    np.testing.assert_allclose(Cloud.of(training, True).log_distances(new), np.log(shrinkage * squares) / 2, atol=1e-4)


def test_the_limit_holds_for_new_patients_only_if_whole_patients_are_held_out():
    by_patient, by_image = [], []
    for seed in range(10):
        features, groups = simulated_histograms(seed, patients=112, images=5, pixels=10_000)
        training, new = features.take(slice(60)), features.take(slice(60, None))
        by_patient.append(Familiarity.fit([training], groups.patients[:60]).unfamiliar([new]).mean())
        by_image.append(Familiarity.fit([training], np.arange(60)).unfamiliar([new]).mean())
    assert np.mean(by_patient) < 0.1 < 0.5 < np.mean(by_image)


def test_features_that_never_vary_mark_nothing():
    same = reals(np.ones((6, 2)))
    assert not Familiarity.fit([same], np.arange(6)).unfamiliar([same]).any()
