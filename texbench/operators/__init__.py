"""Operators: an image in, named blocks of counts or of real numbers out."""

from collections.abc import Mapping
from importlib.metadata import entry_points

from texbench.operators.base import FeatureSource, Operator
from texbench.operators.brief import Brief
from texbench.operators.clbp import Clbp
from texbench.operators.composite import Union
from texbench.operators.cooccurrence import Glcm, Gld
from texbench.operators.covariance import Covariance
from texbench.operators.fusion import Fusion
from texbench.operators.histogram import Histogram
from texbench.operators.lbp import Elbp, Eltp, Lbp
from texbench.operators.network import Network
from texbench.operators.rank import Rank
from texbench.operators.table import Table

ENTRY_POINT_GROUP = "texbench.operators"

BUILT_IN: dict[str, type[FeatureSource]] = {
    "lbp": Lbp,
    "elbp": Elbp,
    "eltp": Eltp,
    "clbp": Clbp,
    "rank": Rank,
    "brief": Brief,
    "glcm": Glcm,
    "gld": Gld,
    "histogram": Histogram,
    "covariance": Covariance,
    "fusion": Fusion,
    "union": Union,
    "table": Table,
    "network": Network,
}


def operator_types(wanted: str) -> Mapping[str, type[FeatureSource]]:
    """The known operators. A plug-in is imported only when it is the one wanted, so a broken one harms no other."""
    if wanted in BUILT_IN:
        return BUILT_IN
    plugins = {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}
    if wanted not in plugins:
        return BUILT_IN | dict.fromkeys(plugins, Operator)
    point = plugins[wanted]
    try:
        plugin = point.load()
    except Exception as error:  # Importing runs the plug-in's own code.
        raise ValueError(f"the plug-in {point.value} failed to load ({error!r}). Repair or reinstall it.") from None
    if not (isinstance(plugin, type) and issubclass(plugin, Operator)):
        raise ValueError(f"the plug-in {point.value} is no operator. Make it a subclass of texbench.Operator.")
    return {wanted: plugin}
