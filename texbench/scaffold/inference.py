"""From a folder to its manifest's rows; or, where a choice is the user's, to commands that have been tried."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from texbench.data.folders import FolderContents, contents_of
from texbench.data.sheets import SHEETS
from texbench.errors import UserError, refuse, suggest
from texbench.scaffold import layouts
from texbench.scaffold.companions import pair_masks, require_masks_for_all, set_drawings_aside
from texbench.scaffold.hints import Hints, Undecided
from texbench.scaffold.inventory import ROLES, Inventory, take_inventory
from texbench.scaffold.label_sheets import Leads, apply_sheets, fill_cases
from texbench.scaffold.parts import groups_of, lies_within
from texbench.scaffold.patterns import apply_pattern

_MOST_OFFERS = 4
_MOST_TRIALS = 12
_MOST_SHEETS_NEARBY = 5


def read_folder(folder: Path, hints: Hints, out: Path) -> Inventory:
    refuse(f"--column {role}: no such role. {suggest(role, ROLES)}" for role, _ in hints.columns if role not in ROLES)
    refuse(
        f"--column {role}=none: a study needs it. Name a column." for role in ("path", "label") if hints.ignores(role)
    )
    if not folder.is_dir():
        raise UserError(f"{folder}: there is no such folder. Name the one that holds the images.")
    contents = contents_of(folder)
    try:
        return _inferred(contents, hints)
    except Undecided as undecided:
        offers = [_offer(inventory, out) for inventory in islice(_tried(contents, undecided.choices), _MOST_OFFERS)]
        heading = ["Nothing was written. These were tried on your files; the likeliest is first:"] if offers else []
        raise UserError("\n".join([undecided.question, *heading, *offers])) from None


def _inferred(contents: FolderContents, hints: Hints) -> Inventory:
    inventory = take_inventory(contents, hints)
    set_drawings_aside(inventory)
    for pattern in hints.patterns:
        apply_pattern(inventory, pattern)
    leads = apply_sheets(inventory)
    if "label" not in inventory.sources:
        layouts.fill_labels(inventory, leads.labels or _sheets_nearby(inventory))
    layouts.question_labels(inventory)
    pair_masks(inventory)
    require_masks_for_all(inventory)
    layouts.fill_splits(inventory)
    if inventory.lacks("patient"):
        _fill_patients(inventory, leads)
    if "patient" in inventory.sources:
        layouts.question_patients(inventory)
        fill_cases(inventory, leads)
    return inventory


def _fill_patients(inventory: Inventory, leads: Leads) -> None:
    """Images that share a row of a sheet are one patient's, unless the paths join them further."""
    units = [leads.units.get(path, "") for path in inventory.paths]
    has_units = all(units) and len(set(units)) < len(units)
    try:
        layouts.fill_patients(inventory, leads.patients)
    except Undecided:
        if leads.patients or not has_units:
            raise
    if has_units:
        known = "patient" in inventory.sources and lies_within(groups_of(units), groups_of(inventory.column("patient")))
        if not known:
            inventory.fill("patient", units, leads.unit_source)


def _sheets_nearby(inventory: Inventory) -> list[Hints]:
    """People name the folder of images, and keep the sheet beside it."""
    if inventory.hints.sheets:
        return []
    parent = inventory.folder.parent if inventory.folder.name not in ("", "..") else inventory.folder / ".."
    files = [file for file in parent.glob("*.*") if file.suffix.lower() in SHEETS]
    files.sort(key=lambda file: (file.stem.lower() != "manifest", file.name))
    return [replace(inventory.hints, sheets=(file,)) for file in files[:_MOST_SHEETS_NEARBY]]


def _tried(contents: FolderContents, choices: list[Hints]) -> Iterator[Inventory]:
    """The distinct studies that the choices give. One that raises a further question is followed up."""
    waiting, seen = list(choices), set()
    for _ in range(_MOST_TRIALS):
        if not waiting:
            return
        try:
            inventory = _inferred(contents, waiting.pop(0))
        except Undecided as further:
            waiting = further.choices[:2] + waiting
        except UserError:
            continue
        else:
            study = hash(tuple(tuple(inventory.column(role)) for role in ROLES))
            if len(inventory.classes) > 1 and study not in seen:
                seen.add(study)
                yield inventory


def _offer(inventory: Inventory, out: Path) -> str:
    hints, facts = inventory.hints, [f"{len(inventory.rows)} images", *inventory.described()]
    if "patient" not in inventory.sources:
        hints = replace(hints, independent=True)
        facts.append("no patient ids: right only if every image is of another patient")
    return "\n".join(["", f"  {hints.command(inventory.folder, out)}", *(f"    # {fact}" for fact in facts)])
