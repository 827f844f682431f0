from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.reference.validation import PlainKnn
from tests.support import arrays, cross_validate, fit, histograms, predict, reals, simulated_histograms
from texbench.arrays import numbered
from texbench.classifiers import Knn, knn_counting, similarity
from texbench.classifiers.base import Model
from texbench.data.cohort import Groups
from texbench.validation.selection import Selection, Sfs
from texbench.validation.settings import Setting
from texbench.workers import SERIAL, Workers


@pytest.fixture(autouse=True)
def threads_for_any_size(monkeypatch):
    monkeypatch.setattr(knn_counting, "_LEAST_PAIRS_A_THREAD", 1)


@st.composite
def cohorts(draw, rows):
    """Uneven patients, some with two labels. Small counts make ties, duplicates and empty blocks."""
    random, count = np.random.default_rng(draw(st.integers(0, 2**32))), draw(rows)
    classes, blocks, most = draw(st.integers(2, 3)), draw(st.integers(1, 4)), draw(st.sampled_from([2, 4, 100]))
    patients = numbered((random.random(count) ** 2 * draw(st.integers(5, 14))).astype(int).tolist())
    labels = np.where(random.random(count) < 0.2, random.integers(0, classes, count), patients % classes)
    counts = random.integers(0, most, (blocks, count, 3)).astype(np.uint32)
    counts[:, :, 0] += (labels * draw(st.sampled_from([0, most // 2, 3 * most]))).astype(np.uint32)
    frames = numbered(zip(patients.tolist(), random.integers(0, 2, count).tolist(), strict=True))
    return list(counts), Groups(labels, classes, patients, frames)


UNITS = st.sampled_from(["image", "frame", "patient"])
CHOICES = st.fixed_dictionaries(
    {
        "votes": st.sampled_from(["weighted", "balanced", "majority"]),
        "criterion": st.sampled_from(["accuracy", "balanced_accuracy"]),
        "max_blocks": st.sampled_from([None, 1, 10, 10]),
        "ks": st.sampled_from([range(1, 2), range(1, 6), range(3, 8), range(1, 26), range(58, 61)]),
    }
)


def assert_equals_plain_method(cohort, by, count, inner_by, choices, jobs=1):
    blocks, groups = cohort
    folds = Setting("any", "inner", by, inner_by, count).make_folds(groups, 0)
    inner = groups.units(inner_by) if inner_by else None
    assume(folds.training_sizes.all())
    assume(inner is None or all(len(set(inner[folds.held_out_by != fold])) > 1 for fold in range(folds.count)))
    knn = Knn(k={"min": choices["ks"][0], "max": choices["ks"][-1]}, votes=choices["votes"])
    limit, criterion = choices["max_blocks"], choices["criterion"]
    selection = Sfs(max_blocks=limit, criterion=criterion) if limit else Selection(criterion=criterion)
    learner = knn.bind(histograms({str(index): counts for index, counts in enumerate(blocks)}), Workers(jobs))
    found = cross_validate(learner, groups, folds, inner_by, selection, 0)
    models, votes = PlainKnn(blocks, groups.labels, **choices).cross_validate(folds.held_out_by, inner)
    assert [(model.blocks, model.parameter) for model in found.models] == [model[:2] for model in models]
    assert [model.inner_score for model in found.models] == pytest.approx([float(model[2]) for model in models])
    assert found.outcomes.predicted.tolist() == [winner for winner, _ in votes]
    scores = [[float(shares.get(label, 0)) for label in range(groups.classes)] for _, shares in votes]
    np.testing.assert_allclose(found.outcomes.scores, scores, atol=1e-6)


@given(
    cohorts(st.integers(8, 24)),
    UNITS,
    st.sampled_from([None, None, 2, 5]),
    UNITS | st.none(),
    CHOICES,
    st.integers(1, 2),
)
@settings(max_examples=150)
def test_engine_equals_the_plain_method(cohort, by, count, inner_by, choices, jobs):
    assert_equals_plain_method(cohort, by, count, inner_by, choices, jobs)


@given(cohorts(st.integers(65, 170)), UNITS, st.sampled_from([2, 4]), UNITS | st.none(), CHOICES)
@settings(max_examples=20)
def test_engine_equals_the_plain_method_on_lists_longer_than_a_vector(cohort, by, count, inner_by, choices):
    assert_equals_plain_method((cohort[0][:2], cohort[1]), by, count, inner_by, {**choices, "ks": choices["ks"][-3:]})


@given(cohorts(st.just(40)), UNITS, CHOICES)
@settings(max_examples=6)
def test_engine_equals_the_plain_method_with_more_folds_than_a_vector(cohort, inner_by, choices):
    choices = {**choices, "ks": range(23, 26), "max_blocks": None}
    assert_equals_plain_method(cohort, "image", None, inner_by, choices)


def test_more_than_128_blocks_do_not_overflow():
    features, groups = simulated_histograms(0, patients=6, images=2, blocks=140, effect=0.1)
    choices = {"votes": "balanced", "criterion": "accuracy", "max_blocks": None, "ks": range(1, 4)}
    check = given(st.just(choices))(
        lambda drawn: assert_equals_plain_method(
            (list(arrays(features).values()), groups), "patient", None, "image", drawn
        )
    )
    check()


def nested(features, groups, workers=SERIAL):
    folds = Setting("lopo", "inner", "patient", "patient").make_folds(groups, 0)
    found = cross_validate(Knn().bind(features, workers), groups, folds, "patient", Sfs(), 0)
    return found.models, found.outcomes.scores.tolist()


def test_tiles_and_sparse_blocks_give_what_whole_matrices_do(monkeypatch):
    features, groups = simulated_histograms(1, patients=40, effect=0.5)
    whole = nested(features, groups)
    assert nested(histograms({name: csr_array(block) for name, block in arrays(features).items()}), groups) == whole
    monkeypatch.setattr(similarity, "MOST_STORED_BYTES", 0)
    monkeypatch.setattr(similarity, "TILE_BYTES", 20_000)
    assert nested(features, groups, Workers(2)) == whole


@pytest.mark.parametrize("votes", ["weighted", "majority"])
def test_dropping_beaten_candidates_saves_work_and_changes_no_choice(votes, monkeypatch):
    features, groups = simulated_histograms(5, patients=60, blocks=12, effect=0.3)
    folds, searches = Setting("lopo", "inner", "patient", "patient").make_folds(groups, 0), []
    count_errors = knn_counting.knn_kernels.count_errors

    def counting(near, places, queries, k, rows, step, *rest):
        searches[-1] += len(queries) * step.candidates.sum()
        count_errors(near, places, queries, k, rows, step, *rest)

    def models():
        searches.append(0)
        return cross_validate(Knn(votes=votes).bind(features, SERIAL), groups, folds, "patient", Sfs(), 0).models

    monkeypatch.setattr(knn_counting.knn_kernels, "count_errors", counting)
    with_dropping = models()
    monkeypatch.setattr(knn_counting, "_CHECKPOINTS", np.array([0, 1]))
    assert models() == with_dropping and searches[0] < 0.9 * searches[1]


def test_a_subset_of_rows_equals_those_rows_alone():
    features, groups = simulated_histograms(2, patients=50, effect=0.5)
    learner, rows = Knn().bind(features, SERIAL), np.flatnonzero(groups.patients % 3 > 0)
    fit(learner, groups, "patient", Sfs(), 0)
    alone = Knn().bind(features.take(rows), SERIAL)
    assert len({fit(part, groups.take(rows), "patient", Sfs(), 0) for part in (learner.take(rows), alone)}) == 1


@pytest.mark.parametrize("k", [1, 5, 15])
def test_votes_equal_scikit_learn(k):
    features, groups = simulated_histograms(3, patients=60, effect=0.4, pixels=100_000)
    shares = np.hstack([counts / counts.sum(axis=1, keepdims=True) for counts in arrays(features).values()])
    theirs = KNeighborsClassifier(k, metric="manhattan").fit(shares[:120], groups.labels[:120])
    learner = Knn(votes="majority").bind(features.take(slice(120)), SERIAL)
    ours = predict(learner, groups.labels[:120], 2, Model((0, 1, 2, 3), k, 0), features.take(slice(120, None)))
    assert ours.classes.tolist() == theirs.predict(shares[120:]).tolist()
    np.testing.assert_allclose(ours.scores, theirs.predict_proba(shares[120:]), atol=1e-6)


def test_tables_are_standardised_inside_each_training_fold():
    _, groups = simulated_histograms(0, patients=20)
    values = np.random.default_rng(0).standard_t(2, (60, 4)) * [1, 1000, 0.001, 0] + groups.labels[:, None] * [
        1,
        0,
        0,
        0,
    ]
    folds = Setting("kfold", "inner", "patient", "patient", 4).make_folds(groups, 0)
    learner = Knn(k=5, votes="majority").bind(reals(values), SERIAL)
    ours = cross_validate(learner, groups, folds, "patient", Sfs(), 0).outcomes.scores
    for held_out in (folds.held_out_by == fold for fold in range(4)):
        theirs = make_pipeline(StandardScaler(), KNeighborsClassifier(5)).fit(
            values[~held_out], groups.labels[~held_out]
        )
        np.testing.assert_allclose(ours[held_out], theirs.predict_proba(values[held_out]), atol=1e-6)


@pytest.mark.parametrize("k", [2, 5, {"min": 1, "max": 25}], ids=str)
def test_default_votes_score_chance_on_noise_with_equal_classes(k):
    # `votes: balanced` scores up to 75% here, by winning every tied vote for the held-out class.
    rates = []
    for seed in range(30):
        features, groups = simulated_histograms(seed, patients=60, images=1, effect=0)
        folds = Setting("lopo", "inner", "patient", "patient").make_folds(groups, 0)
        found = cross_validate(Knn(k=k).bind(features, SERIAL), groups, folds, "patient", Sfs(), 0).outcomes.rates(1)
        rates.append([found["balanced_accuracy"], found["auc"]])
    assert np.mean(rates, axis=0) == pytest.approx([0.5, 0.5], abs=0.04)


def test_votes_divided_by_class_size_find_a_rare_class():
    features, groups = simulated_histograms(4, patients=200, images=1, effect=0.5)
    rows = np.flatnonzero((groups.labels == 0) | (groups.patients < 24))
    rare = replace(groups.take(rows), patients=np.arange(len(rows)))
    folds = Setting("lopo", "inner", "patient", "patient").make_folds(rare, 0)
    sensitivity = {}
    for votes in ("weighted", "balanced", "majority"):
        found = cross_validate(
            Knn(k=15, votes=votes).bind(features.take(rows), SERIAL), rare, folds, "patient", Selection(), 0
        )
        sensitivity[votes] = found.outcomes.rates(1)["sensitivity"]
    assert min(sensitivity["weighted"], sensitivity["balanced"]) > sensitivity["majority"] + 0.3
