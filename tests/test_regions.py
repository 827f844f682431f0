"""Crops and patches, on simulated images."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import cli, load_image, read_rows, refusal, save_image, simulated_histograms, texture, write_rows
from texbench.classifiers import ridge_solvers
from texbench.classifiers.knn import Knn
from texbench.classifiers.ridge import Ridge
from texbench.classifiers.svm import Svm
from texbench.config import load_config
from texbench.experiment.runtime import Runtime
from texbench.experiment.study import check
from texbench.experiment.tasks import permuted
from texbench.features import extraction
from texbench.features.blocks import Features
from texbench.images.decoded import Decoded, Header
from texbench.images.preparation import Preparation
from texbench.images.regions import Box, Patches, patch_corners
from texbench.operators.fusion import Fusion
from texbench.operators.lbp import Lbp
from texbench.validation import patchwise
from texbench.validation.binding import bind
from texbench.validation.method import Method
from texbench.validation.selection import Selection
from texbench.validation.settings import Setting
from texbench.workers import SERIAL

LOPO = Setting("lopo", "inner", "patient", "patient")
BY_IMAGE = Setting("kfold", "inner", "image", "image", folds=4)


def checked(study, **config):
    return check(load_config(study.save(**config)), Runtime(SERIAL, None))


def values(features):
    return np.hstack([block.dense() for block in features.blocks.values()])


def with_masks(study, mask_of_row):
    for index in range(len(study.rows)):
        save_image(study.folder / f"masks/{index}.png", mask_of_row(index).astype(np.uint8) * 255)
    return study.add_column("mask", lambda index: f"masks/{index}.png")


def band(width):
    return np.tile(np.arange(32) < width, (32, 1))


@settings(max_examples=60)
@given(st.integers(0, 2**32 - 1), st.integers(3, 12), st.integers(1, 14))
def test_patches_lie_wholly_in_the_mask_and_there_is_one_if_any_fits(seed, size, stride):
    mask = (np.random.default_rng(seed).random((20, 26)) > 0.03).astype(np.uint8)
    fitting = np.argwhere(np.lib.stride_tricks.sliding_window_view(mask, (size, size)).all(axis=(2, 3))).tolist()
    corners = patch_corners(mask, Patches(size=size, stride=stride))
    assert all(corner in fitting for corner in corners.tolist()) and bool(len(corners)) == bool(fitting)
    on_grid = [corner for corner in fitting if not ((corner - corners[0]) % stride).any()]
    assert corners.tolist() == on_grid


@pytest.mark.parametrize("radius, count", [(15, 1), (29, 4), (33, 5), (46, 12)])
def test_the_grid_is_centred_on_a_round_mask(radius, count):
    mask = (np.hypot(*(np.mgrid[:120, :140] - np.array([59.5, 49.5])[:, None, None])) < radius).astype(np.uint8)
    corners = patch_corners(mask, Patches(size=20))
    assert len(corners) == count and (corners + 10).mean(axis=0).tolist() == [60, 50]


def test_the_layout_leads_back_to_the_stored_image():
    pixels = np.kron(texture(0, side=50)[:40], np.ones((2, 2, 1), np.uint8))
    preparation = Preparation(resize=20, crop=0.5, patches=Patches(size=10))
    picture, image = preparation.apply(Decoded(pixels[:, :96], Header("PNG")), "image.png")
    assert (image.layout.crop, image.layout.shape) == (Box(20, 24, 40, 48), (20, 24)) and len(image.layout.patches) == 4
    for box in image.layout.patches:
        stored = pixels[image.layout.in_stored(box).slices]
        assert np.array_equal(np.moveaxis(picture.patch(box).planes, 0, 2), stored[::2, ::2])


def test_patches_of_a_crop_have_the_features_of_those_cut_by_hand(study):
    study.with_defaults().dataset.update(crop=0.875, patches={"size": 16, "stride": 12})
    for name in ("cut.csv", "cut.npz") * 2:
        cli("features", study.save(), "--out", name)
    cut, by_hand = read_rows("cut.csv"), []
    assert {(row["patch"], row["top"], row["left"], row["width"]) for row in cut} == {
        ("0", "2", "2", "16"),
        ("1", "2", "14", "16"),
        ("2", "14", "2", "16"),
        ("3", "14", "14", "16"),
    }
    for index, row in enumerate(cut):
        box = Box(*(int(row[name]) for name in Box._fields))
        save_image(Path(f"hand/{index}.png"), load_image(study.folder / row["path"])[box.slices])
        by_hand.append({"path": f"hand/{index}.png", "label": row["label"], "patient": row["patient"]})
    write_rows("hand.csv", by_hand)
    del study.dataset["crop"], study.dataset["patches"]
    cli("features", study.save(), "--manifest", "hand.csv", "--out", "hand.npz")
    with np.load("cut.npz") as ours, np.load("hand.npz") as theirs:
        order = np.argsort([int(Path(path).stem) for path in theirs["path"]])
        assert ours["path"].tolist() == [row["path"] for row in cut] and ours["patch"].tolist() == [0, 1, 2, 3] * 32
        blocks = [name for name in theirs if "/" in name]
        assert blocks == [name for name in ours if "/" in name]
        assert all(np.array_equal(ours[name], theirs[name][order]) for name in blocks)


def test_nothing_outside_a_mask_changes_a_patch(study):
    with_masks(study.with_defaults(), lambda _: band(23)).dataset.update(crop=0.9, resize=40, patches=14)

    def by_path():
        found = checked(study)
        return {
            row.path: values(found.features["fusion"].take([i])).tolist() for i, row in enumerate(found.cohort.rows)
        }

    before = by_path()
    for index in range(len(study.rows)):
        save_image(study.image(index), np.where(band(23)[..., None], load_image(study.image(index)), texture(index)))
    assert by_path() == before


def test_the_background_control_sees_the_whole_surround_once_an_image(study):
    with_masks(study, lambda _: band(28))
    whole = checked(study, statistics={}).features["(background)"]
    study.dataset.update(crop=0.5, patches=12)
    cut = checked(study).features["(background)"]
    assert values(whole).any() and np.array_equal(values(cut), values(whole))


@pytest.mark.parametrize("memory, has_disk, times", [(2**25, False, 1), (20_000, True, 1), (0, False, 2)])
def test_files_are_decoded_once_while_there_is_room_for_their_pictures(study, monkeypatch, memory, has_disk, times):
    study.dataset["patches"] = 10
    expected, names, apply = values(checked(study).features["lbp"]), [], Preparation.apply
    monkeypatch.setattr(Preparation, "apply", lambda *arguments: names.append(arguments[2]) or apply(*arguments))
    monkeypatch.setattr(extraction, "_MOST_KEPT_FRAME_BYTES", memory)
    if not has_disk:
        monkeypatch.setattr(tempfile, "tempdir", "missing")
    assert np.array_equal(values(checked(study).features["lbp"]), expected)
    assert sorted(names) == sorted([row["path"] for row in study.rows] * times)


def test_images_without_a_patch_are_refused_with_the_fix(study):
    study.dataset["patches"] = 20
    save_image(study.image(3), texture(99, side=18))
    assert "p1_1.png is too small for a patch" in study.refusal() and "`min_size: 20`" in study.refusal()
    study.dataset["min_size"] = 20
    assert len(checked(study).cohort.rows) == 31
    save_image(study.image(3), texture(99))
    with_masks(study, lambda index: band(19 if index == 5 else 20))
    for message in (study.refusal(), refusal("run", study.file, "--out", "out")):
        assert "p2_1.png is masked so narrowly" in message and "Lower the `size` of `patches`" in message
    study.dataset["patches"] = 4
    assert "`patches` have 4 pixels a side, and operator lbp needs" in study.refusal()
    with_masks(study, lambda _: band(4)).dataset["crop"] = 0.5
    assert "outside the crop. Raise `crop`" in study.refusal()


def test_the_memory_estimate_counts_patches(study):
    whole = checked(study).needed_bytes
    study.dataset["patches"] = {"size": 12, "stride": 4}
    assert checked(study).needed_bytes > whole + 4 * (32 * 36) ** 2


@pytest.mark.parametrize(
    "classifier, kind, patches",
    [("ridge", "fusion", 16), ("knn", "union", 16), ("knn", "union", None), ("svm", "fusion", 16)],
)
def test_a_stored_model_predicts_images_as_the_distinct_protocol_does(study, classifier, kind, patches):
    with_masks(study.with_split(), lambda index: band(16 if index % 3 else 32)).dataset["patches"] = patches
    ages = [{"path": row["path"], "age": 40 + (index * 7 % 11) / 3} for index, row in enumerate(study.rows)]
    write_rows(study.folder / "ages.csv", ages)
    operators = ["lbp", {"type": "table", "file": "ages.csv"}, {"type": kind, "of": ["table", "lbp"]}]
    result = study.run(operators=operators, classifier=classifier, protocols=["distinct"], scales=[1])
    estimate = next(estimate for estimate in result.estimates if estimate.operator == kind)
    expected = {
        result.cohort.rows[row].path: score
        for row, score in zip(estimate.rows, estimate.outcomes.scores[:, 1], strict=True)
    }
    cli("fit", study.file, "--operator", kind, "--out", "my.model")
    cli("predict", "my.model", study.manifest, "--table", study.folder / "ages.csv", "--out", "new.csv")
    found = {row["path"]: float(row["score"]) for row in read_rows("new.csv")}
    assert len(found) == 32 and len(expected) == 8 and len(set(expected.values())) > 1
    assert {path: found[path] for path in expected} == pytest.approx(expected, abs=2e-6)


def patched(seed, classifier, fused=False, patients=10):
    """A method on images that have one to three patches; and their features."""
    features, groups = simulated_histograms(seed, patients, images=6, blocks=2)
    counts = np.tile([1, 3, 2], patients)
    source = Fusion(members=(Lbp(name="b0"), Lbp(name="b1"))) if fused else Lbp()
    features = Features({f"{name}/gray": block for name, block in features.blocks.items()}, counts)
    images = groups.take(counts.cumsum() - 1)
    return Method(bind(source, classifier, features, SERIAL), Selection(), images), features


@pytest.mark.parametrize("classifier", [Ridge(), Knn(), Svm(C=[1, 10])])
@pytest.mark.parametrize("mode", ["inner", "outer"])
def test_an_image_scores_the_mean_of_its_patches_which_no_loop_parts(classifier, mode):
    method, features = patched(0, classifier)
    owners = np.arange(len(features)).repeat(features.patch_counts)
    # Patches that were cut by hand stay together if they name their frame.
    by_hand = Method(classifier.bind(features.by_patch(), SERIAL), Selection(), method.train.take(owners))
    setting = Setting("lopo", mode, "patient", "image" if mode == "inner" else None)
    [ours] = setting.validate(method)
    if isinstance(classifier, Svm) and mode == "inner":
        # Its inner folds are balanced by images here, and by patches there.
        found = by_hand.learner.predict(LOPO.make_folds(by_hand.train, 0), ours.models).scores
    else:
        [theirs] = replace(setting, inner_by=setting.inner_by and "frame").validate(by_hand)
        found = theirs.outcomes.scores
        assert ours.models == theirs.models
    means = [found[owners == image].mean(axis=0) for image in range(len(features))]
    assert ours.outcomes.scores == pytest.approx(np.array(means), abs=2e-6)


@pytest.mark.parametrize("classifier", [Ridge(), Knn(k=1), Svm(C=100)])
def test_patches_that_are_copies_of_each_other_do_not_raise_the_inner_score(classifier):
    features, groups = simulated_histograms(1, patients=40, images=1, blocks=4, effect=0)
    learner = bind(Lbp(), classifier, features.for_patches(np.full(40, 3)), SERIAL)
    assert Method(learner, Selection(), groups).fit("image").inner_score < 0.75


@pytest.mark.parametrize("classifier, exact", [(Ridge(), True), (Ridge(), False), (Knn(), True), (Svm(C=1), True)])
def test_held_out_labels_inform_nothing(classifier, exact, monkeypatch):
    if not exact:
        monkeypatch.setattr(ridge_solvers, "MOST_EXACT_ROWS", 40)
    method, _ = patched(2, classifier, fused=True, patients=12)
    assert method.learner.most_tuned_folds == (None if exact else 10)
    setting = BY_IMAGE if exact else LOPO
    folds = setting.make_folds(method.train, 0)
    held_out = folds.held_out_by == 1
    flipped = replace(method, train=replace(method.train, labels=method.train.labels ^ held_out))
    first, second = (own.cross_validate(folds, setting.inner_by).outcomes.scores for own in (method, flipped))
    assert first[held_out] == pytest.approx(second[held_out], abs=2e-6)
    assert first[~held_out] != pytest.approx(second[~held_out], abs=1e-3)


def test_permutations_and_subsets_share_their_work_and_change_nothing(monkeypatch):
    method, features = patched(3, Ridge(), fused=True)
    methods = [permuted(method, permutation) for permutation in range(3)]
    monkeypatch.setattr(patchwise, "_MOST_SCORES", 2 * 10 * 60 * 2)
    assert method.learner.shares_labellings
    for own, together in zip(methods, LOPO.validate_each(methods, 0), strict=True):
        assert together.outcomes.scores == pytest.approx(LOPO.validate(own)[0].outcomes.scores, abs=2e-6)
    rows, (method, _) = np.flatnonzero(method.train.patients > 3), patched(3, Knn())
    alone = Method(bind(Lbp(), Knn(), features.take(rows), SERIAL), Selection(), method.train.take(rows))
    assert np.array_equal(*(LOPO.validate(own)[0].outcomes.scores for own in (alone, method.take(rows))))
