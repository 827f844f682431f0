"""The manifest and the commented config that `init` writes."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from texbench.data.manifest import MASK_SEPARATOR
from texbench.data.spellings import id_key, label_key
from texbench.errors import UserError, listing, refuse, suggest
from texbench.files import csv_bytes, write_file
from texbench.scaffold.hints import Hints
from texbench.scaffold.image_settings import settings_for
from texbench.scaffold.inference import read_folder
from texbench.scaffold.inventory import ROLES, Inventory
from texbench.scaffold.words import HEALTHY
from texbench.shipped import CONFIGS, EXPECTED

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
class Scaffold:
    config: Path
    written: list[Path]
    #: What was inferred, and what the user must do before a run.
    inferred: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def write_example(name: str, out: Path) -> Scaffold:
    names = sorted(file.stem for file in CONFIGS.glob("*.yaml"))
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
    inventory = read_folder(folder, hints, out)
    inferred = [f"{len(inventory.rows)} images under {folder}", *inventory.described()]
    classes, positive = inventory.classes, _positive(inventory.classes, hints)
    dataset, top_level, missing = [f"manifest: {_quoted(manifest.name)}"], list[str](), []
    if positive:
        dataset.append(f"positive: {_quoted(positive)}  # the class that sensitivity refers to")
        inferred.append(f"positive class: {positive}")
    elif len(classes) == 2:
        dataset.append(
            f"# positive: {_quoted(classes[0])}  # or {_quoted(classes[1])}: the class that sensitivity refers to"
        )
        missing.append(
            f"Say which of {listing(classes)} is the positive class: set `positive` in {config}, "
            "or run with --positive LABEL."
        )
    if "patient" in inventory.sources:
        missing += _settle_patients(inventory, manifest)
    elif hints.independent:
        dataset.append("independent: true  # only if every image is of another patient")
    else:
        dataset.append("# independent: true  # only if every image is of another patient")
        missing.append(
            f"No patient ids were found, and a score without them may not hold on new patients. Fill in the "
            f"`patient` column of {manifest}; or delete both files and run init with --pattern or --column "
            f"patient=NAME. If every image is of another patient, set `independent: true` in {config}."
        )
    if shared := _patients_in_both_splits(inventory):
        dataset.append("columns: {split: none}  # train and test share patients")
        inventory.notes.append(
            f"{len(shared)} patients are in both train and test ({listing(shared, 3)}), so that split would flatter "
            "the score. The config ignores it, and all images are validated patient by patient."
        )
    for setting in settings_for(inventory):
        line = f"{setting.key}: {setting.value}"
        (top_level if setting.key == "channels" else dataset).append(f"{line}  # {setting.reason}")
        inventory.notes.append(f"The config has `{line}`: {setting.reason}.")
    lines = [f"# Run with: texbench run {config.name}", "dataset:", *(f"  {line}" for line in dataset)]
    keys = tuple(f"  # {line.partition(':')[0]}:" for line in dataset)
    lines += [line for line in _DEFAULTS.strip("\n").split("\n") if not line.startswith(keys)]
    text = "".join(f"{line}\n" for line in lines + top_level)
    table = csv_bytes(_manifest_rows(inventory, _relative(folder, out)))
    written = _write_new({manifest: table, config: text.encode(errors="backslashreplace")})
    return Scaffold(config, written, inferred + inventory.notes, missing)


def _manifest_rows(inventory: Inventory, start: str) -> Iterator[list[str]]:
    prefix = "" if start == "." else f"{start.rstrip('/')}/"
    roles = [role for role in ROLES if role in ROLES[:3] or role in inventory.sources]
    columns = list(dict.fromkeys([*roles, *(title for row in inventory.rows for title in row)]))
    yield columns
    for row in inventory.rows:
        cells = row | {"path": prefix + row["path"]}
        if row.get("mask"):
            masks = row["mask"].split(MASK_SEPARATOR)
            cells["mask"] = MASK_SEPARATOR.join(mask if Path(mask).is_absolute() else prefix + mask for mask in masks)
        yield [cells.get(name, "") for name in columns]


def _settle_patients(inventory: Inventory, manifest: Path) -> list[str]:
    """What is left to do. Ids that are there are used, whatever --independent says."""
    unknown = [row for row in inventory.rows if not row["patient"]]
    if inventory.hints.independent:
        inventory.notes.append(f"There are patient ids, from {inventory.sources['patient']}, and they are used.")
        for row in unknown:
            row["patient"] = row["path"]
    elif unknown:
        examples = listing((row["path"] for row in unknown), 3)
        return [f"{len(unknown)} images have no patient id ({examples}). Fill them in, in {manifest}."]
    return []


def _patients_in_both_splits(inventory: Inventory) -> list[str]:
    splits, names = defaultdict(set), {}
    for patient, split in dict.fromkeys(zip(inventory.column("patient"), inventory.column("split"), strict=True)):
        if patient and split:
            splits[id_key(patient)].add(split.lower().removesuffix("ing"))
            names[id_key(patient)] = patient
    return [names[key] for key, found in splits.items() if {"train", "test"} <= found]


def _positive(classes: list[str], hints: Hints) -> str | None:
    if hints.positive is not None:
        if label_key(hints.positive) not in map(label_key, classes):
            raise UserError(f"--positive {hints.positive}: no image has this label. {suggest(hints.positive, classes)}")
        return next(name for name in classes if label_key(name) == label_key(hints.positive))
    others = [name for name in classes if not HEALTHY.fullmatch(label_key(name))]
    return others[0] if len(classes) == 2 and len(others) == 1 else None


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
