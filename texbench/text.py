"""Reading users' text files, and comparing the names in them."""

import unicodedata
from pathlib import Path

from bs4.dammit import UnicodeDammit

from texbench.errors import UserError


def read_bytes(file: Path, most: int, what: str) -> bytes:
    try:
        size = file.stat().st_size
        with file.open("rb") as stream:
            # A pipe has no size, so the limit applies to what is read, too.
            data = stream.read(size or most + 1) if size <= most else b""
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"{file}: cannot read this {what} ({cause}). Check the path and its permissions.") from None
    if max(size, len(data)) > most:
        raise UserError(f"{file}: past the limit of {most / 2**20:g} MB for one {what}. Is it the right file?")
    return data


def read_text(file: Path, most: int, what: str) -> str:
    # A byte order mark decides, and then the first encoding that fits. Libraries that guess from the language
    # misread a lone accent in a list of file names.
    data = read_bytes(file, most, what) or b"\n"
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def folded(name: str) -> str:
    """What stays of a name when letter case, outer spaces and the encoding of accents are set aside."""
    return unicodedata.normalize("NFC", name).strip().casefold()
