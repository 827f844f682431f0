import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from tests.support import ROOT, Study
from texbench.metrics import roc
from texbench.report.curves import FALSE_RATES, net_benefit, precision_recall, roc_band
from texbench.report.figures import painter
from texbench.report.figures.album import album_of
from texbench.report.figures.chart import Album, Chart, Lettering
from texbench.report.figures.drawing import draw_album


def scored(rows=200, seed=0):
    random = np.random.default_rng(seed)
    positive = np.arange(rows) % 3 == 0
    return positive, (positive + random.normal(size=rows)).round(1)


def words(chart):
    return " ".join(label.text for label in chart.labels).replace("\n", " ")


def small_album():
    chart = Chart(2)
    chart.add_text("specificity")
    return Album({"one": chart}, Lettering(), simulated=True)


@pytest.mark.parametrize("prevalence", [0.05, 0.335])
def test_precision_and_recall_are_scikit_learns_with_the_classes_reweighted(prevalence):
    positive, scores = scored()
    weights = np.where(positive, prevalence / positive.mean(), (1 - prevalence) / (1 - positive.mean()))
    precision, recall, _ = precision_recall_curve(positive, scores, sample_weight=weights)
    assert np.allclose(precision_recall(positive, scores, prevalence), [recall[-2::-1], precision[-2::-1]])


def test_net_benefit_is_true_calls_less_false_ones_weighted_by_the_odds():
    positive, chances = np.array([1, 1, 1, 0, 0, 0, 0, 0], bool), np.array([0.9, 0.5, 0.1, 0.6, 0.2, 0.2, 0.1, 0])
    found = net_benefit(positive, chances, np.array([0, 0.2, 0.5, 0.95]), 3 / 8)
    assert found == pytest.approx([3 / 8, 2 / 8 - 3 / 8 / 4, 2 / 8 - 1 / 8, 0])


def test_the_band_holds_the_curve_and_counts_patients_rather_than_images():
    (positive, scores), patients = scored(60), np.arange(60)
    low, high = band = roc_band(positive, scores, patients, 0)
    curve = np.interp(FALSE_RATES, *roc(positive, scores)[:2])
    assert (low <= curve).all() and (curve <= high).all()
    repeated = positive.repeat(9), scores.repeat(9)
    assert np.allclose(roc_band(*repeated, patients.repeat(9), 0), band)
    assert np.ptp(roc_band(*repeated, np.arange(540), 0), axis=0).mean() < 0.5 * (high - low).mean()


def test_every_class_has_a_panel_inside_the_figure(tmp_path):
    study = Study(tmp_path, patients=27, classes=[f"grade {number}" for number in range(9)])
    del study.dataset["positive"]
    charts = album_of(study.run(protocols={"type": "kfold", "folds": 3}), []).charts
    assert set(charts) == {"roc", "confusion", "flow"}
    grid = charts["roc"]
    assert len(grid.panels) == 9 and all(f"grade {number}" in words(grid) for number in range(9))
    for place in (panel.place for panel in grid.panels):
        assert place.left + place.width < grid.width and place.top + place.height < grid.height


def test_the_flow_accounts_for_every_image(study):
    study.with_split().add_column("sharp", lambda index: "no" if index < 2 else "yes")
    study.dataset["where"] = {"sharp": "yes"}
    flow = words(album_of(study.run(), []).charts["flow"])
    assert "Listed 32 images of 16 patients" in flow and "2 images of 1 patient, by the selection criteria" in flow
    assert "cross-validation 22 images of 11 patients" in flow and "Test set 8 images of 4 patients" in flow


def test_a_pdf_embeds_its_text_as_truetype():
    pdf = draw_album(small_album())["one"].pdf
    assert b"/FontFile2" in pdf and b"/ToUnicode" in pdf and b"/Type3" not in pdf and b"simulated data" in pdf


def test_the_helper_draws_the_same_bytes_and_may_die(monkeypatch):
    album, expected = small_album(), draw_album(small_album())
    monkeypatch.syspath_prepend(ROOT)
    Path("pickle.py").write_text("raise SystemExit('a file in the working folder was imported')")
    with monkeypatch.context() as unloaded:
        unloaded.delitem(sys.modules, "matplotlib")
        unloaded.setattr(painter, "_draw", pytest.fail)
        with painter.painter_for(jobs=1) as alone, painter.painter_for(jobs=2) as helped:
            assert alone.helper is None and helped.start(album)() == expected
        assert helped.helper.poll() is not None
    with subprocess.Popen(
        [sys.executable, "-Sc", "open(0, 'rb').read(1)"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as dying:
        assert painter.Painter(dying).start(album)() == expected
