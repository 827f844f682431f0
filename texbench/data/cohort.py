"""The rows of a study in their fixed order, with classes, patients and frames as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from texbench.arrays import Array, numbered
from texbench.data.rows import TEST, ManifestRow
from texbench.data.spellings import label_key, usual_spellings
from texbench.errors import suggest
from texbench.images.info import ImageInfo
from texbench.store import digest
from texbench.text import folded

Unit = Literal["patient", "frame", "image"]


@dataclass(frozen=True)
class Groups:
    """Each row's class, patient, frame and case, as numbers: all that validation knows besides the features."""

    labels: Array
    classes: int
    patients: Array
    frames: Array
    #: What gets one diagnosis. None stands for the patient.
    cases: Array | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def units(self, by: Unit) -> Array:
        """Each row's unit, numbered from 0 without gaps."""
        if by == "image":
            return np.arange(len(self))
        return np.unique(self.patients if by == "patient" else self.frames, return_inverse=True)[1]

    def take(self, rows: Array) -> "Groups":
        cases = None if self.cases is None else self.cases[rows]
        return Groups(self.labels[rows], self.classes, self.patients[rows], self.frames[rows], cases)

    @property
    def diagnoses(self) -> Array | None:
        """Each row's case, if no case has two labels. Splitting one by its labels would give them away."""
        cases = self.patients if self.cases is None else self.cases
        case_label_pairs = np.unique(cases * self.classes + self.labels)
        return cases if len(case_label_pairs) == len(np.unique(cases)) else None


@dataclass(frozen=True)
class Cohort:
    rows: Sequence[ManifestRow]
    images: Sequence[ImageInfo]
    #: With two classes, the positive one is second.
    classes: tuple[str, ...]
    positive: int | None
    test_order: Sequence[str] = (TEST,)

    @cached_property
    def groups(self) -> Groups:
        number = {label_key(name): index for index, name in enumerate(self.classes)}
        return Groups(
            labels=np.array([number[label_key(row.label)] for row in self.rows], np.int64),
            classes=len(self.classes),
            patients=numbered(row.person for row in self.rows),
            frames=numbered((row.person, row.frame or index) for index, row in enumerate(self.rows)),
            cases=numbered((row.person, label_key(row.case)) for row in self.rows),
        )

    @cached_property
    def train(self) -> Array:
        return np.flatnonzero([not row.test for row in self.rows])

    @cached_property
    def test(self) -> Array:
        return np.flatnonzero([row.test for row in self.rows])

    @cached_property
    def test_sets(self) -> dict[str, Array]:
        """Each one's rows, in the order of `test_order`."""
        splits = np.array([row.split for row in self.rows])
        return {name: rows for name in self.test_order if len(rows := np.flatnonzero(splits == name))}

    def column(self, title: str, rows: Array | None = None) -> list[str]:
        """The cells of a manifest column in their usual spelling, empty where a manifest has no such column."""
        chosen = self.rows if rows is None else [self.rows[index] for index in rows]
        spellings = [spelling for spelling in self._titles if folded(spelling) == folded(title)]
        cells = [next((row.cells[name] for name in spellings if name in row.cells), "") for row in chosen]
        usual = usual_spellings(cells)
        return [usual[label_key(cell)] for cell in cells]

    def column_problem(self, title: str, key: str) -> str | None:
        if folded(title) in map(folded, self._titles):
            return None
        return f"{key} names the column {title!r}, which it does not have. {suggest(title, filter(None, self._titles))}"

    @cached_property
    def _titles(self) -> list[str]:
        one_per_manifest = {row.manifest: row for row in self.rows}.values()
        return list(dict.fromkeys(title for row in one_per_manifest for title in row.cells))

    @cached_property
    def training(self) -> Groups:
        return self.groups.take(self.train)

    @property
    def training_images(self) -> list[ImageInfo]:
        return [self.images[index] for index in self.train]

    @property
    def training_feature_rows(self) -> int:
        """How many rows a classifier trains on: patches, or else images."""
        return sum(image.feature_rows for image in self.training_images)

    @property
    def has_frames(self) -> bool:
        return all(self.rows[index].frame for index in self.train)

    @property
    def masked(self) -> bool:
        """Whether the manifest gives the training images masks."""
        return self.rows[self.train[0]].has_mask

    @property
    def fingerprint(self) -> str:
        """Changes with any pixel, label, grouping or split; not with file names or row order."""
        groupings = [self.groups.labels, self.groups.patients, self.groups.frames, self.test]
        if self.groups.cases is not None and (self.groups.cases != self.groups.patients).any():
            groupings.append(self.groups.cases)
        if len(self.test_sets) > 1:
            groupings += self.test_sets.values()
        return digest([image.content for image in self.images], *(numbers.tolist() for numbers in groupings))
