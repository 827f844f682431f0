"""One row of a manifest: an image, and what is known about it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from texbench.images.decoded import Source
from texbench.images.files import ImageFile

#: The name of a test set that the config does not name.
TEST = "test"


class Patient(NamedTuple):
    """Each manifest's ids are its own."""

    manifest: str
    name: str


@dataclass(frozen=True, slots=True)
class ManifestRow:
    source: Source
    #: As the manifest spells it.
    path: str
    #: The manifest and row, for messages.
    place: str
    label: str = ""
    patient: str = ""
    #: What gets one diagnosis within the patient, such as an eye.
    case: str = ""
    frame: str = ""
    test: bool = False
    #: The name of the outside test set that lists it; empty for the study's own manifest.
    manifest: str = ""
    has_patient_id: bool = False
    #: Every column of the manifest, by title.
    cells: Mapping[str, str] = field(default_factory=dict)

    @property
    def person(self) -> Patient:
        return Patient(self.manifest, self.patient)

    @property
    def split(self) -> str:
        """`train`, or the name of its test set."""
        return self.manifest or (TEST if self.test else "train")

    @property
    def has_mask(self) -> bool:
        return isinstance(self.source, ImageFile) and bool(self.source.masks)


def files_of(rows: Iterable[ManifestRow]) -> Iterator[Path]:
    for row in rows:
        if isinstance(row.source, ImageFile):
            yield from row.source.files
