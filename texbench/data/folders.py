"""Finding a user's files in a folder."""

import os
import re
import string
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePath

from texbench.images.files import SUFFIXES, is_dicom

MASK_FOLDERS = ("mask", "masks")
MASK_ENDING = re.compile(r"[ _.-]mask$", re.IGNORECASE)


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """In sorted order, without hidden files, archive leftovers, Office's lock files and texbench's own results."""
    found, visited = [], set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        # Links are followed, as data often lies elsewhere, but each folder counts once.
        if (real := os.path.realpath(parent)) in visited or {"summary.json", "report.html"} <= set(files):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_is_shown, folders))
        found += [Path(parent, name) for name in files if _is_shown(name) and name.lower().endswith((*suffixes,))]
    return sorted(found)


def images_under(folder: Path) -> list[Path]:
    return [file for file in files_under(folder, [""]) if file.name.lower().endswith(SUFFIXES) or _is_bare_dicom(file)]


def is_mask(path: PurePath) -> bool:
    """By its path below the user's folder."""
    return bool(MASK_ENDING.search(path.stem)) or any(part.lower() in MASK_FOLDERS for part in path.parent.parts)


def _is_bare_dicom(file: Path) -> bool:
    """Scanners name their files IM0001, or by a dotted number."""
    if file.suffix[1:].strip(string.digits) or file.name == "DICOMDIR" or not file.is_file():
        return False
    with suppress(OSError), file.open("rb") as stream:
        return is_dicom(stream.read(132))
    return False


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX"))
