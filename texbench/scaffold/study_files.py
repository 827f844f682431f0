"""The manifest and the commented config that `init` writes."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from texbench.config.dataset import Dataset
from texbench.csv_text import csv_bytes
from texbench.data.manifest import MASK_SEPARATOR
from texbench.data.spellings import id_key, label_key
from texbench.errors import UserError, listing, refuse, suggest
from texbench.files import write_file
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
operators: [fusion]                   # of texture and colour; or lbp, brief, glcm, network and others
classifier: ridge                     # or knn, or svm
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
    text = (CONFIGS / config.name).read_bytes()
    text = text.replace(f"../results/expected/{name}.csv".encode(), expected.name.encode())
    return Scaffold(config, _write_new({config: text, expected: (EXPECTED / f"{name}.csv").read_bytes()}))


def write_study(folder: Path, out: Path, hints: Hints) -> Scaffold:
    name = re.sub(r"[^\w.-]+", "_", folder.resolve().name).strip("._-")[:80] or "study"
    config, manifest = out / f"{name}.yaml", out / f"{name}_manifest.csv"
    _refuse_existing([config, manifest])
    inventory = read_folder(folder, hints, out)
    summary = [f"{len(inventory.rows)} images under {folder}", *inventory.described()]
    draft = _Draft(config, manifest, [f"manifest: {_quoted(manifest.name)}"])
    _settle_positive(inventory, draft)
    _settle_patients(inventory, draft)
    _settle_split(inventory, draft)
    for setting in settings_for(inventory):
        line = f"{setting.key}: {setting.value}"
        section = draft.dataset if setting.key in Dataset.model_fields else draft.top_level
        section.append(f"{line}  # {setting.reason}")
        draft.notes.append(f"The config has `{line}`: {setting.reason}.")
    table = csv_bytes(_manifest_rows(inventory, _relative(folder, out)))
    written = _write_new({manifest: table, config: draft.text().encode(errors="backslashreplace")})
    return Scaffold(config, written, summary + draft.notes + inventory.notes, draft.missing)


@dataclass
class _Draft:
    config: Path
    manifest: Path
    #: The config's lines, under `dataset` and outside it.
    dataset: list[str]
    top_level: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def text(self) -> str:
        head = [f"# Run with: texbench run {self.config.name}", "dataset:", *(f"  {line}" for line in self.dataset)]
        already_set = tuple(f"  # {line.partition(':')[0]}:" for line in self.dataset)
        defaults = [line for line in _DEFAULTS.strip("\n").split("\n") if not line.startswith(already_set)]
        return "".join(f"{line}\n" for line in head + defaults + self.top_level)


def _manifest_rows(inventory: Inventory, start: str) -> Iterator[list[str]]:
    prefix = "" if start == "." else f"{start.rstrip('/')}/"
    roles = [role for role in ROLES if role in ("path", "label", "patient") or role in inventory.sources]
    columns = list(dict.fromkeys([*roles, *(title for row in inventory.rows for title in row)]))
    yield columns
    for row in inventory.rows:
        cells = row | {"path": prefix + row["path"]}
        if row.get("mask"):
            masks = row["mask"].split(MASK_SEPARATOR)
            cells["mask"] = MASK_SEPARATOR.join(mask if Path(mask).is_absolute() else prefix + mask for mask in masks)
        yield [cells.get(name, "") for name in columns]


def _settle_positive(inventory: Inventory, draft: _Draft) -> None:
    classes, wanted = inventory.classes, inventory.hints.positive
    if wanted is None:
        positives = [name for name in classes if len(classes) == 2 and not HEALTHY.fullmatch(label_key(name))]
    elif not (positives := [name for name in classes if label_key(name) == label_key(wanted)]):
        raise UserError(f"--positive {wanted}: no image has this label. {suggest(wanted, classes)}")
    meaning = "the class that sensitivity refers to"
    if len(positives) == 1:
        draft.dataset.append(f"positive: {_quoted(positives[0])}  # {meaning}")
        draft.notes.append(f"positive class: {positives[0]}")
    elif len(classes) == 2:
        draft.dataset.append(f"# positive: {_quoted(classes[0])}  # or {_quoted(classes[1])}: {meaning}")
        draft.missing.append(
            f"Say which of {listing(classes)} is the positive class: set `positive` in {draft.config}, "
            "or run with --positive LABEL."
        )


def _settle_patients(inventory: Inventory, draft: _Draft) -> None:
    """Ids that are there are used, whatever --independent says."""
    independent, line = inventory.hints.independent, "independent: true  # only if every image is of another patient"
    unknown = [row for row in inventory.rows if not row.get("patient")]
    if "patient" not in inventory.sources:
        draft.dataset.append(line if independent else f"# {line}")
        if not independent:
            draft.missing.append(
                "No patient ids were found, and a score without them may not hold on new patients. Fill in the "
                f"`patient` column of {draft.manifest}; or delete both files and run init with --pattern or --column "
                f"patient=NAME. If every image is of another patient, set `independent: true` in {draft.config}."
            )
    elif independent:
        draft.notes.append(f"There are patient ids, from {inventory.sources['patient']}, and they are used.")
        for row in unknown:
            row["patient"] = row["path"]
    elif unknown:
        examples = listing((row["path"] for row in unknown), 3)
        draft.missing.append(f"{len(unknown)} images have no patient id ({examples}). Add them to {draft.manifest}.")


def _settle_split(inventory: Inventory, draft: _Draft) -> None:
    pairs = set(zip(inventory.column("patient"), inventory.column("split"), strict=True))
    train, test = (
        {id_key(patient): patient for patient, split in pairs if patient and split.lower().startswith(name)}
        for name in ("train", "test")
    )
    if shared := sorted(train[key] for key in train.keys() & test.keys()):
        draft.dataset.append("columns: {split: none}  # train and test share patients")
        draft.notes.append(
            f"{len(shared)} patients are in both train and test ({listing(shared, 3)}), so that split would flatter "
            "the score. The config ignores it, and all images are validated patient by patient."
        )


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
