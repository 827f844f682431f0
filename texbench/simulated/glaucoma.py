"""Simulated fundus photographs: with disease, the cup widens and the nerve fibre layer fades."""

from typing import Literal

import numpy as np

from texbench.arrays import Array
from texbench.simulated.base import Group, Simulation
from texbench.simulated.chance import Chance, exposed, softened

SIDE = 192


class Glaucoma(Simulation):
    type: Literal["glaucoma"] = "glaucoma"
    # The image counts are Mohammad and Morris's. They give no patient counts, so each patient has two eyes.
    groups = (Group("normal", False, images=110, patients=55), Group("glaucoma", True, images=86, patients=43))
    images_per_frame = 1

    def draw(self, disease: float, patient: Chance, frame: Chance, image: Chance) -> Array:
        damage = min(max(0.5 + 0.36 * disease + patient.bell(0.14) + frame.bell(0.07), 0), 1)
        side = SIDE + 2
        across = np.arange(-side // 2, side // 2, dtype=np.float32) * (2 / side)
        down = across[:, None]
        from_centre = across * across + down * down
        x, y = across - frame.bell(0.08), down - frame.bell(0.05)
        from_disc = np.sqrt(x * x + y * y) / (0.24 * (1 + patient.bell(0.08)))
        disc, cup = np.clip((1 - from_disc) * 6, 0, 1), np.clip((0.25 + 0.6 * damage - from_disc) * 6, 0, 1)
        vessels = np.clip(1 - np.abs(image.smooth(side, 38)) * (8 + patient.bell()), 0, 1)
        fibres = image.smooth(side, 3.5) * (0.05 * (1.15 - damage)) * (1 - disc)
        choroid = image.smooth(side, 14) * (0.03 * (1 + patient.bell(0.3)))
        retina = (1 + 0.35 * disc + 0.4 * cup + fibres + choroid) * (1 - 0.25 * vessels) * (1 - 0.35 * from_centre)
        field = np.clip((0.9 - from_centre) * 30, 0, 1)
        scene = softened(retina * field, min(max(0.4 + patient.bell(0.15) + frame.bell(0.1), 0), 1))
        exposure, grain = 1 + frame.bell(0.08), 1.5 * (1 + patient.bell(0.15))
        levels = [colour * exposure * (1 + patient.bell(0.08)) for colour in (150, 85, 45)]
        return exposed([scene * level + image.white(SIDE, SIDE) * grain + 4 for level in levels])
