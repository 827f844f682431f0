"""Filling the roles that are still unknown from the names of folders and files, or asking where that is not clear."""

import re
from collections import Counter
from dataclasses import replace
from glob import escape
from pathlib import PurePosixPath

from texbench.data.folders import holds_dicom
from texbench.errors import listing
from texbench.experiment.checks import MOST_CLASSES
from texbench.images.dicom import patient_id_in
from texbench.scaffold import patterns
from texbench.scaffold.companions import folders_beside_images
from texbench.scaffold.hints import Hints, Undecided
from texbench.scaffold.inventory import Inventory
from texbench.scaffold.label_parts import MOST_USUAL_CLASSES, clear_labels, diagnoses_in, label_candidates, markers_in
from texbench.scaffold.parts import Part, count_of, folder_of, groups_of, lies_within, sampled
from texbench.scaffold.patient_parts import MOST_GROUPS, Evidence, clear_patients, patient_candidates
from texbench.scaffold.words import SPLITS, VALIDATION, split_in
from texbench.text import folded

SHEET_NAMES = "the names of the sheets"
_MOST_STRAYS = 5
_FILES_SNIFFED = 20


def fill_splits(inventory: Inventory) -> None:
    splits = set(inventory.column("split"))
    if inventory.sources.get("split") == SHEET_NAMES and ("" in splits or len(splits) < 2):
        inventory.forget("split")
    if inventory.lacks("split"):
        folders = [folder_of(path) for path in inventory.paths]
        split_of = _folder_splits(set(folders))
        if len(set(split_of.values())) > 1:
            inventory.fill("split", [split_of[folder] for folder in folders], "folder names")
    if "split" not in inventory.sources:
        return
    if "" in inventory.column("split"):
        inventory.notes.append("Some images are in neither train nor test. Fill in their `split` in the manifest.")
    if tuning := [row for row in inventory.rows if folded(row["split"]) in VALIDATION]:
        inventory.notes.append(f"{len(tuning)} validation images count as train: texbench tunes within the train rows.")
        for row in tuning:
            row["split"] = "train"


def _folder_splits(folders: set[str]) -> dict[str, str]:
    """A name such as `test_images` counts only if the rest have such names too: `smear_test` is no split."""
    steps = {folder: folder.split("/")[::-1] for folder in folders}
    exact = {folder: next((name for name in steps[folder] if folded(name) in SPLITS), "") for folder in folders}
    loose = {folder: exact[folder] or next(filter(None, map(split_in, steps[folder])), "") for folder in folders}
    return loose if all(loose.values()) else exact


def fill_labels(inventory: Inventory, columns: list[Hints]) -> None:
    """`columns` are the choices that sheets offer. If the user named the sheet, only diagnoses outrank them."""
    hints, strays = inventory.hints, _strays(inventory)
    inventory.leave_out(lambda row: row["path"] in strays, "lie above the folders of the others")
    candidates = label_candidates(inventory.paths)
    best, beside = clear_labels(candidates), folders_beside_images(inventory)
    if best and not beside and (diagnoses_in(best) or not (columns and hints.sheets)):
        inventory.fill("label", best.values, best.source)
        return
    choices = list(columns)
    hints = replace(hints, excluded=(*hints.excluded, *map(escape, strays)))
    if beside:
        choices.append(replace(hints, excluded=(*hints.excluded, *map(escape, beside))))
    by_part = [hints.with_pattern(part.pattern("label")) for part in candidates]
    by_marker = [
        replace(hints.with_pattern(pattern), positive=hints.positive or word)
        for word, pattern in markers_in(inventory.paths)
    ]
    choices += by_part + by_marker if candidates and diagnoses_in(candidates[0]) else by_marker + by_part
    examples = listing(dict.fromkeys([inventory.paths[0], inventory.paths[-1]]))
    raise Undecided(
        f"{inventory.folder}: no folder, part of a name or column is clearly the label (its images are named like "
        f"{examples}). Say where the labels are with --sheet FILE, --column label=NAME or --pattern."
        + "".join(f"\n{note}" for note in inventory.notes),
        choices,
    )


def _strays(inventory: Inventory) -> list[str]:
    """A few pictures, such as a logo or an overview, that lie above all class folders."""
    folders = Counter(folder_of(path) for path in inventory.paths)
    top = min(folders, key=len)
    is_above = all(PurePosixPath(folder).is_relative_to(top) for folder in folders)
    if is_above and len(folders) > 2 and folders[top] <= min(_MOST_STRAYS, len(inventory.rows) / 10):
        return [path for path in inventory.paths if folder_of(path) == top]
    return []


