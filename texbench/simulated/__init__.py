"""Simulated cohorts, shaped like the papers' private ones. They exercise the pipeline and prove nothing clinical."""

from texbench.simulated.base import Simulation
from texbench.simulated.celiac import Celiac
from texbench.simulated.glaucoma import Glaucoma

SIMULATIONS: dict[str, type[Simulation]] = {"celiac": Celiac, "glaucoma": Glaucoma}

__all__ = ["SIMULATIONS", "Simulation"]
