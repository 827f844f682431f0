"""python -m benchmarks [operators] [validation] [ridge] [commands] [scale]: Markdown tables on standard output."""

import compileall
import os
import sys
from importlib import import_module

from benchmarks.data import FUNDUS, LARYNX, REAL_DATA, ROOT

SUITES = ("operators", "validation", "ridge", "commands", "scale")

if __name__ == "__main__":
    if not (LARYNX.exists() and FUNDUS.exists()):
        print(f"Skipped: the benchmarks time real images, which are not in {REAL_DATA}. See docs/performance.md.")
        sys.exit()
    # Equal cores: no library adds threads of its own, on either side.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    # As pip does for an installed package, and has done for the peers.
    compileall.compile_dir(ROOT / "texbench", quiet=1)
    for suite in sys.argv[1:] or SUITES:
        for title, body in import_module(f"benchmarks.{suite}").sections():
            print(f"### {title}\n\n{body}\n", flush=True)
