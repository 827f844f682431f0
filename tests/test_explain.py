from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support import ROOT, Study, cli, read_rows, refusal, save_image, texture, write_rows
from texbench.experiment.result import Frozen
from texbench.experiment.runtime import Runtime
from texbench.features.extraction import checked_values
from texbench.images.picture import COLOURS, Picture
from texbench.images.regions import Box
from texbench.models.explain import explainable_inputs
from texbench.models.explain_windows import Grid
from texbench.models.file import load_model
from texbench.models.predict import predict_inputs
from texbench.operators import BUILT_IN
from texbench.operators.base import Operator
from texbench.operators.covariance import Covariance
from texbench.operators.training import Training
from texbench.report import explanation
from texbench.workers import SERIAL

RUNTIME = Runtime(SERIAL, None)
BLURS = {"well": 0.5, "scar": 0.8, "sick": 1.3}
TILE = 40


def tile(label, seed):
    return texture(seed, BLURS[label] * np.random.default_rng(seed).uniform(0.92, 1.08), TILE)


def simulated_study(folder, classes=("well", "sick"), convert=lambda pixels: pixels):
    study = Study(folder, 12, classes)
    for index, row in enumerate(study.rows):
        save_image(study.image(index), convert(tile(row["label"], index)))
    return study


def mosaic(place, others=("well",)):
    tiles = [tile("sick" if at == place else others[at % len(others)], 100 + 9 * place + at) for at in range(9)]
    return np.vstack([np.hstack(tiles[start : start + 3]) for start in (0, 3, 6)])


def peak_tile(evidence):
    row, column = np.array(np.unravel_index(np.nanargmax(evidence), evidence.shape)) * 3 // evidence.shape
    return 3 * row + column


def fitted(study, **config):
    cli("fit", study.save(**config), "--out", "a.model", "--jobs", 1)
    return load_model(Path("a.model"))


def maps(model, *inputs):
    images = explainable_inputs(model, [*map(Path, inputs)], RUNTIME)
    return images.explainer.explain(images.rows, images.features)


def sick_map(model, pixels):
    save_image(Path("new.png"), pixels)
    return maps(model, "new.png")[0].evidence()[model.record.classes.index("sick")]


def hits(model, others):
    return sum(peak_tile(sick_map(model, mosaic(place, others))) == place for place in (0, 4, 5, 7))


@pytest.mark.parametrize(
    ("operator", "classifier", "classes"),
    [
        ("fusion", "ridge", ("well", "sick", "scar")),
        ("covariance", "ridge", ("well", "sick")),
        ("lbp", "knn", ("well", "sick")),
        ("lbp", "svm", ("well", "sick", "scar")),
        ("fusion", "knn", ("well", "sick")),
    ],
)
def test_the_map_peaks_on_the_one_sick_tile(tmp_path, operator, classifier, classes):
    model = fitted(simulated_study(tmp_path, classes), operators=operator, classifier=classifier)
    assert hits(model, ("well", "well", *classes[2:])) == 4


def test_models_of_shuffled_labels_mostly_miss_the_sick_tile(tmp_path):
    study = simulated_study(tmp_path, ("well", "sick", "scar"))
    random, labels, found = np.random.default_rng(0), [row["label"] for row in study.rows[::2]], 0
    for _ in range(4):
        study.add_column("label", random.permutation(labels).repeat(2).tolist().__getitem__)
        found += hits(fitted(study, classifier="ridge"), ("well", "well", "scar"))
    assert found <= 8


def counters():
    yield from (BUILT_IN[name]() for name in ("lbp", "elbp", "rank", "clbp", "brief"))
    yield from (BUILT_IN[name](range=(0, 255)) for name in ("histogram", "glcm", "gld"))
    yield BUILT_IN["eltp"](range=(0, 255), beta=20)
    yield BUILT_IN["clbp"](combine="concatenate", shape="square")
    yield BUILT_IN["clbp"](mapping="riu2", enough_pixels=100)
    yield BUILT_IN["histogram"](range=(0, 255), enough_pixels=100)


