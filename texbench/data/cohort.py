"""The samples of a study in their fixed order, with classes, patients and frames as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from texbench.arrays import Array, numbered
from texbench.data.rows import ManifestRow
from texbench.images.info import ImageInfo
from texbench.store import digest
from texbench.text import folded

Unit = Literal["patient", "frame", "image"]


@dataclass(frozen=True)
class Groups:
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

    def take(self, rows: Array) -> "Groups":
        return Groups(self.labels[rows], self.classes, self.patients[rows], self.frames[rows])


@dataclass(frozen=True)
class Cohort:
    rows: Sequence[ManifestRow]
    images: Sequence[ImageInfo]
    #: With two classes, the positive one is second.
    classes: tuple[str, ...]
    positive: int | None

    @cached_property
    def groups(self) -> Groups:
        number = {folded(name): index for index, name in enumerate(self.classes)}
        patients = [(sample.outside, sample.patient) for sample in self.rows]
        frames = [
            (patient, sample.frame or row)
            for row, (patient, sample) in enumerate(zip(patients, self.rows, strict=True))
        ]
        labels = np.array([number[folded(sample.label)] for sample in self.rows], np.int64)
        return Groups(labels, len(self.classes), numbered(patients), numbered(frames))

    @cached_property
    def train(self) -> Array:
        return np.flatnonzero([not sample.test for sample in self.rows])

    @cached_property
    def test(self) -> Array:
        return np.flatnonzero([sample.test for sample in self.rows])

    @property
    def has_frames(self) -> bool:
        return all(self.rows[row].frame for row in self.train)

    @property
    def masked(self) -> bool:
        """Whether the manifest gives the training images masks."""
        return self.rows[self.train[0]].has_mask

    @property
    def fingerprint(self) -> str:
        """Changes with any pixel, label, grouping or split; not with file names or row order."""
        groups = (each.tolist() for each in (self.groups.labels, self.groups.patients, self.groups.frames, self.test))
        return digest([each.content for each in self.images], *groups)
