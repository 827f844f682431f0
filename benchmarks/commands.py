"""Whole commands, and the Python API, on all cores."""

import json
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from tabulate import tabulate

import texbench
from benchmarks import peer_numba, peer_operators, peer_script
from benchmarks.data import FUNDUS, LARYNX, ROOT, images_under
from benchmarks.peer_selection import PlainKnn, intersections
from benchmarks.timing import TEXBENCH, Race, duration, race_table, require, timed, timed_process, timed_warm
from texbench.workers import available_cores

CELIAC, FULL, GLAUCOMA = (ROOT / "configs" / f"{name}.yaml" for name in ("celiac_lopo", "celiac_full", "glaucoma_roc"))
ON_LARYNX = ("--manifest", LARYNX, "--positive", "malignant")
ON_FUNDUS = ("--manifest", FUNDUS, "--positive", "glaucoma")
NO_STATISTICS = ("--set", "statistics=none")
command = partial(timed_process, *TEXBENCH)


def race_script(folder: Path) -> Race:
    ours, _ = command("run", CELIAC, *ON_LARYNX, *NO_STATISTICS, repeats=3)
    theirs, _ = timed_process(sys.executable, "-m", peer_script.__name__, LARYNX, folder / "peer.json", repeats=1)
    accuracy = json.loads((folder / "peer.json").read_text())
    estimates = texbench.run(CELIAC, manifest=LARYNX, positive="malignant", cache=folder).estimates
    gaps = [
        abs(each.rates["accuracy"] - accuracy[f"{each.operator} {each.setting.protocol} {each.setting.mode}"])
        for each in estimates
    ]
    # Ties in the interpolation fall differently, which can change a selection.
    require(np.median(gaps) < 0.02, f"the script's rates differ by a median of {np.median(gaps):.3f}")
    return Race(
        "celiac_lopo on the larynx set, `statistics: none`", ours, "a script of OpenCV, Numba and NumPy", theirs
    )


def race_probe(folder: Path) -> Race:
    config = folder / "larynx.yaml"
    dataset = {"manifest": str(LARYNX), "positive": "malignant", "columns": {"split": "none"}}
    config.write_text(json.dumps({"dataset": dataset}))
    # It would otherwise inherit one thread.
    threads = ("env", *(f"{name}={available_cores()}" for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")))
    theirs, _ = timed_process(*threads, sys.executable, ROOT / "benchmarks/peer_probe.py", LARYNX, repeats=1)
    return Race("the default on all 584 larynx patches", command("run", config)[0], "a frozen DINOv2 probe", theirs)


def race_decoding(folder: Path) -> Race:
    ours = command("init", FUNDUS.parent, "--out", folder, repeats=1)[0] + command("run", folder / "fundus.yaml")[0]
    with ThreadPoolExecutor(available_cores()) as pool:
        files = images_under(FUNDUS.parent)
        theirs, _ = timed(lambda: list(pool.map(lambda file: cv2.imread(str(file)).shape, files)), 3)
    return Race("`init` and `run` on the fundus photographs", ours, "only decoding them", theirs)


def race_estimators() -> Iterator[Race]:
    files = images_under(LARYNX.parent)[::3]
    images = [np.asarray(Image.open(file)) for file in files]
    ours, counts = timed_warm(lambda: texbench.TextureFeatures("elbp").fit_transform(images))
    blocks = partial(peer_operators.ring_blocks, mask=None, codes=peer_numba.circle_codes, gradients=True)
    theirs, _ = timed_warm(lambda: [blocks(plane) for each in images[::10] for plane in each.transpose(2, 0, 1)])
    yield Race(
        f"`TextureFeatures`, {len(images)} patches, one core",
        ours,
        "Numba, from a tenth",
        theirs * len(images) / len(images[::10]),
    )
    labels, rows = (np.arange(len(images)) * 8 // len(images)) % 2, np.arange(len(images))
    ours, model = timed_warm(lambda: texbench.SfsKnn(votes="majority", criterion="accuracy").fit(counts, labels))
    theirs, chosen = timed(lambda: PlainKnn(intersections(np.split(counts, 27, axis=1)), labels).select(rows, rows))
    require(chosen == (model.selected_, model.k_), "SfsKnn chose other blocks")
    yield Race("`SfsKnn.fit`, one core", ours, "NumPy", theirs)


def timings(folder: Path) -> Iterator[tuple[str, tuple[float, float | None]]]:
    warm, model, larynx = folder / "warm", folder / "larynx.model", folder / "larynx.yaml"
    patch = images_under(LARYNX.parent)[0]
    yield "`run`, the default on the larynx set", command("run", larynx, repeats=1, cache=warm)
    yield "the same with a warm cache", command("run", larynx, cache=warm)
    yield "`check`", command("check", larynx)
    yield "`features`", command("features", larynx, "--out", "features.npz", repeats=1)
    yield "`fit`", command("fit", larynx, "--out", model, repeats=1)
    yield "`predict`, 584 patches", command("predict", model, LARYNX, "--out", "new.csv", repeats=1)
    yield "`predict`, one patch", command("predict", model, patch, "--out", "new.csv")
    yield "`explain`, one patch", command("explain", model, patch, "--out", "maps", repeats=2)
    yield "`texbench.run`, warm cache, no files", (timed_warm(partial(texbench.run, larynx, cache=warm))[0], None)
    yield "`run` celiac_lopo, simulated", command("run", CELIAC)
    yield "`run` celiac_full, simulated", command("run", FULL, repeats=1)
    yield "`run` glaucoma_roc, simulated", command("run", GLAUCOMA, repeats=1)
    yield "`run` glaucoma_roc, fundus", command("run", GLAUCOMA, *ON_FUNDUS, repeats=1)
    compiling = timed_process("env", f"NUMBA_CACHE_DIR={folder / 'kernels'}", *TEXBENCH, "run", larynx, repeats=1)
    yield "the first ever `run`, which compiles the kernels", compiling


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
            race_table(
                [*(race(Path(name)) for race in (race_probe, race_decoding, race_script)), start_up, *race_estimators()]
            ),
        )
        rows = [
            [what, duration(seconds), f"{peak:.2f} GB" if peak else ""] for what, (seconds, peak) in timings(Path(name))
        ]
        yield (
            "Commands, from an empty feature cache unless they say otherwise",
            tabulate(rows, ["", "time", "memory"], "github"),
        )