def test_every_built_in_histogram_is_among_those_tested():
    operators = [kind() for kind in BUILT_IN.values() if issubclass(kind, Operator)]
    assert {operator.type for operator in operators if operator.gives_counts} == {own.type for own in counters()}


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("operator", counters(), ids=lambda operator: operator.type)
def test_windows_that_tile_a_picture_hold_exactly_its_counts(operator, masked):
    mask = cv2.circle(np.zeros((110, 120), np.uint8), (70, 50), 55, 1, -1) if masked else None
    picture = Picture.of(mosaic(4)[:110] // np.linspace(1, 4, 120, dtype=np.uint8)[:, None], mask)
    operator = operator.fitted(Training(8, ("green",), []))
    whole, grid = checked_values(operator, picture, sum(operator.blocks().values())), Grid.over(picture, 4)
    rests = list(grid.values(operator))
    assert len(rests) == 9 and all((rest <= whole).all() for rest in rests)
    assert np.array_equal(sum(whole - rests[corner] for corner in (0, 2, 6, 8)), whole)
    assert np.array_equal(next(grid.values(operator, alone=True)), whole - rests[0])


def test_covariances_without_a_window_are_those_of_the_rest():
    # The picture is blank outside the first window, which is all that a mask would leave.
    pixels = np.full((96, 96, 3), 128, np.uint8)
    pixels[8:32, 8:32] = texture(0, side=24)
    picture, operator = Picture.of(pixels), Covariance(octaves=3).fitted(Training(8, COLOURS, []))
    first, *_, last = Grid.over(picture, 4).values(operator)
    assert np.abs(first).max() < 1e-3 and np.abs(last).max() > 1
    grid = Grid.over(Picture.of(mosaic(2)[:101, :113]), 8)
    wholes = operator.products(grid.picture, [Box(0, 0, 101, 113)])
    for by_cell, [whole] in zip(operator.products(grid.picture, grid.cells), wholes, strict=True):
        assert sum(by_cell) == pytest.approx(whole)


class Contrast(Operator):
    def blocks(self):
        return {"spread": 1}

    def measure(self, picture):
        yield [picture.moments("gray").deviation]


def test_a_fall_is_what_predict_gives_with_the_window_masked_out(tmp_path, monkeypatch):
    study = simulated_study(tmp_path)
    save_image(tmp_path / "all.png", np.full((TILE, TILE), 255, np.uint8))
    study.dataset["mask_files"] = {"outside": 0}
    monkeypatch.setitem(BUILT_IN, "contrast", Contrast)
    operators = ["histogram", "contrast", {"type": "fusion", "of": ["histogram", "contrast"]}]
    study.add_column("mask", lambda _: "all.png").save(operators=operators, classifier="ridge")
    cli("fit", study.file, "--operator", "fusion", "--out", "a.model")
    model, path = load_model(Path("a.model")), study.rows[0]["path"]
    write_rows("new.csv", [{"path": path, "mask": "all.png"}])
    [found], mask = maps(model, "new.csv"), np.full((TILE, TILE), 255, np.uint8)
    mask[found.windows[0].slices] = 0
    save_image(tmp_path / "rest.png", mask)
    write_rows("new.csv", [{"path": path, "mask": name} for name in ("all.png", "rest.png")])
    whole, rest = predict_inputs(model, [Path("new.csv")], RUNTIME)[0].predictions.scores
    assert abs(whole - rest).min() > 1e-4
    assert found.falls[0] == pytest.approx(whole - rest, abs=2e-6)
    write_rows("new.csv", [{"path": path, "mask": "rest.png"}])
    assert np.array_equal(np.isnan(maps(model, "new.csv")[0].evidence()[0]), mask == 0)


def test_knn_shows_a_lesion_that_is_too_small_to_win_a_vote(tmp_path):
    pixels = texture(7, BLURS["well"], 240)
    pixels[170:200, 40:70] = texture(8, BLURS["sick"], 30)
    evidence = sick_map(fitted(simulated_study(tmp_path)), pixels)
    assert peak_tile(evidence) == 6 and evidence.max() < 0.005


@pytest.mark.parametrize(
    ("options", "counted"),
    [
        ({"resize": 60}, slice(0, 120)),
        ({"crop": 0.8, "resize": 48}, slice(12, 108)),
        ({"patches": 32}, slice(12, 108)),
        ({"patches": 30, "resize": 40}, slice(15, 105)),
    ],
)
def test_a_map_lies_where_the_operators_looked(tmp_path, options, counted):
    study = Study(tmp_path, 8)
    for index, row in enumerate(study.rows):
        side = TILE if options == {"patches": 32} else 120
        save_image(study.image(index), texture(index, 1, side) // (2 if row["label"] == "sick" else 1))
    study.dataset.update(options)
    pixels = texture(99, 1, 120)
    pixels[:40, 80:] //= 2
    evidence = sick_map(fitted(study, operators="histogram", classifier="ridge"), pixels)
    expected = np.zeros((120, 120), bool)
    expected[counted, counted] = True
    assert np.array_equal(np.isfinite(evidence), expected) and peak_tile(evidence) == 2


def test_grey_images_of_16_bits_are_explained_and_drawn(tmp_path):
    def deepened(pixels):
        return pixels[..., 0].astype(np.uint16) * 13

    model = fitted(simulated_study(tmp_path, convert=deepened).with_defaults())
    assert peak_tile(sick_map(model, deepened(mosaic(3)))) == 3
    cli("explain", "a.model", "new.png", "--out", "maps")
    assert cv2.imread("maps/new.png")[150:450, 20:350].std() > 20


@pytest.mark.parametrize("name", ["masked_fov", "fov_resized"])
def test_a_model_of_format_1_leaves_its_surround_out(name):
    folder = ROOT / "tests" / "stored" / "format1_preparation"
    evidence = maps(load_model(folder / f"{name}.model"), folder / "new" / "round.csv")[0].evidence()
    image = cv2.imread(str(folder / "new" / read_rows(folder / "new" / "round.csv")[0]["path"]))
    assert evidence.shape[1:] == image.shape[:2] and np.isnan(evidence[:, 0, 0]).all() and np.nanstd(evidence) > 0


class Brightness(Operator):
    heeds_mask: bool = True

    def blocks(self):
        return {"bright": 2}

    def count(self, picture):
        inside = picture.mask > 0 if self.heeds_mask and picture.mask is not None else slice(None)
        levels = picture.plane("gray")[inside].ravel()
        yield np.bincount(abs(levels - 127.5) > 20, minlength=2)


@pytest.mark.parametrize("heeds_mask", [True, False])
def test_a_plug_in_needs_only_to_honour_the_mask(tmp_path, monkeypatch, heeds_mask):
    monkeypatch.setitem(BUILT_IN, "brightness", Brightness)
    monkeypatch.setattr("texbench.models.explain_windows.BUILT_IN", {})
    model = fitted(simulated_study(tmp_path), operators=[{"type": "brightness", "heeds_mask": heeds_mask}])
    assert (peak_tile(sick_map(model, mosaic(6))) == 6) == heeds_mask
    assert ("ignores the mask" in cli("explain", "a.model", "new.png", "--out", "maps").stderr) != heeds_mask


@pytest.mark.parametrize("kind", ["fusion", "union"])
def test_a_table_is_held_fixed_and_named_or_alone_refused(tmp_path, kind):
    study = simulated_study(tmp_path)
    write_rows("ages.csv", [{"path": row["path"], "age": index // 4} for index, row in enumerate(study.rows)])
    table = {"type": "table", "name": "ages", "file": "ages.csv"}
    study.save(operators=["lbp", table, {"type": kind, "name": "both", "of": ["lbp", "ages"]}], classifier="ridge")
    for name in ("both", "ages"):
        cli("fit", study.file, "--operator", name, "--out", f"{name}.model")
    save_image(Path("new.png"), mosaic(1))
    assert "leave out ages" in cli("explain", "both.model", "new.png", "--out", "maps").stderr
    assert peak_tile(np.load("maps/new.npz")["evidence"][1]) == 1
    assert "only by the table ages" in refusal("explain", "ages.model", "new.png", "--out", "other")
    assert not Path("other").exists()


def test_the_command_replaces_only_its_own_files(tmp_path):
    study = Study(tmp_path / "study", 6, ("$\\bad{$", "良性")).add_column("data", lambda _: "simulated")
    fitted(study)
    for seed, name in enumerate(("one/a.png", "two/A.png")):
        save_image(Path(name), texture(seed, side=30 + seed))
    for _ in range(2):
        said = cli("explain", "a.model", "one", "two", "--out", "maps")
    assert "two/A.png is A-2.png" in said.stderr and "simulated data" in said.stdout
    assert sorted(file.name for file in Path("maps").iterdir()) == ["A-2.npz", "A-2.png", "a.npz", "a.png"]
    with np.load("maps/A-2.npz") as second:
        assert second["classes"].tolist() == ["$\\bad{$", "良性"] and second["evidence"].shape == (2, 31, 31)
        assert (second["path"], second["data"]) == ("two/A.png", "simulated")
    assert "is an input" in refusal("explain", "a.model", "one", "--out", "one")
    assert "is an input" in refusal("explain", "a.model", "maps/a.png", "--out", "maps")
    save_image(Path("three/a.png"), texture(5))
    assert "not a picture that" in refusal("explain", "a.model", "one", "--out", "three")
    np.savez("maps/A-2.npz", classes=[1], evidence=[2])
    Path("maps/a.png").unlink()
    assert "not an archive" in refusal("explain", "a.model", "one", "two", "--out", "maps")
    assert not Path("maps/a.png").exists()


def test_each_fold_of_the_page_explains_with_the_scores_that_it_gave(study):
    # Some patients are seen at two sites, and train for neither.
    study.with_defaults().with_split().add_column("site", lambda index: "abc"[(index + 1) // 4 % 3])
    result = study.run(protocols=["lopo", "distinct", {"type": "leave_out", "column": "site"}])
    for estimate in result.estimates:
        first = estimate.rounds[0]
        explainer = explanation._fold_explainers(result, estimate, SERIAL)(first.fold_of_row[3])
        new = result.study.features["fusion"].take(estimate.rows[[3]])
        scores = explainer.learner.predict(explainer.training, [explainer.model], new).scores
        assert scores[0] == pytest.approx(first.scored.scores[3], abs=1e-6)


def test_the_page_shows_right_and_wrong_cases_and_outlives_its_images(study):
    result = study.run()
    [setting], outcomes = result.settings, result.estimates[0].outcomes
    cases = explanation.explained_cases(result, setting)
    right = {
        row["path"]: is_right for row, is_right in zip(study.rows, outcomes.predicted == outcomes.labels, strict=True)
    }
    assert 2 <= len(cases) <= 3 and {"rightly" in caption for caption, _ in cases} == {True, False}
    for caption, jpeg in cases:
        assert right[caption.split(":")[0]] == ("rightly" in caption)
        assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (192, 388, 3)
    for index in range(len(study.rows)):
        study.image(index).unlink()
    assert explanation.explained_cases(result, setting) == []


def test_the_page_explains_a_frozen_model_only_with_the_model(study):
    model = fitted(study.with_split(), protocols="distinct")
    result = study.run()
    frozen, [setting] = replace(result, frozen=Frozen("a.model", 24, {})), result.settings
    assert explanation.explained_cases(frozen, setting) == []
    assert explanation.explained_cases(frozen, setting, model) == explanation.explained_cases(result, setting) != []


@pytest.mark.parametrize("classifier", ["ridge", "knn"])
def test_a_mask_of_any_size_gives_a_map_inside_it(tmp_path, classifier):
    study = simulated_study(tmp_path).add_column("mask", lambda _: "mask.png")
    save_image(tmp_path / "mask.png", cv2.circle(np.zeros((TILE, TILE), np.uint8), (20, 20), 18, 255, -1))
    fitted(study.with_defaults(), classifier=classifier)
    for name, (height, width) in {"dot": (1, 1), "line": (1, 30), "spot": (5, 5)}.items():
        mask = np.zeros((TILE, TILE), np.uint8)
        mask[9 : 9 + height, 4 : 4 + width] = 255
        save_image(Path(f"{name}.png"), mask)
        write_rows("new.csv", [{"path": study.rows[0]["path"], "mask": f"{name}.png"}])
        evidence = maps(load_model(Path("a.model")), "new.csv")[0].evidence()
        # A single pixel has no part to leave out.
        assert np.array_equal(np.isfinite(evidence[0]), (mask > 0) & (name != "dot"))
