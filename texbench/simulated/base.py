"""What simulated cohorts share: who is in them, and images that are drawn when they are asked for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from texbench.arrays import Array
from texbench.data.findings import ORIGIN_COLUMN, SIMULATED
from texbench.data.sheets import Sheet
from texbench.images.decoded import Decoded, Header, Source
from texbench.options import Options, Seed
from texbench.simulated.chance import Chance
from texbench.store import digest, source_digest

_FEWEST_PATIENTS = 8


@dataclass(frozen=True)
class Group:
    """One cell of a paper's table of counts."""

    label: str
    diseased: bool
    images: int
    patients: int
    split: str = ""


class Simulation(Options):
    type: str
    patients: int | None = Field(None, ge=_FEWEST_PATIENTS, le=100_000, description="In all. Default: as in the paper.")
    images: int | None = Field(None, ge=8, le=1_000_000, description="In all. Default: as many a patient as the paper.")
    effect: float = Field(1, ge=0, le=10, description="The class signal. 0 leaves only the patient signal.")
    seed: Seed = 0
    groups: ClassVar[tuple[Group, ...]]
    images_per_frame: ClassVar[int]

    @model_validator(mode="after")
    def _an_image_for_each_patient(self) -> Self:
        if self.images and self.images < (self.patients or 0):
            raise ValueError(f"{self.images} images are too few for {self.patients} patients. Raise `images`.")
        return self

    def draw(self, disease: float, patient: Chance, frame: Chance, image: Chance) -> Array:
        """RGB pixels. Images of one patient, or of one frame, get the same random numbers from that source."""
        raise NotImplementedError

    def sheet(self) -> tuple[Sheet, list[Source]]:
        """The manifest, and the image of each row."""
        rows: list[tuple[str, ...]] = []
        sources: list[Source] = []
        for group, patient, frame, image in self._roster():
            name = f"P{patient + 1:03d}"
            frame_name = f"{name}_f{frame + 1}"
            path = f"images/simulated_{frame_name}_{image + 1}.png"
            rows.append((path, group.label, name, frame_name, group.split, SIMULATED))
            sources.append(SimulatedImage(self, group.diseased, patient, frame, image))
        header = ["path", "label", "patient", "frame", "split", ORIGIN_COLUMN]
        return Sheet(Path(f"simulated {self.type} cohort"), header, list(range(2, len(rows) + 2)), rows), sources

    def _roster(self) -> Iterator[tuple[Group, int, int, int]]:
        """Each image's group, patient, frame within the patient, and number within the frame."""
        paper_images = [group.images for group in self.groups]
        paper_patients = [group.patients for group in self.groups]
        ratio = sum(paper_images) / sum(paper_patients)
        default_total = max(round(self.images / ratio), _FEWEST_PATIENTS) if self.images else sum(paper_patients)
        total = self.patients or default_total
        patients = _apportion(total, paper_patients, [2] * len(self.groups))
        images = _apportion(self.images or round(total * ratio), paper_images, patients)
        first = 0
        for index, group in enumerate(self.groups):
            chance = Chance(self.seed, index)
            weights = [chance.between(0.5, 1.5) for _ in range(patients[index])]
            for patient, count in enumerate(_apportion(images[index], weights, [1] * len(weights)), first):
                for image in range(count):
                    yield group, patient, *divmod(image, self.images_per_frame)
            first += patients[index]


def _apportion(total: int, weights: Sequence[float], least: list[int]) -> list[int]:
    """Whole shares of `total`, as near to the weights as they can be with each at its least or more.

    >>> _apportion(10, [1, 2, 97], least=[1, 1, 1])
    [1, 1, 8]
    """
    ideal = np.array(weights) * total / math.fsum(weights)
    shares = np.maximum(np.floor(ideal).astype(int), least)
    while gap := total - shares.sum():
        # Add one to the shares that are furthest below their ideal, or take one from those furthest above.
        movable = np.flatnonzero((shares > least) | (gap > 0))
        order = np.argsort(np.sign(gap) * (shares - ideal)[movable], kind="stable")
        shares[movable[order[: abs(gap)]]] += np.sign(gap)
    return shares.tolist()


@dataclass(frozen=True)
class SimulatedImage:
    simulation: Simulation
    diseased: bool
    patient: int
    frame: int
    image: int

    def fetch(self) -> "SimulatedImage":
        return self

    @property
    def fingerprint(self) -> str:
        return digest(self, source_digest(Path(__file__).parent))

    def decode(self) -> Decoded:
        seed = self.simulation.seed
        patient = Chance(1, seed, self.patient, 1)
        frame = Chance(2, seed, self.patient, self.frame, 1)
        image = Chance(3, seed, self.patient, self.frame, self.image, 1)
        # Healthy and diseased lie either side of zero, so that `effect: 0` favours neither.
        disease = self.simulation.effect * (0.5 if self.diseased else -0.5)
        return Decoded(self.simulation.draw(disease, patient, frame, image), Header("PNG"))
