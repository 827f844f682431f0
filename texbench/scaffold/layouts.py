"""What the names of folders and files say about the images."""

import re
from collections import Counter
from pathlib import PurePosixPath

from texbench.errors import UserError, listing, refuse, suggest
from texbench.scaffold.inventory import Inventory
from texbench.text import folded

PATTERN_ROLES = ("label", "patient", "frame", "split")
VALIDATION_SPLITS = ("val", "valid", "validation")
_SPLITS = {"train", "training", "test", "testing", *VALIDATION_SPLITS}
_MOST_CLASS_FOLDERS = 12
#: Fewer folders that each hold several classes are more likely sides, views or grades than patients.
_FEWEST_MIXED_PATIENTS = 6
_HOW = r"Say where they are with --sheet FILE, or with --pattern such as '(?P<label>[^/]+)/(?P<patient>[^_]+)_'."

Level = list[str]


def apply_pattern(inventory: Inventory, pattern: str) -> None:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise UserError(f"--pattern {pattern}: {error}. Write a regular expression, in single quotes.") from None
    if not expression.groupindex:
        raise UserError(f"--pattern {pattern}: it has no named group. Add one such as (?P<patient>[^_]+).")
    refuse(
        f"--pattern: the group {name!r} has no meaning. {suggest(name, PATTERN_ROLES)}"
        for name in expression.groupindex
        if name not in PATTERN_ROLES
    )
    paths = [row["path"] for row in inventory.rows]
    # On the name alone where that will do, so that `[^_]+` cannot run on into the folders.
    names = [path.rpartition("/")[2] for path in paths]
    matches = [expression.search(each) for each in (names if any(map(expression.search, names)) else paths)]
    refuse(
        f"{inventory.folder / path}: --pattern does not find {listing(expression.groupindex)} in it. "
        "Widen the pattern, or move the file."
        for path, match in zip(paths, matches, strict=True)
        if not (match and all(match.groupdict().values()))
    )
    for role in expression.groupindex:
        inventory.fill(role, [match[role] for match in matches if match], "--pattern")


def _all_levels(inventory: Inventory) -> list[Level]:
    """Each image's folder at each depth at which images differ."""
    folders = [PurePosixPath(row["path"]).parent.parts for row in inventory.rows]
    if len({len(each) for each in folders}) > 1:
        return []
    return [[*level] for level in zip(*folders, strict=True) if len(set(level)) > 1]


def folder_levels(inventory: Inventory) -> list[Level]:
    """The levels of folders that no known role explains."""
    known = [[row[role] for row in inventory.rows] for role in inventory.sources]
    return [level for level in _all_levels(inventory) if level not in known]


def apply_folders(inventory: Inventory) -> None:
    """Fill in the roles that are still unknown. Folders are taken for patients only beside class folders."""
    _fill_splits(inventory)
    levels = [level for level in folder_levels(inventory) if not set(map(folded, level)) <= _SPLITS]
    levels.sort(key=lambda level: len(set(level)))
    if "label" not in inventory.sources:
        _fill_labels(inventory, levels)
    labels = [folded(row["label"]) for row in inventory.rows]
    others = [level for level in levels if not _group_alike(level, labels)]
    if not any(_group_alike(level, labels) for level in _all_levels(inventory)):
        if others and len(set(others[0])) <= _MOST_CLASS_FOLDERS:
            inventory.notes.append(
                f"The folders {listing(sorted(set(others[0])))} do not follow the labels, and are not used. If they "
                "are the classes, delete both files and run init with --pattern '(?P<label>[^/]+)/'."
            )
    elif len(others) == 1 and "patient" not in inventory.sources and _could_be_patients(others[0], labels):
        inventory.fill("patient", others[0], "folder names")
        if mixed := _with_several(others[0], labels):
            inventory.notes.append(
                f"The patient folders {listing(mixed)} occur with more than one class, and each name is taken to "
                "be one person. If the folders are not patients, or are different people, correct the manifest."
            )


def _fill_splits(inventory: Inventory) -> None:
    folders = (PurePosixPath(row["path"]).parent.parts for row in inventory.rows)
    splits = [next((part for part in reversed(each) if folded(part) in _SPLITS), "") for each in folders]
    if "split" in inventory.sources or len(set(splits)) < 2:
        return
    inventory.fill("split", splits, "folder names")
    if "" in splits:
        inventory.notes.append("Some images are in no train or test folder. Fill in their `split` in the manifest.")


def _fill_labels(inventory: Inventory, levels: list[Level]) -> None:
    """From the level with the fewest names."""
    if not 1 <= len(levels) <= 2 or len(set(levels[0])) > _MOST_CLASS_FOLDERS:
        raise UserError(f"{inventory.folder}: {_obstacle(inventory, levels)}, so the labels are unknown. {_HOW}")
    if len(levels) == 2 and not _could_be_patients(levels[1], levels[0]):
        first, second = (listing(sorted(set(level))) for level in levels)
        raise UserError(f"{inventory.folder}: the labels could be the folders {first}, or else {second}. {_HOW}")
    inventory.fill("label", levels[0], "folder names")


def _could_be_patients(level: Level, labels: Level) -> bool:
    return len(set(level)) >= _FEWEST_MIXED_PATIENTS or not _with_several(level, labels)


def _with_several(names: Level, labels: Level) -> list[str]:
    """The names that occur with more than one label."""
    counts = Counter(name for name, _ in dict.fromkeys(zip(names, labels, strict=True)))
    return [name for name, count in counts.items() if count > 1]


def _group_alike(one: Level, other: Level) -> bool:
    return not _with_several(one, other) and not _with_several(other, one)


def _obstacle(inventory: Inventory, levels: list[Level]) -> str:
    by_depth = {row["path"].count("/"): row["path"] for row in inventory.rows}
    if len(by_depth) > 1:
        return f"its images lie at different depths, such as {by_depth[min(by_depth)]} and {by_depth[max(by_depth)]}"
    if len(levels) > 2:
        return f"it has {len(levels)} levels of folders, as in {inventory.rows[0]['path']}"
    return f"its {len(set(levels[0]))} folders are too many for classes" if levels else "it has no class folders"
