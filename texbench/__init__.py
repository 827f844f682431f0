"""Texture classification of medical images, with a score that holds on new patients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from texbench.api import run as run
    from texbench.errors import UserError as UserError
    from texbench.estimators import KernelRidgeClassifier as KernelRidgeClassifier
    from texbench.estimators import SfsKnn as SfsKnn
    from texbench.estimators import TextureClassifier as TextureClassifier
    from texbench.estimators import TextureFeatures as TextureFeatures
    from texbench.experiment.estimate import Estimate as Estimate
    from texbench.experiment.result import Result as Result
    from texbench.images.picture import Picture as Picture
    from texbench.operators.base import Operator as Operator

# Loaded on first use, so that the command line starts without NumPy, and a run without scikit-learn.
_MODULES = {
    "run": "api",
    "Result": "experiment.result",
    "Estimate": "experiment.estimate",
    "UserError": "errors",
    "Operator": "operators.base",
    "Picture": "images.picture",
    "TextureFeatures": "estimators",
    "TextureClassifier": "estimators",
    "KernelRidgeClassifier": "estimators",
    "SfsKnn": "estimators",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'texbench' has no attribute {name!r}")
    return getattr(import_module(f"texbench.{_MODULES[name]}"), name)
