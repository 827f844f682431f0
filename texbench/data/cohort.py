"""The samples of a study in their fixed order, with classes, patients and frames as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from texbench.arrays import Array, numbered
from texbench.data.images import has_mask
from texbench.data.preparation import Facts
from texbench.data.samples import Sample
from texbench.store import digest
from texbench.text import folded

Unit = Literal["patient", "frame", "image"]


@dataclass(frozen=True)
class Subjects:
    """All that validation knows about rows, besides their features."""

    labels: Array
    classes: int
    patients: Array
    frames: Array

    def __len__(self) -> int:
        return len(self.labels)

    def units(self, by: Unit) -> Array:
        """Each row's unit, numbered from 0 without gaps."""
        if by == "image":
            return np.arange(len(self))
        return np.unique(self.patients if by == "patient" else self.frames, return_inverse=True)[1]

    def take(self, rows: Array) -> "Subjects":
        return Subjects(self.labels[rows], self.classes, self.patients[rows], self.frames[rows])


@dataclass(frozen=True)
class Cohort:
    samples: Sequence[Sample]
    facts: Sequence[Facts]
    #: With two classes, the positive one is second.
    classes: tuple[str, ...]
    positive: int | None

    @cached_property
    def subjects(self) -> Subjects:
        number = {folded(name): index for index, name in enumerate(self.classes)}
        patients = [(sample.outside, sample.patient) for sample in self.samples]
        frames = [
            (patient, sample.frame or row)
            for row, (patient, sample) in enumerate(zip(patients, self.samples, strict=True))
        ]
        labels = np.array([number[folded(sample.label)] for sample in self.samples], np.int64)
        return Subjects(labels, len(self.classes), numbered(patients), numbered(frames))

    @cached_property
    def train(self) -> Array:
        return np.flatnonzero([not sample.test for sample in self.samples])

    @cached_property
    def test(self) -> Array:
        return np.flatnonzero([sample.test for sample in self.samples])

    @property
    def has_frames(self) -> bool:
        return all(self.samples[row].frame for row in self.train)

    @property
    def masked(self) -> bool:
        """Whether the manifest gives the training images masks."""
        return has_mask(self.samples[self.train[0]])

    @property
    def fingerprint(self) -> str:
        """Changes with any pixel, label, grouping or split; not with file names or row order."""
        groups = (
            each.tolist() for each in (self.subjects.labels, self.subjects.patients, self.subjects.frames, self.test)
        )
        return digest([each.content for each in self.facts], *groups)
