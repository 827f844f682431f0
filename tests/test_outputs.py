"""What commands may replace, and what is left when writing fails."""

import csv
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tests.support import ROOT, cli, read_rows, refusal, write_rows
from texbench.cli import kinds
from texbench.csv_text import csv_bytes
from texbench.errors import UserError
from texbench.experiment.verify import PINNED_COLUMNS
from texbench.outputs import check_output, signed_png
from texbench.report import folder
from texbench.workers import Workers

STORED = ROOT / "tests" / "stored"


def writers(study):
    """By the file that each writes: its arguments, for any output."""
    return {
        "my.model": lambda out: ["fit", study.file, "--out", out],
        "new.csv": lambda out: ["predict", "my.model", study.folder / "images", "--out", out],
        "features.csv": lambda out: ["features", study.file, "--out", out],
        "features.npz": lambda out: ["features", study.file, "--out", out],
        "pins.csv": lambda out: ["verify", study.file, "--update", "--set", f"expect={Path(out).absolute()}"],
    }


def test_a_command_replaces_its_own_kind_and_refuses_any_other_before_working(study, monkeypatch):
    for name, arguments in writers(study).items():
        Path(name).touch()
        cli(*arguments(name))
        cli(*arguments(name))
    cli("run", study.file, "--out", "run")
    for name in ("new", "features", "pins"):
        write_rows(f"{name}_annotated.csv", [{**row, "cup/disc": 1} for row in read_rows(f"{name}.csv")])
    np.savez("more.npz", **np.load("features.npz"), age=[1])
    others = [study.manifest, study.file, study.image(0), "run/predictions.csv", "more.npz"]
    others += [ROOT / "results/published/celiac.csv", *Path().glob("*_annotated.csv")]
    monkeypatch.delattr(Workers, "started")
    for name, arguments in writers(study).items():
        for other in {*others, *writers(study)} - {name}:
            out = Path(shutil.copy(other, f"precious{Path(name).suffix}"))
            assert f"{out}: this is not" in refusal(*arguments(out)), (name, other)
            assert out.read_bytes() == Path(other).read_bytes()
    assert "not a folder" in refusal("fit", study.file, "--out", "new.csv/my.model")


def test_an_input_is_kept_even_if_it_is_of_the_right_kind():
    shutil.copy(STORED / "format1/knn.csv", "new.csv")
    os.link("new.csv", "linked.csv")
    for out in ("new.csv", "linked.csv", "nowhere/../new.csv"):
        with pytest.raises(UserError, match="is an input of the command"):
            check_output(Path(out), kinds.PREDICTIONS, [Path("new.csv")])


def test_what_the_first_release_wrote_is_recognised():
    models = list(STORED.glob("format1*/*.model"))
    assert models and all(map(kinds.MODEL.recognises, models))
    assert all(kinds.PREDICTIONS.recognises(model.with_suffix(".csv")) for model in models)
    assert kinds.pins([*PINNED_COLUMNS, "test_set"]).recognises(STORED / "pinned1/named.csv")


@pytest.mark.parametrize(
    "header, ours",
    [
        ('path,predicted,score,score_a,"score_b, mild",score_c', True),
        ("path,patient,label,predicted,score,probability,unfamiliar,data", True),
        ("patient,case,images,predicted,score,probability_a,probability_b,probability_c", True),
        ("path,predicted,score,label", False),
        ("path,predicted,score,score_of_reader", False),
        ("path,age,predicted,score", False),
        ("path,predicted,score,", False),
    ],
)
def test_predictions_are_known_by_their_header(header, ours):
    Path("new.csv").write_text(f"{header}\n")
    assert kinds.PREDICTIONS.recognises(Path("new.csv")) == ours


def test_a_picture_is_known_by_its_signature(study):
    signature = PngImagePlugin.PngInfo()
    signature.add_text("Software", "texbench explain")
    Image.new("L", (2, 2)).save("drawn.png", pnginfo=signature)
    check_output(Path("drawn.png"), signed_png("texbench explain"), [])
    for other in (study.image(0), study.manifest):
        with pytest.raises(UserError, match="not a picture"):
            check_output(other, signed_png("texbench explain"), [])


def test_line_breaks_in_a_cell_do_not_split_its_row():
    rows = [["low\rgrade", "a\r\n"], ["b\n", "plain"]]
    assert list(csv.reader(io.StringIO(csv_bytes(rows).decode(), newline=""))) == rows
    assert csv_bytes([["a", 1], [], [""]]) == b'a,1\n\n""\n'


def run_files(run, *names):
    names = ("results.csv", "figures/roc.png", *names)
    summary = {"run": run, "versions": {"texbench": "1"}, "files": [*names, "summary.json"]}
    return {**dict.fromkeys(names, run.encode()), "summary.json": json.dumps(summary).encode()}


OLD, NEW = run_files("old", "roc.csv"), run_files("new", "classes.csv")


def held(pattern="*"):
    files = [file for file in Path("out").rglob("*") if file.is_file()]
    return {
        file.relative_to("out").as_posix(): file.read_bytes()
        for file in files
        if Path(file.relative_to("out").parts[0]).match(pattern)
    }


def before_move(monkeypatch, number, action):
    moves, replace = iter(range(100)), Path.replace

    def move(source, target):
        if next(moves) == number:
            action()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", move)


@pytest.mark.parametrize("move", range(len(OLD) + len(NEW)))
def test_a_failed_move_leaves_the_earlier_run_whole(move, monkeypatch):
    def locked():
        raise PermissionError(13, "Access is denied")

    folder.write_folder(Path("out"), OLD)
    before_move(monkeypatch, move, locked)
    with pytest.raises(UserError, match="Close any program"):
        folder.write_folder(Path("out"), NEW)
    assert held() == OLD
    folder.write_folder(Path("out"), NEW)
    assert held() == NEW


@pytest.mark.parametrize("move", range(1, len(OLD) + len(NEW)))
def test_a_kill_mixes_no_runs_and_the_next_run_restores_the_earlier_one(move, monkeypatch):
    folder.write_folder(Path("out"), OLD)
    # What a kill at this moment would leave on the disk.
    before_move(monkeypatch, move, lambda: shutil.copytree("out", "killed"))
    folder.write_folder(Path("out"), NEW)
    shutil.rmtree("out")
    Path("killed").rename("out")
    visible = held("[!.]*")
    assert "summary.json" not in visible and (visible.items() <= OLD.items() or visible.items() <= NEW.items())
    folder.check_folder(Path("out"))
    assert held() == OLD
