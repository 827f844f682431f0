"""`check --preview`, on simulated images."""

from pathlib import Path

import numpy as np
import pytest

from tests.support import Study, cli, load_image, refusal, save_image
from texbench.report import preview


@pytest.fixture
def sheets(monkeypatch):
    """The images, tiles, heading, lettering and simulated mark of each sheet that is drawn."""
    drawn, draw = [], preview._sheet
    monkeypatch.setattr(preview, "_sheet", lambda *arguments: drawn.append(arguments) or draw(*arguments))
    return drawn


def test_it_shows_each_class_and_the_extremes_although_the_study_has_problems(tmp_path, sheets):
    study = Study(tmp_path / "study", classes=("well", "sick", "$\\rare", "良性"))
    for index, row in enumerate(study.rows):
        row["mask"] = f"masks/{index}.png"
        save_image(
            study.folder / row["mask"], np.tile(np.arange(32) < (8 if index == 20 else 28), (32, 1)).astype(np.uint8)
        )
    study.image(0).unlink()
    study.dataset["patches"] = 16
    message = refusal("check", study.save(), "--preview", "sheet.png")
    assert "p0_0.png" in message and "p10_0.png is masked so narrowly" in message
    [(chosen, tiles, heading, _, simulated)] = sheets
    assert (chosen[0].row.path, chosen[0].note) == ("images/p10_0.png", "no patch fits")
    assert len({shown.row.path for shown in chosen}) == 24 and len({shown.row.label for shown in chosen}) == 4
    assert "24 of 31 images. 1 more could not be prepared" in heading[0] and not simulated
    assert np.array_equal(load_image("sheet.png")[78:358, 14:294], tiles[0])


def test_what_is_not_counted_is_tinted_and_deep_images_are_stretched(tmp_path, sheets):
    study = Study(tmp_path / "study", patients=4)
    for index in range(8):
        save_image(study.image(index), np.random.default_rng(index).integers(1000, 1100, (40, 40), np.uint16))
    study.dataset.update(crop=0.5, patches=10)
    cli("check", study.save(), "--preview", "sheet.png")
    tile = sheets[0][1][0].astype(int)
    inside, outside = tile[72:138, 72:138], tile[:68]
    assert (inside[..., 0] == inside[..., 2]).all() and np.ptp(inside) > 200
    assert (outside[..., 2] > outside[..., 0] + 100).all() and (tile[140, 70:210] == (255, 225, 0)).all()


def test_it_replaces_only_a_preview_and_marks_simulated_data(study, sheets):
    Path("simulated.yaml").write_text("dataset: {positive: celiac, simulate: {type: celiac, patients: 8, images: 8}}")
    Path("mine.png").write_bytes(study.image(0).read_bytes())
    for target in ("mine.png", study.image(0)):
        assert "so it is kept" in refusal("check", study.file, "--preview", target)
    assert Path("mine.png").read_bytes() == study.image(0).read_bytes()
    assert "End its name in .png" in refusal("check", study.file, "--preview", "sheet.pdf")
    cli("check", study.file, "--set", "dataset.where={patient: [p0, p1, p2, p3]}", "--preview", "sheet.png")
    assert "simulated images in sheet.png" in cli("check", "simulated.yaml", "--preview", "sheet.png").stdout
    assert [sheet[-1] for sheet in sheets] == [False, True]


def test_without_any_image_the_problems_are_still_listed(study):
    study.manifest.unlink()
    message = refusal("check", study.file, "--preview", "sheet.png")
    assert "sheet.png was not written" in message and "manifest.csv" in message and not Path("sheet.png").exists()
