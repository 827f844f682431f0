"""The package as users get it: built, and unpacked far from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import ROOT


def test_the_wheel_runs_and_verifies_an_example_without_writing_to_its_folder(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT], check=True, capture_output=True
    )
    [wheel] = Path("dist").glob("*.whl")
    zipfile.ZipFile(wheel).extractall("site")
    before = sorted(Path("site").rglob("*"))

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output([sys.executable, "-B", *arguments], env=environment, text=True)

    assert python("-c", "import texbench; print(texbench.__file__)").startswith(str(tmp_path / "site"))
    assert wheel.name.split("-")[1] in python("-m", "texbench", "--version")
    assert "texbench = texbench.cli:main" in next(Path("site").glob("*.dist-info/entry_points.txt")).read_text()
    python("-m", "texbench", "init", "--example", "celiac_lopo")
    assert "published" in python("-m", "texbench", "run", "celiac_lopo.yaml")
    assert Path("results/celiac_lopo/report.html").exists() and "hold" in python(
        "-m", "texbench", "verify", "celiac_lopo.yaml"
    )
    assert sorted(Path("site").rglob("*")) == before
