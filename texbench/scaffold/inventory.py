"""A folder's images, and what has been inferred about them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import translate
from pathlib import Path

from texbench.data.folders import FolderContents
from texbench.data.spellings import id_key, label_key, usual_spellings
from texbench.errors import UserError, listing
from texbench.scaffold.hints import Hints

ROLES = ("path", "label", "patient", "case", "frame", "split", "mask")


@dataclass
class Inventory:
    contents: FolderContents
    hints: Hints
    #: A manifest row for each image, with paths relative to the folder.
    rows: list[dict[str, str]]
    #: Where each role's values came from, and anything else that the user should check.
    sources: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.contents.folder

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(row["path"] for row in self.rows)

    @property
    def classes(self) -> list[str]:
        return sorted(usual_spellings(self.column("label")).values())

    def column(self, role: str) -> list[str]:
        return [row.get(role, "") for row in self.rows]

    def lacks(self, role: str) -> bool:
        return role not in self.sources and not self.hints.ignores(role)

    def fill(self, role: str, values: Sequence[str], source: str) -> None:
        self.sources[role] = source
        for row, value in zip(self.rows, values, strict=True):
            row[role] = value

    def forget(self, role: str) -> None:
        del self.sources[role]
        for row in self.rows:
            del row[role]

    def leave_out(self, unwanted: Callable[[dict[str, str]], object], reason: str) -> None:
        """The only way for an image to go, so that each is counted."""
        if gone := [row["path"] for row in self.rows if unwanted(row)]:
            if len(gone) == len(self.rows):
                raise UserError(f"{self.folder}: all {len(gone)} images {reason}. Check the folder and the options.")
            self.notes.append(f"{len(gone)} images {reason} and are left out: {listing(gone, 3)}.")
            self.rows = [row for row in self.rows if not unwanted(row)]

    def described(self) -> Iterator[str]:
        for role in (role for role in ROLES if role in self.sources):
            values = self.column(role)
            if role in ("label", "split"):
                usual = usual_spellings(values)
                counts = Counter(usual[label_key(value)] or "(empty)" for value in values)
                summary = listing(f"{name} {count}" for name, count in sorted(counts.items()))
            else:
                distinct = list(dict.fromkeys(filter(None, values)))
                count = len(distinct) if role == "mask" else len(set(map(id_key, distinct)))
                summary = f"{count}, such as {listing(distinct[:3])}"
            yield f"{role}, from {self.sources[role]}: {summary}"


def take_inventory(contents: FolderContents, hints: Hints) -> Inventory:
    notes = list(contents.left_out())
    for glob in hints.excluded:
        contents, gone = _excluding(contents, glob)
        notes.append(f"--exclude {glob} leaves out {len(gone)} files: {listing(gone, 3)}.")
    if not contents.images:
        cause = f"{contents.folder}: it holds no PNG, JPEG, TIFF, BMP or DICOM image. Name the folder that does."
        masks = [f"{len(contents.masks)} files are named like masks."] if contents.masks else []
        raise UserError(" ".join([cause, *notes, *masks]))
    return Inventory(contents, hints, [{"path": path} for path in contents.images], notes=notes)


def _excluding(contents: FolderContents, glob: str) -> tuple[FolderContents, list[str]]:
    """A glob names a file or a folder, at any depth."""
    relative = glob.replace("\\", "/").removeprefix(f"{contents.folder.as_posix()}/").strip("/").removeprefix("./")
    # fnmatch anchors its expression at the end, in one of two spellings, by Python's version.
    unanchored = translate(relative).removesuffix("\\Z").removesuffix("\\z")
    expression = re.compile(f"(?:^|/){unanchored}(?:/|$)", re.IGNORECASE)
    gone = dict.fromkeys(filter(expression.search, contents.images + contents.masks + contents.sheets))
    if not gone:
        raise UserError(f"--exclude {glob}: no image or sheet under {contents.folder} matches. Check the spelling.")

    def kept(paths: list[str]) -> list[str]:
        return [path for path in paths if path not in gone]

    rest = replace(contents, images=kept(contents.images), masks=kept(contents.masks), sheets=kept(contents.sheets))
    return rest, list(gone)
