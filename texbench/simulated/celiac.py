"""Simulated duodenal patches: villous mucosa that flattens with disease."""

from typing import Literal

import numpy as np

from texbench.arrays import Array
from texbench.simulated.base import Group, Simulation
from texbench.simulated.chance import Chance, exposed, softened

SIDE = 128


class Celiac(Simulation):
    type: Literal["celiac"] = "celiac"
    # Table 1 of Hegenbart, Uhl and Vécsei.
    groups = (
        Group("control", False, images=155, patients=66, split="train"),
        Group("celiac", True, images=157, patients=21, split="train"),
        Group("control", False, images=151, patients=65, split="test"),
        Group("celiac", True, images=149, patients=19, split="test"),
    )
    images_per_frame = 2

    def draw(self, disease: float, patient: Chance, frame: Chance, image: Chance) -> Array:
        atrophy = 0.5 + 0.42 * disease + patient.bell(0.14) + frame.bell(0.07) + image.bell(0.04)
        atrophy = min(max(atrophy, 0), 1)
        zoom = (1 + patient.bell(0.12)) * (1 + frame.bell(0.07))
        side = SIDE + 2
        # Villi are rounded ridges between dark clefts. Flat mucosa shows folds, and the pits of its crypts.
        ridges = np.abs(image.smooth(side, 9 * zoom))
        villi = ridges / (ridges + 0.6) - 0.5
        pits = np.maximum(image.smooth(side, 5 * zoom) - 0.8, 0)
        relief = villi * (0.75 * (1 - atrophy)) - pits * (0.16 * atrophy) + image.smooth(side, 40 * zoom) * 0.07
        focus = min(max(0.5 + patient.bell(0.2) + frame.bell(0.1), 0), 1)
        relief = softened(relief * (1 + patient.bell(0.15)), focus)
        ramp = np.arange(-SIDE // 2, SIDE // 2, dtype=np.float32) / SIDE
        light = (1 + frame.bell(0.08)) + ramp * frame.bell(0.2) + ramp[:, None] * frame.bell(0.2)
        grain = 2.2 * (1 + patient.bell(0.2)) * (1 + frame.bell(0.08))
        planes = []
        for colour, contrast in ((175, 0.6), (112, 1.0), (88, 0.9)):
            level = colour * (1 + patient.bell(0.07))
            noise = image.white(SIDE, SIDE) * (grain * (1 + patient.bell(0.12)))
            planes.append(light * (relief * (level * contrast) + level) + noise)
        return exposed(planes)
