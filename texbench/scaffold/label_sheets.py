"""What an existing spreadsheet says about the images."""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from texbench.data.column_names import USUAL_TITLES
from texbench.data.folders import files_under
from texbench.data.manifest import image_file
from texbench.data.sheets import SHEETS, Sheet, read_sheet
from texbench.errors import UserError, listing, refuse
from texbench.scaffold.inventory import ROLES, Inventory
from texbench.scaffold.layouts import folder_levels
from texbench.text import folded


def find_sheet(inventory: Inventory, named: Mapping[str, str]) -> Sheet | None:
    """The folder's own label sheet, if it has one."""
    sheets = []
    for file in files_under(inventory.folder, SHEETS):
        with suppress(UserError):
            sheet = read_labels(file, named)
            if any(map(sheet.has, _titles("label", named) + _titles("patient", named))):
                sheets.append(sheet)
    sheets = [each for each in sheets if folded(each.file.stem) == "manifest"] or sheets
    if len(sheets) > 1:
        files = listing(each.file.relative_to(inventory.folder) for each in sheets)
        raise UserError(f"{inventory.folder}: {files} all look like label sheets. Choose one with --sheet FILE.")
    return sheets[0] if sheets else None


def read_labels(file: Path, named: Mapping[str, str]) -> Sheet:
    titles = [title for role in ROLES for title in _titles(role, named)]
    return read_sheet(
        file, titles, "label sheet", "Name its columns, as in --column path=Photo --column label=Finding."
    )


def apply_sheet(inventory: Inventory, sheet: Sheet, named: Mapping[str, str]) -> None:
    """Join the sheet to the images by path; or by patient, if it has a row for each patient instead."""
    titles = {role: title for role in ROLES if (title := _column_for(role, sheet, named))}
    pairs, problems = _by_path(inventory, sheet, titles["path"]) if "path" in titles else ([], [])
    # Beside patient ids, a `name` that is no image's is the patient's.
    if "path" in titles and (pairs or folded(titles["path"]) != "name" or "patient" not in titles):
        refuse(problems if sheet.rows else [f"{sheet.file}: it has no row under its header. Add one for each image."])
    elif "patient" in titles:
        pairs = _by_patient(inventory, sheet, titles["patient"])
    else:
        raise UserError(
            f"{sheet.file}: none of its columns ({listing(filter(None, sheet.header))}) is known to name images. "
            "Say which does with --column path=NAME."
        )
    if unlisted := sorted(set(range(len(inventory.rows))) - {image for image, _ in pairs}):
        examples = listing((inventory.rows[image]["path"] for image in unlisted), 3)
        inventory.notes.append(f"{len(unlisted)} images have no row in {sheet.file.name} and are left out: {examples}.")
    inventory.rows = [dict(inventory.rows[image]) for image, _ in pairs]
    for role, title in titles.items():
        if role != "path" and inventory.sources.get(role) != "--pattern" and any(cells := sheet.column(title)):
            values = [cells[row] for _, row in pairs]
            if role == "mask":
                values = [each and _mask_path(each, sheet, inventory.folder) for each in values]
            inventory.fill(role, values, f"column {title!r} of {sheet.file.name}")
    used = set(map(folded, [*titles.values(), *ROLES, ""]))
    # The other columns come along, for `where`.
    for position, title in enumerate(sheet.header):
        if folded(title) not in used:
            for image, (_, row) in zip(inventory.rows, pairs, strict=True):
                image[title] = sheet.rows[row][position].strip()


def _titles(role: str, named: Mapping[str, str]) -> list[str]:
    return [named[role]] if role in named else USUAL_TITLES[role]


def _column_for(role: str, sheet: Sheet, named: Mapping[str, str]) -> str | None:
    if role in named:
        sheet.column(named[role])
    wanted = list(map(folded, _titles(role, named)))
    taken = {folded(title) for other, title in named.items() if other != role}
    found = [title for title in sheet.header if folded(title) in wanted and folded(title) not in taken]
    found = [title for title in found if folded(title) == wanted[0]] or found
    if len(found) > 1:
        raise UserError(
            f"{sheet.file}: {listing(map(repr, found))} could each be the {role}. Use --column {role}=NAME."
        )
    return found[0] if found else None


def _by_path(inventory: Inventory, sheet: Sheet, title: str) -> tuple[list[tuple[int, int]], list[str]]:
    """A cell may give an image's whole path or only its end, with or without the extension; or a longer path."""
    by_ending, by_path = defaultdict(list), {}
    for image, row in enumerate(inventory.rows):
        path = PurePosixPath(folded(row["path"]))
        by_path[path.parts] = [image]
        for parts in (path.parts, path.with_suffix("").parts):
            for start in range(len(parts)):
                by_ending[parts[start:]].append(image)
    pairs, problems = [], []
    for index, cell in enumerate(sheet.column(title)):
        parts = PurePosixPath(folded(cell).replace("\\", "/")).parts
        longer = (by_path[parts[start:]] for start in range(len(parts)) if parts[start:] in by_path)
        images = by_path.get(parts) or by_ending.get(parts) or next(longer, [])
        if len(images) == 1:
            pairs.append((images[0], index))
        elif images:
            matches = listing(inventory.rows[image]["path"] for image in images)
            problems.append(f"{sheet.place(index)}: {cell!r} could be {matches}. Add its folder or extension.")
        else:
            problems.append(
                f"{sheet.place(index)}: no image under {inventory.folder} is called {cell!r}. "
                "Correct or remove the row, or name another column with --column path=NAME."
            )
    return pairs, problems


def _by_patient(inventory: Inventory, sheet: Sheet, title: str) -> list[tuple[int, int]]:
    row_of: dict[str, int] = {}
    for index, patient in enumerate(sheet.column(title)):
        if row_of.setdefault(folded(patient), index) != index:
            raise UserError(
                f"{sheet.place(index)}: patient {patient} has a second row, and no column is known to name images. "
                f"Say which does with --column path=NAME (it has {listing(filter(None, sheet.header))})."
            )
    known = [[row["patient"] for row in inventory.rows]] if "patient" in inventory.sources else folder_levels(inventory)
    joins = (
        [(image, row_of[folded(name)]) for image, name in enumerate(each) if folded(name) in row_of] for each in known
    )
    if not (pairs := max(joins, key=len, default=[])):
        raise UserError(
            f"{sheet.file}: its patients match no folder names. Name its column of images with --column path=NAME, "
            "or say where file names hold the patient with --pattern '(?P<patient>[^_]+)_'."
        )
    return pairs


def _mask_path(cell: str, sheet: Sheet, folder: Path) -> str:
    """From the folder. A sheet's paths may start at the sheet, or at the folder."""
    folder = folder.absolute()
    files = [image_file(start, cell).image for start in (sheet.file.parent.absolute(), folder)]
    file = next(filter(os.path.exists, files), files[0])
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
