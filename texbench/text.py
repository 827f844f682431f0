"""Reading users' text files, and comparing the names in them."""

import unicodedata
from contextlib import suppress
from pathlib import Path

from texbench.errors import UserError

#: Windows' other Latin code pages are left out: beside them, Windows-1252 with few accents is often misread.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "big5")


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
    import chardet

    data = read_bytes(file, most, what)
    encoding = chardet.detect(data, max_bytes=most, include_encodings=_ENCODINGS, no_match_encoding=None)["encoding"]
    if encoding:
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    raise UserError(f"{file}: this {what} is not text in a known encoding. Save it as UTF-8.")


def folded(name: str) -> str:
    """What stays of a name when letter case, outer spaces and the encoding of accents are set aside."""
    return unicodedata.normalize("NFC", name).strip().casefold()
