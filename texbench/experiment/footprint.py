"""How much memory a job will need."""

from collections.abc import Iterator, Sequence

from texbench.classifiers.knn import Knn
from texbench.classifiers.similarity import MOST_STORED_BYTES
from texbench.config import Config
from texbench.features.matrices import MOST_DENSE_BINS
from texbench.memory import available_bytes
from texbench.operators.base import Operator
from texbench.validation.protocols import Setting

_GIGABYTE = 2**30
#: The interpreter, the libraries and the compiled kernels.
_BASELINE = _GIGABYTE // 4
#: Few codes of a very long histogram ever occur in one image.
_TYPICAL_OCCUPANCY = 0.1


def needed_bytes(
    config: Config,
    operators: Sequence[Operator],
    settings: Sequence[Setting],
    images: int,
    patients: int,
    classes: int,
    jobs: int,
) -> int:
    """A rough figure for the largest arrays."""
    bins = [sum(operator.blocks().values()) for operator in operators]
    histograms = (
        2 * images * sum(4 * each if each <= MOST_DENSE_BINS else 8 * _TYPICAL_OCCUPANCY * each for each in bins)
    )
    blocks = max((len(operator.blocks()) for operator in operators), default=1)
    nested = [setting for setting in settings if setting.inner_by and setting.protocol != "distinct"]
    folds = max((setting.folds or (patients if setting.by == "patient" else images) for setting in nested), default=1)
    validation = [0]
    for classifier in config.classifier if settings else ():
        if isinstance(classifier, Knn):
            counts = 4 * folds * blocks * classes * classifier.k.max * (2 * jobs + 4)
            validation.append(min(4 * blocks * images**2, MOST_STORED_BYTES) + counts)
        else:
            validation.append(8 * images**2 * (blocks + 4 * jobs))
    return int(_BASELINE + histograms + max(validation))


def memory_problems(needed: int, source: str) -> Iterator[str]:
    if needed > (available := available_bytes()):
        yield (
            f"{source}: this job needs about {needed / _GIGABYTE:.1f} GB of memory, past the "
            f"{available / _GIGABYTE:.1f} GB that it may use. Keep fewer images with `where`, use operators with "
            "fewer bins, prefer kNN to the SVM and k-fold to leave-one-out, or lower --jobs."
        )
