"""Files that go with the images: their masks, and other drawings of them."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from texbench.data.manifest import MASK_SEPARATOR
from texbench.data.mask_names import IMAGE_WORD, masks_by_image
from texbench.errors import listing
from texbench.scaffold.hints import Undecided
from texbench.scaffold.inventory import Inventory
from texbench.scaffold.parts import name_of
from texbench.scaffold.words import is_diagnosis, split_in, words_in

_IMAGES = rf"{IMAGE_WORD}|originals?|photos"
_IMAGE_FOLDER = re.compile(rf"(?:^|/)({_IMAGES})/", re.IGNORECASE)
_MASKS_OPENED = 4


def folders_beside_images(inventory: Inventory) -> dict[str, tuple[str, list[str]]]:
    """Each folder that lies beside one called `images`, with that one and its own files."""
    matches = filter(None, map(_IMAGE_FOLDER.search, inventory.paths))
    image_folders = {match.string[: match.start(1)]: match.string[: match.end()] for match in matches}
    if not image_folders:
        return {}
    beside: dict[str, tuple[str, list[str]]] = {}
    for path in inventory.paths:
        steps = path.split("/")[:-1]
        for depth, name in enumerate(steps):
            parent = "".join(f"{step}/" for step in steps[:depth])
            if parent in image_folders and not _holds_more_images(name):
                beside.setdefault(parent + name, (image_folders[parent], []))[1].append(path)
    return beside


def set_drawings_aside(inventory: Inventory) -> None:
    """A folder that repeats the names in `images` holds drawings of those images, and is no class."""
    beside = folders_beside_images(inventory)
    if not beside:
        return
    matches = filter(None, map(_IMAGE_FOLDER.search, inventory.paths))
    names = {(match.string[: match.end()], _first_field(match.string)) for match in matches}
    drawings = set()
    for original, paths in beside.values():
        if sum((original, _first_field(path)) in names for path in paths) >= 0.8 * len(paths):
            drawings.update(paths)
    inventory.leave_out(lambda row: row["path"] in drawings, "repeat the names in the folder of images beside them,")


def pair_masks(inventory: Inventory) -> None:
    """Among all the folder's images, so that the mask of one that was left out goes to no other."""
    masks = inventory.contents.masks
    if not masks or "mask" in inventory.sources:
        return
    if inventory.hints.ignores("mask"):
        inventory.notes.append(f"{len(masks)} masks are not used: {listing(masks, 3)}.")
        return
    masks_of = masks_by_image(inventory.contents.images, masks)
    paired = {mask for group in masks_of.values() for mask in group}
    if spare := [mask for mask in masks if mask not in paired]:
        inventory.notes.append(
            f"{len(spare)} files look like masks, but pair with no image, and are left out: {listing(spare, 3)}. "
            "To use them, name them in the manifest's `mask` column."
        )
    groups = [masks_of.get(path, []) for path in inventory.paths]
    if any(groups):
        inventory.fill("mask", list(map(MASK_SEPARATOR.join, groups)), "files named like the images")
    if several := [group for group in groups if len(group) > 1]:
        inventory.notes.append(f"{len(several)} images have several masks, which are joined: {listing(several[0])}.")


def require_masks_for_all(inventory: Inventory) -> None:
    """Masked and whole images would differ for a reason other than their tissue."""
    if "mask" not in inventory.sources:
        return
    hints, empty_classes = inventory.hints, _classes_with_empty_masks(inventory)

    def is_bare(row: dict[str, str]) -> bool:
        return not row["mask"] or row["label"] in empty_classes

    if hints.only_masked:
        inventory.leave_out(is_bare, "have no mask, or an empty one,")
    elif bare := [row["path"] for row in inventory.rows if is_bare(row)]:
        choices = [replace(hints, only_masked=True), hints.with_columns("mask", "none")]
        if 5 * len(bare) >= len(inventory.rows):
            # Rather lose the masks than a fifth of the images.
            choices.reverse()
        raise Undecided(
            f"{inventory.folder}: {len(bare)} of {len(inventory.rows)} images have no mask, or an empty one "
            f"({listing(bare, 3)}). Use only the others (--only-masked), or no masks (--column mask=none).",
            choices,
        )


def _classes_with_empty_masks(inventory: Inventory) -> set[str]:
    """Sets of lesions often give each healthy image a black mask."""
    masks = defaultdict(list)
    for row in inventory.rows:
        if row["mask"]:
            masks[row["label"]].append(row["mask"])
    return {
        label
        for label, cells in masks.items()
        if all(_is_black(inventory.folder / cell) for cell in cells[:_MASKS_OPENED])
    }


def _is_black(file: Path) -> bool:
    from PIL import Image

    # `check` and `run` report unreadable masks.
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError), Image.open(file) as mask:
        return mask.getbbox() is None
    return False


def _holds_more_images(folder: str) -> bool:
    is_images = any(re.fullmatch(_IMAGES, word) for word in words_in(folder))
    return is_images or bool(split_in(folder)) or is_diagnosis(folder)


def _first_field(path: str) -> str:
    """A name up to the end of its first number."""
    return re.split(r"(?<=\d)(?!\d)|\.", name_of(path).lower(), maxsplit=1)[0]
