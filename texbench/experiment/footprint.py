"""How much memory a job will need."""

from collections.abc import Iterator

import numpy as np

from texbench.config import Config
from texbench.data.cohort import Cohort
from texbench.features.blocks import MOST_DENSE_BINS
from texbench.memory import available_bytes
from texbench.operators.base import operators_in

_GIGABYTE = 2**30
#: The interpreter, the libraries and the compiled kernels.
_BASELINE = _GIGABYTE // 4
#: Few codes of a very long histogram ever occur in one image.
_TYPICAL_OCCUPANCY = 0.1


def needed_bytes(config: Config, cohort: Cohort, validating: bool, jobs: int) -> int:
    """A rough figure for the largest arrays."""
    widths = [sum(operator.blocks().values()) for operator in operators_in(config.operators)]
    row_bytes = sum(2 * width if width <= MOST_DENSE_BINS else 8 * _TYPICAL_OCCUPANCY * width for width in widths)
    # Tables alone keep a row for each image, even with `patches`.
    rows = np.array([image.feature_rows if widths else 1 for image in cohort.images])
    needed = int(_BASELINE + 1.5 * rows.sum() * row_bytes)
    if not validating:
        return needed
    blocks = max(len(source.blocks()) for source in config.operators)
    members = max(len(source.fused_shares()) or 1 for source in config.operators)
    folds = max(setting.fold_count(cohort.training) if setting.inner_by else 1 for setting in config.settings(cohort))
    sizes = int(rows[cohort.train].sum()), blocks, members, folds, len(cohort.classes), jobs
    return needed + max(classifier.needed_bytes(*sizes) for classifier in config.classifier)


def memory_problems(needed: int, source: str) -> Iterator[str]:
    if needed > (available := available_bytes()):
        yield (
            f"{source}: this job needs about {needed / _GIGABYTE:.1f} GB of memory, past the "
            f"{available / _GIGABYTE:.1f} GB that it may use. Keep fewer images with `where`, cut fewer "
            "`patches`, use operators with fewer bins, prefer ridge to the SVM and k-fold to leave-one-out, "
            "or lower --jobs."
        )
