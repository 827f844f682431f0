"""One row of a study: an image, and what is known about it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from texbench.images.decoded import Source
from texbench.images.files import ImageFile


@dataclass(frozen=True, slots=True)
class ManifestRow:
    source: Source
    #: As the manifest spells it.
    path: str
    #: The manifest and row, for messages.
    place: str
    label: str = ""
    patient: str = ""
    frame: str = ""
    test: bool = False
    #: From the outside test set, whose patient ids are its own.
    outside: bool = False

    @property
    def split(self) -> str:
        return "test" if self.test else "train"

    @property
    def has_mask(self) -> bool:
        return isinstance(self.source, ImageFile) and bool(self.source.masks)


def files_of(rows: Iterable[ManifestRow]) -> Iterator[Path]:
    for row in rows:
        if isinstance(row.source, ImageFile):
            yield from row.source.files
