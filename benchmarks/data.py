"""Where the three public data sets are. docs/papers.md credits them."""

import os
from pathlib import Path

from texbench.data.folders import contents_of

ROOT = Path(__file__).parent.parent
#: A folder with larynx/manifest.csv, fundus/manifest.csv and histology/manifest.csv.
REAL_DATA = Path(os.environ.get("TEXBENCH_REAL_DATA") or ROOT.parent / "shared" / "data").absolute()
LARYNX, FUNDUS = REAL_DATA / "larynx" / "manifest.csv", REAL_DATA / "fundus" / "manifest.csv"
HISTOLOGY = REAL_DATA / "histology" / "manifest.csv"


def images_under(folder: Path) -> list[Path]:
    """Masks included."""
    contents = contents_of(folder)
    return sorted(folder / path for path in contents.images + contents.masks)
