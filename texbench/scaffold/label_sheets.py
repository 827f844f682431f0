"""What spreadsheets say about the images."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from texbench.data.column_names import USUAL_TITLES
from texbench.data.manifest import MASK_SEPARATOR, image_file
from texbench.data.spellings import id_key, label_key
from texbench.errors import UserError, listing, refuse, suggest
from texbench.scaffold import patterns
from texbench.scaffold.hints import Hints, Undecided
from texbench.scaffold.inventory import ROLES, Inventory
from texbench.scaffold.joins import Join, find_join, narrow, side_of
from texbench.scaffold.label_parts import clear_labels, label_candidates
from texbench.scaffold.layouts import SHEET_NAMES, fill_dicom_patients
from texbench.scaffold.sheet_forms import EITHER_SIDE, SIDE, LabelSheet, read_labels
from texbench.scaffold.sheet_roles import label_columns, labels_in, patient_columns, titles_by_role
from texbench.scaffold.words import is_id_title, split_in
from texbench.text import folded

#: More are annotations of single images, and not label sheets.
MOST_SHEETS = 30


@dataclass
class Leads:
    """What the sheets leave open."""

    labels: list[Hints] = field(default_factory=list)
    patients: list[Hints] = field(default_factory=list)
    #: For each image's path: the slide, eye or other thing that its row is about, and that thing's source.
    units: dict[str, str] = field(default_factory=dict)
    unit_source: str = ""
    sides: dict[str, str] = field(default_factory=dict)


def apply_sheets(inventory: Inventory) -> Leads:
    """Sheets may each list some of the images, or each give some of the roles. They may not disagree."""
    hints, leads = inventory.hints, Leads()
    sheets = [read_labels(file, hints) for file in hints.sheets] or _sheets_in_folder(inventory)
    _require_named_columns(inventory, sheets)
    waiting = [sheet for sheet in sheets if not _apply(inventory, sheet, sheets, leads)]
    # A sheet of patients may need the ids that another sheet, or the DICOM headers, give.
    if any(map(_is_meant, waiting)) or (waiting and hints.sheets):
        if inventory.lacks("patient"):
            fill_dicom_patients(inventory)
        waiting = [sheet for sheet in waiting if not _apply(inventory, sheet, sheets, leads)]
    for sheet in waiting:
        if hints.sheets or (len(waiting) == len(sheets) and _is_meant(sheet)):
            raise UserError(
                f"{sheet.file}: none of its columns ({listing(sheet.columns)}) matches the images' names or folders, "
                f"such as {inventory.paths[0]}. Say which should with --column path=NAME, or where the paths hold "
                "the patient with --pattern" + ("." if hints.sheets else "; or leave the sheet out with --exclude.")
            )
    if waiting:
        inventory.notes.append(f"{listing(sheet.file.name for sheet in waiting)}: not used, as no column names images.")
    if "label" in inventory.sources and inventory.sources["label"] != patterns.SOURCE:
        files = listing(sheet.file.name for sheet in sheets if sheet not in waiting)
        inventory.leave_out(lambda row: "label" not in row, f"have no row in {files}")
        inventory.leave_out(lambda row: not row["label"], f"have no label, or several, in {files}")
    return leads


def _sheets_in_folder(inventory: Inventory) -> list[LabelSheet]:
    files = [inventory.folder / path for path in inventory.contents.sheets]
    if len(files) > MOST_SHEETS:
        files = [file for file in files if file.suffix.lower() != ".txt"][:MOST_SHEETS]
    sheets = []
    for file in [file for file in files if folded(file.stem) == "manifest"] or files:
        try:
            sheets.append(read_labels(file, inventory.hints))
        except UserError as error:
            if file.suffix.lower() != ".txt":
                inventory.notes.append(f"A sheet is not used. {error.problems[0]}")
    # Competitions ship a sample of answers, with one label for all.
    labelled = [(sheet, sheet.columns[title]) for sheet in sheets for title in _usual_titles(sheet, "label")[:1]]
    if any(len(set(labels)) > 1 for _, labels in labelled):
        for sheet in (sheet for sheet, labels in labelled if len(set(labels)) == 1):
            inventory.notes.append(f"{sheet.file.name} is not used, as all its rows have one label.")
            sheets.remove(sheet)
    return sheets


def _usual_titles(sheet: LabelSheet, role: str) -> list[str]:
    return [title for title in sheet.columns if folded(title) in USUAL_TITLES[role]]


def _is_meant(sheet: LabelSheet) -> bool:
    """Whether a sheet that was merely found looks like a label sheet."""
    return bool(_usual_titles(sheet, "patient") or (_usual_titles(sheet, "path") and _usual_titles(sheet, "label")))


def _require_named_columns(inventory: Inventory, sheets: list[LabelSheet]) -> None:
    named = [title for role in ROLES for title in inventory.hints.titles(role)]
    if named and not sheets:
        raise UserError(f"--column: no sheet under {inventory.folder} has such columns. Name one with --sheet FILE.")
    titles = dict.fromkeys(title for sheet in sheets for title in sheet.columns)
    advice = "" if all(sheet.has_header for sheet in sheets) else " Without a header, columns go by their numbers."
    refuse(
        f"{listing(sheet.file for sheet in sheets)}: there is no column {name!r}. {suggest(name, titles)}{advice}"
        for name in named
        if not any(sheet.title(name) for sheet in sheets)
    )


def _apply(inventory: Inventory, sheet: LabelSheet, sheets: list[LabelSheet], leads: Leads) -> bool:
    """Whether the sheet is about these images."""
    hints = inventory.hints
    roles = titles_by_role(sheet, hints)
    free = [title for title in sheet.columns if not any(title in titles for titles in roles.values())]
    path = roles["path"][0] if "path" in roles else None
    ids = [title for role in ("frame", "case", "patient") for title in roles.get(role, [])]
    # A column of paths that the user named is the only one to try.
    fallbacks = ([], []) if path and hints.titles("path") else (ids, free)
    try:
        join = find_join(inventory, sheet, path, *fallbacks)
    except UserError:
        if hints.sheets or hints.columns or _is_meant(sheet) or "label" in roles:
            raise
        return False
    if not join:
        return False
    free = [title for title in free if title != join.title]
    narrow(join, inventory, sheet)
    if "label" not in roles and not hints.titles("label"):
        candidates = label_columns(sheet, free)
        if len(candidates) == 1 and _is_plainly_the_label(inventory, sheet, candidates[0]):
            roles["label"] = candidates[0]
        else:
            leads.labels += [hints.with_columns("label", *titles) for titles in candidates]
    if "patient" not in roles:
        repeating = patient_columns(sheet, [*roles.get("case", []), *free], join.rows)
        leads.patients += [hints.with_columns("patient", title) for title in repeating]
    sheet.refuse_faults([join.title], range(len(sheet.row_numbers)))
    sheet.refuse_faults([title for titles in roles.values() for title in titles], sorted(join.rows))
    try:
        _fill_roles(inventory, sheet, join, roles, len(sheets) > 1)
    except _Disagreement as error:
        if join.keys and SIDE not in sheet.columns and {"left", "right"} <= set(map(side_of, inventory.paths)):
            raise UserError(f"{error} If each sheet is about one side, put `left` or `right` in its name.") from None
        choices = [replace(hints, sheets=(sheet.file,)) for sheet in sheets]
        raise Undecided(f"{error} Choose the sheets with --sheet FILE.", choices) from None
    _carry_columns(inventory, sheet, join, [title for title in sheet.columns if title in free or title == join.title])
    _record_units(inventory, sheet, join, leads)
    inventory.notes += _join_notes(inventory, sheet, join)
    return True


def _is_plainly_the_label(inventory: Inventory, sheet: LabelSheet, titles: list[str]) -> bool:
    """The only candidate, where no title could have said so, and nothing else gives labels."""
    is_untitled = len(titles) > 1 or not sheet.has_header or titles == [EITHER_SIDE]
    has_pattern = inventory.sources.get("label") == patterns.SOURCE
    return is_untitled and not has_pattern and not clear_labels(label_candidates(inventory.paths))


def _join_notes(inventory: Inventory, sheet: LabelSheet, join: Join) -> Iterator[str]:
    used = {sheet.row_numbers[row] for row in join.rows}
    key_of_row = dict(zip(sheet.row_numbers, sheet.columns[join.title], strict=True))
    if missing := [cell or "(empty)" for number, cell in key_of_row.items() if number not in used]:
        yield f"{len(missing)} rows of {sheet.file.name} have no image here: {listing(missing, 3)}."
    if join.keys:
        example = next(iter(join.rows_of))
        yield (
            f"{sheet.file.name} is joined by its column {join.title!r}: {len(join.rows)} rows go to "
            f"{len(join.rows_of)} images, such as {join.keys[example]} to {inventory.paths[example]}."
        )


class _Disagreement(Exception):
    """Two sheets give one image different values."""


def _role_columns(
    inventory: Inventory, sheet: LabelSheet, roles: dict[str, list[str]], is_one_of_several: bool
) -> dict[str, tuple[list[str], str]]:
    """The cells of each role that the sheet fills, and their source. A --pattern outranks a sheet."""
    from_pattern = {role for role, source in inventory.sources.items() if source == patterns.SOURCE}
    columns = {}
    for role, titles in roles.items():
        if role != "path" and role not in from_pattern:
            cells = labels_in(sheet, titles) if role == "label" else sheet.columns[titles[0]]
            noun = "columns" if len(titles) > 1 else "column"
            columns[role] = cells, f"{noun} {listing(map(repr, titles))} of {sheet.file.name}"
    has_split = "split" in roles or "split" in from_pattern or inventory.hints.ignores("split")
    if is_one_of_several and "label" in columns and not has_split and (split := split_in(sheet.file.stem)):
        columns["split"] = [split] * len(sheet.row_numbers), SHEET_NAMES
    return columns


def _fill_roles(
    inventory: Inventory, sheet: LabelSheet, join: Join, roles: dict[str, list[str]], is_one_of_several: bool
) -> None:
    for role, (cells, source) in _role_columns(inventory, sheet, roles, is_one_of_several).items():
        key = label_key if role == "label" else id_key
        for image, rows in join.rows_of.items():
            row, values = inventory.rows[image], list(dict.fromkeys(cells[index] for index in rows if cells[index]))
            if role == "mask":
                values = [MASK_SEPARATOR.join(path for cell in values for path in _mask_paths(cell, sheet, inventory))]
            if len(values) > 1 and len(set(map(key, values))) > 1:
                numbers = listing(dict.fromkeys(sheet.row_numbers[index] for index in rows))
                raise UserError(
                    f"{sheet.file}: row {numbers} gives {row['path']} more than one {role} ({listing(values)}). Keep "
                    "one, or name a column that tells the images apart with --column path=NAME."
                )
            value, earlier = values[0] if values else "", row.get(role, "")
            if value and earlier and key(value) != key(earlier):
                raise _Disagreement(
                    f"{row['path']}: its {role} is {value!r} by {source}, but {earlier!r} by {inventory.sources[role]}."
                )
            row[role] = value or earlier
        earlier_source = inventory.sources.get(role, source)
        inventory.sources[role] = source if earlier_source == source else f"{earlier_source} and {source}"
    for role in set(inventory.sources) - {"label"}:
        for row in inventory.rows:
            row.setdefault(role, "")


def _carry_columns(inventory: Inventory, sheet: LabelSheet, join: Join, titles: list[str]) -> None:
    """The other columns come along, for `where`."""
    for title in titles:
        if folded(title) not in ROLES and (title != join.title or join.keys):
            cells, name = sheet.columns[title], f"column {title}" if title.isdigit() else title
            for image, rows in join.rows_of.items():
                if all(cells[row] == cells[rows[0]] for row in rows[1:]):
                    inventory.rows[image].setdefault(name, cells[rows[0]])


def _record_units(inventory: Inventory, sheet: LabelSheet, join: Join, leads: Leads) -> None:
    """Images that share a row are of one patient, whatever else is known."""
    is_wide = len(set(sheet.row_numbers)) < len(sheet.row_numbers)
    id_title = next((title for title in sheet.columns if is_id_title(title) and title != join.title), None)
    for image, (row, *further) in join.rows_of.items():
        path = inventory.rows[image]["path"]
        if join.keys:
            leads.units[path], leads.unit_source = sheet.columns[join.title][row], f"column {join.title!r}"
        elif is_wide and id_title:
            leads.units[path], leads.unit_source = sheet.columns[id_title][row], f"column {id_title!r}"
        elif is_wide:
            leads.units[path], leads.unit_source = f"{sheet.file.stem} row {sheet.row_numbers[row]}", "the sheet's rows"
        if SIDE in sheet.columns and not further:
            leads.sides[path] = sheet.columns[SIDE][row]


def fill_cases(inventory: Inventory, leads: Leads) -> None:
    """Where a patient's eyes or slides have labels of their own, each is a case."""
    labels = defaultdict(set)
    for row in inventory.rows:
        labels[row["patient"]].add(label_key(row["label"]))
    if not inventory.lacks("case") or all(len(of_patient) == 1 for of_patient in labels.values()):
        return
    if all(leads.sides.get(path) for path in inventory.paths):
        inventory.fill("case", [f"{row['patient']} {leads.sides[row['path']]}" for row in inventory.rows], "the side")
    elif all(map(leads.units.get, inventory.paths)) and len(set(leads.units.values())) > len(labels):
        inventory.fill("case", [leads.units[path] for path in inventory.paths], leads.unit_source)


def _mask_paths(cell: str, sheet: LabelSheet, inventory: Inventory) -> list[str]:
    """From the folder. A sheet's paths may start at the sheet, or at the folder."""
    folder, paths = inventory.folder.absolute(), []
    for name in cell.split(MASK_SEPARATOR):
        files = [image_file(start, name.strip()).image for start in (sheet.file.parent.absolute(), folder)]
        file: Path = next(filter(os.path.exists, files), files[0])
        paths.append((file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix())
    return paths
