"""Where the three public data sets are. docs/papers.md credits them."""

import os
from pathlib import Path

ROOT = Path(__file__).parent.parent
#: A folder with larynx/manifest.csv, fundus/manifest.csv and histology/manifest.csv.
REAL_DATA = Path(os.environ.get("TEXBENCH_REAL_DATA") or ROOT.parent / "shared" / "data").absolute()
LARYNX, FUNDUS = REAL_DATA / "larynx" / "manifest.csv", REAL_DATA / "fundus" / "manifest.csv"
HISTOLOGY = REAL_DATA / "histology" / "manifest.csv"
