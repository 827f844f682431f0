"""Simulated cohorts, shaped like the papers' private ones. They exercise the pipeline and prove nothing clinical."""

from texbench.data.simulated.base import Simulation
from texbench.data.simulated.celiac import Celiac
from texbench.data.simulated.glaucoma import Glaucoma

SIMULATIONS: dict[str, type[Simulation]] = {"celiac": Celiac, "glaucoma": Glaucoma}

__all__ = ["SIMULATIONS", "Simulation"]