def question_labels(inventory: Inventory) -> None:
    classes, source, hints = inventory.classes, inventory.sources["label"], inventory.hints
    is_pattern = source == patterns.SOURCE
    are_ids = len(classes) > 2 * MOST_USUAL_CLASSES and all(re.search(r"\d{2}|\d$", name) for name in classes)
    if len(classes) > MOST_CLASSES or (is_pattern and are_ids):
        others = replace(hints, patterns=patterns.without_role(hints.patterns, "label"))
        raise Undecided(
            f"{inventory.folder}: {source} gives {len(classes)} classes for {len(inventory.rows)} images "
            f"({listing(classes, 3)}), which look more like ids. Say again where the labels are.",
            [others] if is_pattern else [],
        )
    if source.startswith("column"):
        labels = groups_of(inventory.column("label"))
        folders = clear_labels(label_candidates(inventory.paths))
        if folders and folders.place == "folder" and not lies_within(labels, folders.groups):
            _note_unused_folders(inventory, folders)


def _note_unused_folders(inventory: Inventory, folders: Part) -> None:
    if not any(inventory.column(role) == folders.values for role in inventory.sources):
        inventory.notes.append(
            f"The folders {listing(sorted(folders.distinct))} do not follow the labels, and are not used. If they "
            f"are the classes, delete both files and run init with --pattern '{folders.pattern('label')}'."
        )


def fill_patients(inventory: Inventory, columns: list[Hints]) -> None:
    """From patient folders, or else DICOM headers, or else file names. `columns` are the choices that sheets offer."""
    hints, candidates = inventory.hints, _patient_candidates(inventory)
    best = clear_patients(candidates)
    if not (best and best.place == "folder") and fill_dicom_patients(inventory):
        return
    if best and (candidates[best] == Evidence.NAMED or not columns):
        inventory.fill("patient", best.values, best.source)
        _note_mixed_patients(inventory)
        return
    choices = columns + [hints.with_pattern(part.pattern("patient")) for part in candidates]
    is_likely = columns or any(evidence > Evidence.SOME for evidence in candidates.values())
    if choices and (is_likely or not hints.independent):
        raise Undecided(
            f"{inventory.folder}: it is not clear what tells the patients apart, and a score without them may not "
            "hold on new patients. Say it with --pattern or --column patient=NAME; or, if nothing does, with "
            "--column patient=none.",
            [*choices[:3], replace(hints.with_columns("patient", "none"), independent=True)],
        )
    if part := next(iter(candidates), None):
        inventory.notes.append(
            f"Parts of the names repeat ({part.count} groups, such as {listing(part.distinct, 3)}). If they are "
            f"patients, delete both files and run init with --pattern '{part.pattern('patient')}'."
        )


def fill_dicom_patients(inventory: Inventory) -> bool:
    """Whether the headers tell patients apart. Anonymisers often give everyone one id."""
    paths = inventory.paths
    if not any(holds_dicom(inventory.folder / path) for path in sampled(paths, _FILES_SNIFFED)):
        return False
    ids = [patient_id_in(inventory.folder / path) for path in paths]
    if len(set(ids) - {""}) < 2:
        return False
    inventory.fill("patient", ids, "DICOM's PatientID")
    return True


def question_patients(inventory: Inventory) -> None:
    """A pattern that catches a tile's own number makes each tile a patient, and the score too good."""
    hints, ids = inventory.hints, groups_of(inventory.column("patient"))
    if inventory.sources["patient"] != patterns.SOURCE:
        return
    candidates = _patient_candidates(inventory)
    better = [
        part
        for part, evidence in candidates.items()
        if evidence >= Evidence.COUNTS and not lies_within(part.groups, ids) and part.count <= MOST_GROUPS * len(ids)
    ]
    is_candidate = any((part.groups == ids).all() for part in candidates)
    is_sparse = count_of(ids) > MOST_GROUPS * len(ids)
    counts = f"--pattern gives {count_of(ids)} patients for {len(ids)} images"
    if better and (is_sparse or not is_candidate) and not hints.independent:
        others = replace(hints, patterns=patterns.without_role(hints.patterns, "patient"))
        raise Undecided(
            f"{inventory.folder}: {counts}, and divides groups that look more like patients "
            f"({listing(better[0].distinct, 3)}). If the pattern is right all the same, add --independent.",
            [others.with_pattern(part.pattern("patient")) for part in better],
        )
    if is_sparse:
        inventory.notes.append(f"{counts}. Check that it finds the person, and not the image's own number.")


def _patient_candidates(inventory: Inventory) -> dict[Part, Evidence]:
    return patient_candidates(inventory.paths, inventory.column("label"), inventory.column("split"))


def _note_mixed_patients(inventory: Inventory) -> None:
    pairs = dict.fromkeys(zip(inventory.column("patient"), map(folded, inventory.column("label")), strict=True))
    if mixed := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        inventory.notes.append(
            f"The patients {listing(mixed, 3)} occur with more than one class, and each name is taken to be one "
            "person. If they are not patients, or are different people, correct the manifest."
        )
