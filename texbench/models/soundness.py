"""Whether a model file's parts fit together. The kernels trust them, so a damaged file must stop here."""

from collections.abc import Mapping, Sequence

from texbench.classifiers.base import Classifier
from texbench.classifiers.knn import Knn
from texbench.classifiers.svm import Svm
from texbench.operators import BUILT_IN
from texbench.operators.base import FeatureSource, Operator
from texbench.operators.composite import Union
from texbench.operators.training import Training
from texbench.text import folded


class UnsoundModel(Exception):
    """Says which part is wrong."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise UnsoundModel(fault)


def check_parameter(classifier: Classifier, parameter: float) -> None:
    if isinstance(classifier, Knn):
        require(parameter in range(1, classifier.k.max + 1), f"k cannot be {parameter}")
    if isinstance(classifier, Svm):
        require(parameter in classifier.C, f"C cannot be {parameter}")


def check_blocks(sources: Sequence[FeatureSource], depth: int, blocks: Mapping[str, int]) -> None:
    """The last source must be fitted, and give these blocks."""
    operators = {folded(source.name): source for source in sources if isinstance(source, Operator)}
    for operator in operators.values():
        if operator.type in BUILT_IN:
            settled = not operator.needs_training(depth) and operator.fitted(Training(depth, ("gray",), [])) == operator
            require(settled, f"operator {operator.name} is not fitted")
    last = sources[-1]
    require(all(isinstance(source, Operator) for source in sources[:-1]), "it has a stray operator")
    if isinstance(last, Union):
        members = [operators[folded(name)] for name in last.of]
        given = {f"{member.name}/{name}": bins for member in members for name, bins in member.blocks().items()}
    else:
        given = last.blocks() if isinstance(last, Operator) else dict.fromkeys(blocks, 1)
    require(blocks.items() <= given.items(), f"operator {last.name} does not give its blocks")
