"""One row of a study: an image, and what is known about it."""

from dataclasses import dataclass
from typing import Protocol

from texbench.arrays import Array


@dataclass(frozen=True)
class Decoded:
    """Grey (rows, columns) or RGB (rows, columns, 3) pixels of 8 or 16 bits, and their mask if they have one."""

    pixels: Array
    format: str
    mask: Array | None = None


class Content(Protocol):
    """An image's bytes, fetched but not decoded."""

    @property
    def fingerprint(self) -> str: ...

    def decode(self) -> Decoded: ...


class Source(Protocol):
    def fetch(self) -> Content: ...


@dataclass(frozen=True, slots=True)
class Sample:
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
