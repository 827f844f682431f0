"""The experiment file, as frozen and validated objects."""

from texbench.config.loading import Overrides, load_config
from texbench.config.model import Config

__all__ = ["Config", "Overrides", "load_config"]
