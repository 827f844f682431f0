"""Finding a user's files in a folder, so that each is used or counted as left out."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from texbench.data.mask_names import masks_among
from texbench.data.sheets import SHEETS
from texbench.errors import listing
from texbench.images.files import SUFFIXES, is_dicom

_OTHER_IMAGE_FORMATS = (
    ".jxl .heic .heif .avif .psd .tga .dng .cr2 .nef .raw "
    ".nii .nii.gz .mha .mhd .nrrd .img .svs .ndpi .mrxs .scn .czi .lif .nd2 .vsi .e2e .mp4 .avi .mov"
)


@dataclass
class FolderContents:
    """Paths below a folder, with slashes, in sorted order."""

    folder: Path
    images: list[str] = field(default_factory=list)
    masks: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    closed_folders: list[str] = field(default_factory=list)

    def left_out(self) -> Iterator[str]:
        """Sentences on all that is neither an image, a mask nor a sheet."""
        formats = tuple(_OTHER_IMAGE_FORMATS.split())
        if images := [path for path in self.others if path.lower().endswith(formats)]:
            yield (
                f"{len(images)} images are left out, as texbench does not read their format ({_kinds(images)}): "
                f"{listing(images, 3)}. To use them, convert them to PNG."
            )
        if rest := [path for path in self.others if not path.lower().endswith(formats)]:
            yield f"{len(rest)} other files are left out ({_kinds(rest)}): {listing(rest, 3)}."
        if self.closed_folders:
            yield f"{listing(self.closed_folders, 3)}: cannot be opened, and left out. Check the permissions."


def contents_of(folder: Path) -> FolderContents:
    contents, pictures = FolderContents(folder), []
    for path in sorted(_paths_under(folder, contents.closed_folders), key=lambda path: path.split("/")):
        if path.lower().endswith(SUFFIXES):
            pictures.append(path)
        elif path.lower().endswith(SHEETS):
            contents.sheets.append(path)
        elif holds_dicom(folder / path):
            pictures.append(path)
        else:
            contents.others.append(path)
    masks = masks_among(pictures)
    contents.images = [path for path in pictures if path not in masks]
    contents.masks = [path for path in pictures if path in masks]
    return contents


def holds_dicom(file: Path) -> bool:
    """By content: scanners name their files IM0001, by a dotted number, or with an extension of their own."""
    if file.name.upper() != "DICOMDIR":
        with suppress(OSError):
            if file.is_file():
                with file.open("rb") as stream:
                    return is_dicom(stream.read(132))
    return False


def files_of_run(folder: Path) -> set[str]:
    """What a run of texbench wrote into this folder, by its own summary."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads((folder / "summary.json").read_bytes())
        if "texbench" in summary["versions"]:
            return set(map(str, summary["files"]))
    return set()


def _paths_under(folder: Path, closed: list[str]) -> Iterator[str]:
    """Without hidden files, archive leftovers, Office's lock files and texbench's own results."""
    visited, results = set(), set[str]()
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: closed.append(error.filename), followlinks=True
    ):
        # Links are followed, as data often lies elsewhere, but each folder counts once.
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_is_shown, folders))
        start = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        if "summary.json" in names:
            results.update(start + name for name in files_of_run(Path(parent)))
        yield from (start + name for name in names if _is_shown(name) and start + name not in results)


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX")) and name not in ("Thumbs.db", "desktop.ini")


def _kinds(paths: list[str]) -> str:
    counts = Counter(PurePath(path).suffix.lower() or "no extension" for path in paths)
    return listing((f"{count} {suffix}" for suffix, count in counts.most_common()), 5)
