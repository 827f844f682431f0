"""Whole commands, and the Python API, on all cores."""

import json
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from tabulate import tabulate

import texbench
from benchmarks import peer_operators, peer_script
from benchmarks.data import FUNDUS, LARYNX, ROOT
from benchmarks.peer_selection import PlainKnn, intersections
from benchmarks.timing import TEXBENCH, Race, duration, race_table, require, timed, timed_process, timed_warm
from texbench.data.folders import images_under
from texbench.report.output import write_results
from texbench.workers import Workers

CELIAC, FULL, GLAUCOMA = (ROOT / "configs" / f"{name}.yaml" for name in ("celiac_lopo", "celiac_full", "glaucoma_roc"))
ON_LARYNX = ("--manifest", LARYNX, "--positive", "malignant")
ON_FUNDUS = ("--manifest", FUNDUS, "--positive", "glaucoma")
NO_STATISTICS = ("--set", "statistics=none")
command = partial(timed_process, *TEXBENCH)


def race_script(folder: Path) -> Race:
    ours, _ = command("run", CELIAC, *ON_LARYNX, *NO_STATISTICS, repeats=5)
    theirs, _ = timed_process(sys.executable, "-m", peer_script.__name__, LARYNX, folder / "peer.json", repeats=1)
    accuracy = json.loads((folder / "peer.json").read_text())
    estimates = texbench.run(CELIAC, manifest=LARYNX, positive="malignant", cache=folder).estimates
    gaps = [
        abs(each.rates["accuracy"] - accuracy[f"{each.operator} {each.setting.protocol} {each.setting.mode}"])
        for each in estimates
    ]
    # Ties in the interpolation fall differently, which can change a selection.
    require(np.median(gaps) < 0.02, f"the script's rates differ by a median of {np.median(gaps):.3f}")
    return Race("celiac_lopo on the larynx set, `statistics: none`", ours, "a script of scikit-image and NumPy", theirs)


def race_estimators() -> Iterator[Race]:
    files = images_under(LARYNX.parent)[::3]
    images = [np.asarray(Image.open(file)) for file in files]
    ours, counts = timed_warm(lambda: texbench.TextureFeatures("elbp").fit_transform(images))
    blocks = partial(peer_operators.ring_blocks, mask=None, codes=peer_operators.skimage_codes, gradients=True)
    theirs, _ = timed(lambda: [blocks(plane) for each in images[::10] for plane in each.transpose(2, 0, 1)])
    yield Race(
        f"`TextureFeatures`, {len(images)} patches, one core",
        ours,
        "scikit-image, from a tenth",
        theirs * len(images) / len(images[::10]),
    )
    labels, rows = (np.arange(len(images)) * 8 // len(images)) % 2, np.arange(len(images))
    ours, model = timed_warm(lambda: texbench.SfsKnn(votes="majority", criterion="accuracy").fit(counts, labels))
    theirs, chosen = timed(lambda: PlainKnn(intersections(np.split(counts, 27, axis=1)), labels).select(rows, rows))
    require(chosen == (model.selected_, model.k_), "SfsKnn chose other blocks")
    yield Race("`SfsKnn.fit`, one core", ours, "NumPy", theirs)


def timings(folder: Path) -> Iterator[tuple[str, tuple[float, float | None]]]:
    warm, model = folder / "warm", folder / "elbp.model"
    yield "`run` celiac_lopo, simulated", command("run", CELIAC)
    yield "`run` celiac_lopo, simulated, `statistics: none`", command("run", CELIAC, *NO_STATISTICS)
    yield "`run` celiac_full, simulated", command("run", FULL, repeats=1)
    yield "`run` glaucoma_roc, simulated", command("run", GLAUCOMA, repeats=1)
    yield "`run` celiac_lopo, larynx", command("run", CELIAC, *ON_LARYNX)
    yield "the same with a warm cache", command("run", CELIAC, *ON_LARYNX, cache=warm)
    yield "`run` glaucoma_roc, fundus", command("run", GLAUCOMA, *ON_FUNDUS, repeats=1, cache=warm)
    yield "the same with a warm cache", command("run", GLAUCOMA, *ON_FUNDUS, repeats=1, cache=warm)
    yield "`init`, fundus", command("init", FUNDUS.parent)
    yield "`check`, larynx", command("check", CELIAC, *ON_LARYNX)
    yield "`check`, fundus", command("check", GLAUCOMA, *ON_FUNDUS, repeats=1)
    yield "`features`, larynx", command("features", CELIAC, *ON_LARYNX, "--out", "features.npz")
    yield "`fit` ELBP, larynx", command("fit", CELIAC, *ON_LARYNX, "--operator", "elbp", "--out", model)
    yield "`predict`, 584 patches", command("predict", model, LARYNX, "--out", "new.csv")
    yield "`predict`, one patch", command("predict", model, images_under(LARYNX.parent)[0], "--out", "new.csv")
    seconds, result = timed_warm(partial(texbench.run, CELIAC, manifest=LARYNX, positive="malignant", cache=warm))
    yield "`texbench.run` celiac_lopo, larynx, warm cache, no files", (seconds, None)
    yield (
        "writing its tables, figures and page",
        (timed_warm(partial(write_results, result, [], folder / "out", Workers()))[0], None),
    )
    compiling = timed_process("env", f"NUMBA_CACHE_DIR={folder / 'kernels'}", *TEXBENCH, "run", CELIAC, repeats=1)
    yield "the first ever celiac_lopo, which compiles the kernels", compiling


def sections() -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as name:
        command("run", CELIAC, *NO_STATISTICS, repeats=1)
        start_up = Race(
            "`--help`",
            command("--help", repeats=9)[0],
            "`import numpy`",
            timed_process(sys.executable, "-c", "import numpy", repeats=9)[0],
        )
        yield (
            "Commands and the API beside their peers",
            race_table([race_script(Path(name)), start_up, *race_estimators()]),
        )
        rows = [
            [what, duration(seconds), f"{peak:.2f} GB" if peak else ""] for what, (seconds, peak) in timings(Path(name))
        ]
        yield (
            "Commands, from an empty feature cache unless they say otherwise",
            tabulate(rows, ["", "time", "memory"], "github"),
        )
