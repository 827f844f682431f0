"""What the page and the terminal say of a result. Figures are laid out but not drawn."""

import html
from dataclasses import replace

import numpy as np
import pytest

from tests.support import Study, load_image, save_image
from texbench.experiment.result import Frozen
from texbench.report import notes
from texbench.report.figures.album import album_of
from texbench.report.figures.chart import Drawing
from texbench.report.flags import flags
from texbench.report.methods_text import methods_draft
from texbench.report.page import prepare_page
from texbench.report.table import Table
from texbench.report.terminal import run_text
from texbench.stats.controls import Control
from texbench.stats.subgroups import Gap
from texbench.workers import SERIAL


def page_of(result, evidence=None):
    album = album_of(result, [])
    finish = prepare_page(result, [], album, evidence or {}, {}, SERIAL)
    return html.unescape(finish(dict.fromkeys(album.charts, Drawing(b"", b""))).decode())


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """The default method on 48 training images and 16 test images."""
    study = Study(tmp_path_factory.mktemp("study"), patients=32).with_defaults().with_split()
    study.add_column("site", lambda index: ["north", "south"][index // 4 % 2]).dataset["subgroups"] = ["site"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEXBENCH_CACHE", str(study.folder / "cache"))
        return study.run(statistics={}, decision={"sensitivity": 0.8, "prevalence": 0.05})


def test_the_terminal_gives_the_answer_in_a_screen(result):
    text = run_text(result, [])
    assert len(text.splitlines()) <= 25 and max(map(len, text.splitlines())) <= 100
    assert text.index("On the test set") < text.index("By nested cross-validation (LOPO, inner by patient), 48 images")
    assert "for a target of 80%" in " ".join(text.split()) and "the stated prevalence of 5%" in text


def test_the_methods_keep_training_and_test_data_apart(result):
    draft = methods_draft(result)
    assert "48 images of 24 patients" in draft["Training data"] and "16 images of 8 patients" in draft["Test data"]
    assert "sensitivity of 80%" in draft["Model"] and "by site" in draft["Statistics"] and "Images" not in draft


def test_many_unfamiliar_images_are_a_flag_and_few_are_a_note(result):
    few, many = (replace(result, unfamiliar={"test": np.arange(16) < count}) for count in (4, 5))
    assert "Unfamiliar images: 5 of the 16 on the test set" in " ".join(flags(many))
    assert "Unfamiliar" not in " ".join(flags(few)) and "4 of the 16 on the test set" in page_of(few)


def test_a_shortcut_and_a_gap_say_which_rows_they_are_about(result):
    test = result.main_settings[0]
    [estimate] = result.under(test)
    weak = replace(estimate.subgroups[0], rates={**estimate.rates, "auc": 0.61}, gaps=[Gap("auc", -0.23, 0.001, 0.004)])
    controls = {test: [Control("colour", 0.5, 0.5), Control("background", 0.9, 0.8, 0.0025, True)]}
    changed = replace(result, estimates=[replace(estimate, subgroups=[weak])], controls_under=controls, baselines=[])
    shortcut, gap = flags(changed)
    assert shortcut.startswith("Shortcut: the background alone tells the classes apart on the test set")
    assert "on the test set: where site is north, fusion's AUC is 0.61, against 0.84 on the rest" in gap


def test_a_frozen_model_has_a_page_without_training_rows(result):
    cohort, [estimate] = result.cohort, result.under(result.main_settings[0])
    rows, images = ([listed[index] for index in cohort.test] for listed in (cohort.rows, cohort.images))
    study = replace(result.study, cohort=replace(cohort, rows=rows, images=images))
    frozen = type(result)(
        study, [replace(estimate, rows=np.arange(16))], [], {}, [], {}, Frozen("my.model", 48, {"auc": 2})
    )
    page = page_of(frozen, {estimate.setting: [("a right call", b"jpeg")]})
    assert "my.model, which was fitted on 48 images" in page and "Collapse on the test set" in page
    assert "a right call" in page and "cross-validation" not in page and "figures/roc.pdf" in page
    assert "On the test set, 16 images of 8 patients" in run_text(frozen, [])


def test_colour_that_does_the_work_is_named(study):
    for index, row in enumerate(study.rows):
        pixels = np.random.default_rng(index).integers(0, 128, (32, 32, 3), np.uint8)
        save_image(study.image(index), pixels + np.uint8([100 if row["label"] == "sick" else 0, 0, 0]))
    assert "Colour does the work in fusion" in " ".join(notes.cautions(study.with_defaults().run()))


def test_an_anonymous_page_keeps_mixed_framing_and_hides_patients_as_subgroups(study):
    outside = np.hypot(*np.mgrid[-16:16, -16:16]) > 15
    for index in range(8):
        save_image(study.image(index), np.where(outside[..., None], 0, load_image(study.image(index))).astype(np.uint8))
    study.add_column("patient", lambda index: f"Surname-{index // 2}").dataset.update(mask="fov", subgroups=["patient"])
    result = study.run(report={"anonymous": True})
    page = page_of(result, {result.main_settings[0]: [("Surname-1", b"jpeg")]})
    assert "no surround in 24 of all 32 images" in page and "group 16" in page and "Surname" not in page


def test_a_plain_run_has_no_empty_parts(study):
    page = page_of(study.run(selection="none"))
    assert not any(title in page for title in ("protocol changes", "Blocks chosen", "Controls", "How many patients"))


def test_cells_that_are_equal_but_of_other_types_are_written_differently():
    cells = [1, 1.0, True, -1e-9, np.float64(-0.125), np.nan, -np.inf, "=A1", "-1", None]
    table = Table(["cell"], [{"cell": cell} for cell in cells], 2)
    written = ["cell", "1", "1.00", "true", "0.00", "-0.12", '""', "-inf", "'=A1", "-1", '""']
    assert table.csv(None).decode().split() == written
