"""From the rows of a manifest to rows with an image, a label and a patient."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from texbench.data.findings import ORIGIN_COLUMN, SIMULATED, Findings
from texbench.data.listing import Bounds, Listing
from texbench.data.rows import ManifestRow
from texbench.data.sheets import Sheet, read_sheet
from texbench.data.spellings import id_key, label_key, usual_spellings
from texbench.errors import UserError, listing, refuse, suggest
from texbench.images.decoded import Source
from texbench.images.files import ImageFile
from texbench.images.mask_files import MaskRules
from texbench.text import folded

#: Between the masks of one image, in one cell.
MASK_SEPARATOR = "|"
_IS_TEST = {"train": False, "training": False, "test": True, "testing": True}


def says_simulated(sheet: Sheet) -> bool:
    return sheet.has(ORIGIN_COLUMN) and SIMULATED in map(folded, sheet.column(ORIGIN_COLUMN))


def read_manifest(options: Listing) -> Sheet:
    assert options.manifest
    fix = "Add such a header, or name the columns in the config: `columns: {path: ..., label: ..., patient: ...}`."
    titles = [options.columns.path, options.columns.label, options.columns.patient or "patient"]
    return read_sheet(options.manifest, titles, "manifest", fix)


def manifest_rows(
    sheet: Sheet,
    options: Listing,
    findings: Findings,
    sources: Sequence[Source] = (),
    test_set: str = "",
    labelled: bool = True,
) -> list[ManifestRow]:
    """The rows that are sound and kept. Faulty ones become problems in `findings`.

    Rows that are only to be scored need not be `labelled`, nor have patients.
    """
    columns = {"label": [""] * len(sheet.rows)} | _columns(sheet, options, labelled)
    findings.simulated |= says_simulated(sheet)
    kept = _kept_rows(sheet, options, findings)
    classes = {label_key(label): name for name, labels in options.labels.items() for label in labels}
    labels = _respelt(columns["label"], label_key)
    patients = _respelt(columns.get("patient", ()), id_key)
    findings.warnings += _spelling_warnings(sheet, "labels", columns["label"], labels, folded)
    if "patient" in columns:
        typed = sheet.as_typed(options.columns.patient or "")
        findings.warnings += _spelling_warnings(sheet, "patients", typed, patients, str)
    optional = {"case"}
    if test_set:
        optional.add("split")
    elif not labelled:
        optional |= {"label", "patient"}
    # Absolute, because a cluster's workers start in other folders.
    root, rows = (options.root or sheet.file.parent).absolute(), []
    for index, cells in enumerate(sheet.rows):
        roles, place = {role: column[index] for role, column in columns.items()}, sheet.place(index)
        frame = label_key(roles.get("frame", ""))
        source = sources[index] if sources else image_file(root, roles["path"], roles.get("mask"), options.mask_files)
        row = ManifestRow(
            source=source,
            path=roles["path"],
            place=place,
            label=classes.get(label_key(roles["label"])) or labels[index],
            # Without patient ids, patches of one frame are still known to be of one patient.
            patient=patients[index] if patients else frame or roles["path"],
            case=roles.get("case", ""),
            frame=frame,
            test=bool(test_set) or _IS_TEST.get(label_key(roles.get("split", "")), False),
            manifest=test_set,
            has_patient_id=bool(patients),
            cells=dict(zip(sheet.header, map(str.strip, cells), strict=True)) if kept[index] else {},
        )
        if not kept[index]:
            findings.left_out["where"].append(row)
        elif problems := list(_row_problems(roles, classes, optional)):
            findings.problems += [f"{place}: {problem}" for problem in problems]
        else:
            rows.append(row)
    if not any(kept):
        fix = "Loosen `where`." if sheet.rows else "It lists no image. Add a row for each."
        findings.problems.append(f"{sheet.file}: no row is left to use. {fix}")
    return rows


def _respelt(cells: Sequence[str], key: Callable[[str], str]) -> list[str]:
    usual = usual_spellings(cells, key)
    spelling = {cell: usual[key(cell)] for cell in set(cells)}
    return [spelling[cell] for cell in cells]


def _spelling_warnings(
    sheet: Sheet, what: str, typed: Sequence[str], names: Sequence[str], key: Callable[[str], str]
) -> Iterator[str]:
    spellings = defaultdict(set)
    for cell, name in zip(typed, names, strict=True):
        spellings[name].add(cell)
    several = [cells for name, cells in spellings.items() if name and len(set(map(key, cells))) > 1]
    if several:
        groups = sorted(" = ".join(map(repr, sorted(cells))) for cells in several)
        yield (
            f"{sheet.file}: {what} {listing(groups)} differ only in spelling, so they count as the same. "
            "Rename them if they are not."
        )


def _columns(sheet: Sheet, options: Listing, labelled: bool) -> dict[str, list[str]]:
    """The cells of each role in use. An optional column that is wholly empty is not in use."""
    columns, problems = {}, []
    for role, name in options.columns:
        required = role in ("path", "label") or (role == "mask" and not labelled)
        if name and (required or role in options.columns.model_fields_set or sheet.has(name)):
            try:
                cells = sheet.column(name, lenient=not labelled and role == "label")
            except UserError as error:
                problems.append(f"{error} Name the {role} column in the config with `columns: {{{role}: NAME}}`.")
                continue
            if required or any(cells):
                columns[role] = cells
    if labelled and "patient" not in columns and not options.independent and not problems and sheet.rows:
        problems.append(
            f"{sheet.file}: there are no patient ids, and without them a score may not hold on new patients. "
            f"Add a `patient` column, or name it with `columns: {{patient: NAME}}` (it has {listing(sheet.header)}). "
            "If every image is truly from a different patient, set `independent: true` under `dataset`."
        )
    if "patient" in columns and options.independent:
        problems.append(
            f"{sheet.file}: it has patient ids, but `independent: true` says that there are none. Remove `independent`."
        )
    refuse(problems)
    return columns


def _kept_rows(sheet: Sheet, options: Listing, findings: Findings) -> list[bool]:
    kept = [True] * len(sheet.rows)
    for name, condition in options.where.items():
        cells = sheet.column(name)
        if isinstance(condition, Bounds):
            values = sheet.as_numbers(name)
            findings.problems += [
                f"{sheet.place(index)}: `where` compares {name!r} with a number, but it holds {cells[index]!r}. "
                "Write a plain number such as 1234.5, or empty the cell to leave the row out."
                for index, value in enumerate(values)
                if value is None and cells[index]
            ]
            passes = [value is not None and condition.hold(value) for value in values]
        else:
            present, wanted = usual_spellings(cells), set(map(label_key, condition))
            findings.problems += [
                f"{sheet.file}: `where` asks for {name} {value!r}, which no row has. {suggest(value, present.values())}"
                for value in condition
                if label_key(value) not in present
            ]
            passes = [label_key(cell) in wanted for cell in cells]
        kept = [before and now for before, now in zip(kept, passes, strict=True)]
    return kept


def _row_problems(row: dict[str, str], classes: dict[str, str], optional: set[str]) -> Iterable[str]:
    for role, cell in row.items():
        if not label_key(cell) and role not in optional:
            ignore = "" if role in ("path", "label", "patient") else f", or set `columns: {{{role}: none}}`"
            yield f"the {role} is empty. Fill it in, or remove the row{ignore}."
    if classes and row["label"] and label_key(row["label"]) not in classes:
        yield f"the label {row['label']!r} is not in `labels`. Add it to a class, or leave it out with `where`."
    if row.get("split") and "split" not in optional and label_key(row["split"]) not in _IS_TEST:
        yield f"the split {row['split']!r} is neither train nor test. Change it, or leave it out with `where`."


def image_file(root: Path, path: str, masks: str | None = None, rules: MaskRules | None = None) -> ImageFile:
    names = masks.split(MASK_SEPARATOR) if masks else []
    return ImageFile(_located(root, path), tuple(_located(root, name.strip()) for name in names), rules)


def _located(root: Path, path: str) -> Path:
    path = path.replace("\\", "/")
    if path.isascii():
        return root / path
    # macOS stores an accent apart from its letter; most editors join them.
    spellings = [root / path, *(root / unicodedata.normalize(form, path) for form in ("NFC", "NFD"))]
    return next(filter(os.path.exists, spellings), spellings[0])
