"""Writing files, so that a failure leaves whatever was there before."""

import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from texbench.arrays import Array
from texbench.errors import UserError


@contextmanager
def writing_to(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"{target}: cannot write here ({error.strerror or error}). "
            "Close any program that has it open, free some space, or choose a place that you may write to."
        ) from None


def check_writable(out: Path, folder: Path) -> None:
    """Refuse an output whose folder can be neither written to nor made."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UserError(f"{out}: {nearest} is not a folder that you may write to. Choose another place.")


def check_place(file: Path) -> None:
    with writing_to(file):
        target = file.resolve()
        if target.exists() and not target.is_file():
            raise UserError(f"{file}: this is a folder or a device. Give the name of a file.")
        check_writable(file, target.parent)


@contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    """A stream whose content takes the file's place once it is complete."""
    check_place(file)
    with writing_to(file):
        target = file.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            with draft.open("wb") as stream:
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_file(file: Path, content: bytes) -> None:
    with replacing(file) as stream:
        stream.write(content)


def write_arrays(file: Path, arrays: Iterable[tuple[str, Array]]) -> None:
    """As numpy.savez_compressed, but with one array in memory at a time."""
    with replacing(file) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
