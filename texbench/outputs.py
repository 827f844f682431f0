"""What a command may replace: an empty file, or a file whose content is of the kind that the command writes."""

import csv
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from texbench.errors import UserError
from texbench.files import check_place, writing_to

#: Room for a header of a million columns.
_MOST_HEADER_CHARACTERS = 2**26


@dataclass(frozen=True)
class Kind:
    #: Completes "this is not ...".
    what: str
    #: It may raise on a file that it cannot read, which is then of another kind.
    recognises: Callable[[Path], bool]


def check_output(out: Path, kind: Kind, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that cannot be written, or whose writing would lose something. Call it before the work."""
    check_place(out)
    with writing_to(out):
        target = out.resolve()
        if not target.exists():
            return
        if any(file and file.exists() and target.samefile(file) for file in inputs):
            raise UserError(f"{out}: this file is an input of the command. Write to another name.")
        if target.stat().st_size and not _is_of(kind, target):
            raise UserError(
                f"{out}: this is not {kind.what}, so it is kept, in case it is an input or your own work. "
                "Write to another name, or delete it first."
            )


def csv_header(file: Path) -> list[str]:
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        return next(csv.reader(iter(lambda: stream.readline(_MOST_HEADER_CHARACTERS), "")), [])


def array_names(file: Path) -> set[str]:
    """Of a .npz file."""
    with zipfile.ZipFile(file) as archive:
        return {name.removesuffix(".npy") for name in archive.namelist()}


def signed_png(software: str) -> Kind:
    """Pictures whose `Software` entry is this text, as `savefig(metadata={"Software": software})` writes it."""

    def recognises(file: Path) -> bool:
        from PIL.PngImagePlugin import PngImageFile

        with PngImageFile(file) as picture:
            return picture.info.get("Software") == software

    return Kind(f"a picture that `{software}` drew", recognises)


def _is_of(kind: Kind, file: Path) -> bool:
    try:
        return kind.recognises(file)
    except (OSError, ValueError, LookupError, EOFError, SyntaxError, csv.Error, zipfile.BadZipFile, zlib.error):
        return False
