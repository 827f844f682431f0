"""The manifest and the commented config that `init` writes."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from texbench.data.spellings import usual_spellings
from texbench.errors import UserError, listing, refuse, suggest
from texbench.files import csv_bytes, write_file
from texbench.images.field_of_view import field_and_surround
from texbench.images.files import ImageFile
from texbench.images.picture import Picture
from texbench.scaffold.inventory import ROLES, Inventory, take_inventory
from texbench.scaffold.label_sheets import apply_sheet, find_sheet, read_labels
from texbench.scaffold.layouts import VALIDATION_SPLITS, apply_folders, apply_pattern
from texbench.shipped import CONFIGS, EXPECTED
from texbench.text import folded

_IMAGES_SAMPLED = 8
_HEALTHY = re.compile(r"normal|controls?|healthy|benign|neg(ative)?|no|false|0|.+-|no[n_ -].+")
_DEFAULTS = """
  # where: {Quality: {min: 5}}        # keep only some rows of the manifest
  # labels: {sick: [3A, 3B], well: 0} # merge labels into classes
  # split: {test: 0.5}                # draw a test set of other patients
  # resize: 512                       # the shorter side, in pixels

# These are the defaults: nested, and patient-wise at both levels.
operators: [lbp]                      # also elbp, eltp, clbp, rank, brief, glcm, gld
classifier: knn                       # or svm, or [knn, svm]
# protocols: [lopo]                   # add {type: loocv, mode: [inner, outer]} to see the optimism of other protocols
"""


@dataclass(frozen=True)
class Hints:
    """What the user has said about the folder."""

    pattern: str | None = None
    sheet: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    positive: str | None = None
    independent: bool = False


@dataclass(frozen=True)
class Scaffold:
    config: Path
    written: list[Path]
    #: What was inferred, and what the user must do before a run.
    inferred: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def write_example(name: str, out: Path) -> Scaffold:
    names = sorted(each.stem for each in CONFIGS.glob("*.yaml"))
    if (name := name.removesuffix(".yaml")) not in names:
        raise UserError(f"--example {name}: there is no such example. {suggest(name, names)}")
    config, expected = out / f"{name}.yaml", out / f"{name}_expected.csv"
    text = (
        (CONFIGS / config.name).read_bytes().replace(f"../results/expected/{name}.csv".encode(), expected.name.encode())
    )
    return Scaffold(config, _write_new({config: text, expected: (EXPECTED / f"{name}.csv").read_bytes()}))


def write_study(folder: Path, out: Path, hints: Hints) -> Scaffold:
    name = re.sub(r"[^\w.-]+", "_", folder.resolve().name).strip("._-")[:80] or "study"
    config, manifest = out / f"{name}.yaml", out / f"{name}_manifest.csv"
    _refuse_existing([config, manifest])
    inventory = _inferred(folder, hints)
    classes = sorted(usual_spellings(row["label"] for row in inventory.rows if row["label"]).values())
    positive, has_ids, dark = _positive(classes, hints), "patient" in inventory.sources, _has_dark_surround(inventory)
    if has_ids and hints.independent:
        raise UserError(f"--independent: there are patient ids, from {inventory.sources['patient']}. Leave it out.")
    lines, missing = [f"manifest: {_quoted(manifest.name)}"], []
    if positive:
        lines.append(f"positive: {_quoted(positive)}  # the class that sensitivity refers to")
    elif len(classes) == 2:
        lines.append(
            f"# positive: {_quoted(classes[0])}  # or {_quoted(classes[1])}: the class that sensitivity refers to"
        )
        missing.append(f"Say which of {listing(classes)} is the positive class: set `positive` in {config}.")
    if not has_ids:
        lines.append(
            f"{'' if hints.independent else '# '}independent: true  # only if every image is of another patient"
        )
    if not (has_ids or hints.independent):
        missing.append(
            f"No patient ids were found, and a score without them may not hold on new patients. Fill in the "
            f"`patient` column of {manifest}; or delete both files and run init with --pattern or --column "
            f"patient=NAME. If every image is of another patient, set `independent: true` in {config}."
        )
    if dark:
        lines.append("mask: fov  # keeps the dark surround, which can give the class away, out of the features")
        inventory.notes.append("The images have a dark surround, so the config proposes `mask: fov`.")
    text = f"# Run with: texbench run {config.name}\ndataset:\n" + "\n".join(f"  {line}" for line in lines) + _DEFAULTS
    columns = list(
        dict.fromkeys([*ROLES[:3], *(role for role in ROLES if role in inventory.sources), *inventory.rows[0]])
    )
    start = PurePosixPath(_relative(folder, out))
    rows = (
        row | {role: str(start / row[role]) for role in ("path", "mask") if row.get(role)} for row in inventory.rows
    )
    table = csv_bytes([columns, *([row.get(name, "") for name in columns] for row in rows)])
    written = _write_new({manifest: table, config: text.encode(errors="backslashreplace")})
    return Scaffold(config, written, [*_described(inventory, positive), *inventory.notes], missing)


def _inferred(folder: Path, hints: Hints) -> Inventory:
    refuse(f"--column {role}: no such role. {suggest(role, ROLES)}" for role in hints.columns if role not in ROLES)
    inventory = take_inventory(folder)
    if hints.pattern:
        apply_pattern(inventory, hints.pattern)
    if sheet := read_labels(hints.sheet, hints.columns) if hints.sheet else find_sheet(inventory, hints.columns):
        apply_sheet(inventory, sheet, hints.columns)
    elif hints.columns:
        raise UserError(f"--column: no sheet under {folder} has such columns. Name the sheet with --sheet FILE.")
    try:
        apply_folders(inventory)
    except UserError:
        if sheet is None:
            raise
        raise UserError(
            f"{sheet.file}: none of its columns ({listing(filter(None, sheet.header))}) is known to hold labels. "
            "Say which does with --column label=NAME."
        ) from None
    if tuning := [row for row in inventory.rows if folded(row.get("split", "")) in VALIDATION_SPLITS]:
        inventory.notes.append(f"{len(tuning)} validation images count as train: texbench tunes within the train rows.")
        for row in tuning:
            row["split"] = "train"
    return inventory


def _positive(classes: list[str], hints: Hints) -> str | None:
    if hints.positive is not None:
        if folded(hints.positive) not in map(folded, classes):
            raise UserError(f"--positive {hints.positive}: no image has this label. {suggest(hints.positive, classes)}")
        return hints.positive
    others = [name for name in classes if not _HEALTHY.fullmatch(folded(name))]
    return others[0] if len(classes) == 2 and len(others) == 1 else None


def _has_dark_surround(inventory: Inventory) -> bool:
    if "mask" in inventory.sources:
        return False
    found = []
    for row in inventory.rows[:: -(-len(inventory.rows) // _IMAGES_SAMPLED)]:
        # `check` and `run` report unreadable images, all together.
        with suppress(UserError):
            pixels = ImageFile(inventory.folder / row["path"]).fetch().decode().pixels
            found.append(field_and_surround(Picture.of(pixels).planes) is not None)
    return 2 * sum(found) > len(found)


def _described(inventory: Inventory, positive: str | None) -> Iterator[str]:
    yield f"{len(inventory.rows)} images under {inventory.folder}"
    for role in (role for role in ROLES if role in inventory.sources):
        counts = Counter(row[role] for row in inventory.rows)
        if role in ("label", "split"):
            values = listing(f"{name or '(empty)'} {count}" for name, count in sorted(counts.items()))
        else:
            values = f"{len(counts)}, such as {listing(list(counts)[:3])}"
        yield f"{role}, from {inventory.sources[role]}: {values}"
    if positive:
        yield f"positive class: {positive}"


def _quoted(text: str) -> str:
    # A JSON string is a YAML string.
    return json.dumps(text, ensure_ascii=False)


def _relative(folder: Path, start: Path) -> str:
    """Relative where the two are near each other, so that they can move together."""
    folder, start = folder.resolve(), start.resolve()
    near = folder.is_relative_to(start.parent) or start.is_relative_to(folder)
    return Path(os.path.relpath(folder, start) if near else folder).as_posix()


def _refuse_existing(files: list[Path]) -> None:
    refuse(
        f"{file}: it exists, and init never overwrites. Delete it, or choose another folder with --out."
        for file in files
        if os.path.lexists(file)
    )


def _write_new(files: Mapping[Path, bytes]) -> list[Path]:
    _refuse_existing(list(files))
    for file, content in files.items():
        write_file(file, content)
    return list(files)
