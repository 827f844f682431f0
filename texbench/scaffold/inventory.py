"""A folder's images and masks, and what has been inferred about them."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from texbench.data.folders import MASK_ENDING, MASK_FOLDERS, images_under, is_mask
from texbench.errors import UserError

ROLES = ("path", "label", "patient", "frame", "split", "mask")


@dataclass
class Inventory:
    folder: Path
    #: A manifest row for each image, with paths relative to the folder.
    rows: list[dict[str, str]]
    #: Where each role's values came from, and anything else that the user should check.
    sources: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def fill(self, role: str, values: list[str], source: str) -> None:
        self.sources[role] = source
        for row, value in zip(self.rows, values, strict=True):
            row[role] = value


def take_inventory(folder: Path) -> Inventory:
    if not folder.is_dir():
        raise UserError(f"{folder}: there is no such folder. Name the one that holds the images.")
    paths = [PurePosixPath(file.relative_to(folder).as_posix()) for file in images_under(folder)]
    masks = set(filter(is_mask, paths))
    images = [path for path in paths if path not in masks]
    if not images:
        raise UserError(f"{folder}: it holds no PNG, JPEG, TIFF, BMP or DICOM image. Name the folder that does.")
    inventory = Inventory(folder, [{"path": str(path)} for path in images])
    mask_of = {_pairing_key(mask): str(mask) for mask in masks}
    paired = [mask_of.get(_pairing_key(image), "") for image in images]
    if all(paired) and len(mask_of) == len(masks):
        inventory.fill("mask", paired, "files named like the images, with `mask` in their folder or at their end")
    elif masks:
        inventory.notes.append(
            f"{len(masks)} files such as {min(masks)} look like masks, but do not pair up with the images. "
            "They are left out; to use them, add a `mask` column to the manifest."
        )
    return inventory


def _pairing_key(path: PurePosixPath) -> tuple[str, ...]:
    folders = (part for part in path.parent.parts if part.lower() not in (*MASK_FOLDERS, "image", "images"))
    return (*folders, MASK_ENDING.sub("", path.stem))
