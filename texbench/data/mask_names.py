"""Which files are masks, and of which images, by their names. Paths are below the user's folder, with slashes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

_MASK = r"masks?|segs?|segmentations?|gt|ground[ _-]?truths?"
IMAGE_WORD = r"images?|imgs?"
_SURELY_MASK = re.compile(r"(^|/)masks?/|[ _.-]mask([ _.-]?\(?\d+\)?)?\.\w+$", re.IGNORECASE)
_IN_NAME = re.compile(rf"[ _.-]({_MASK})(\d*|[ _.-].*)$|^({_MASK})(?![a-z])[ _.-]?")
_IN_FOLDER = re.compile(rf"(?<![a-z])({_MASK})(?![a-z])|masks?$")
_ANYWHERE = re.compile(_MASK, re.IGNORECASE)
_IMAGE_IN_NAME = re.compile(rf"[ _.-]({IMAGE_WORD})$|^({IMAGE_WORD})(?![a-z])[ _.-]?")


def mask_word(path: str) -> str:
    """What makes a file look like a mask, or nothing.

    >>> [mask_word(path) for path in ("a_mask_1.png", "a-Seg2.tif", "lung_masks/a.png", "segment/a.png")]
    ['mask', 'seg', 'masks', '']
    """
    if not _ANYWHERE.search(path):
        return ""
    folder, stem = _folder_and_stem(path)
    match = _IN_NAME.search(stem) or next(filter(None, map(_IN_FOLDER.search, folder.split("/"))), None)
    return _ANYWHERE.findall(match[0])[0] if match else ""


def masks_among(paths: Sequence[str]) -> set[str]:
    """`seg` may also mean a segment: files that outnumber the rest, and pair with none of it, are the images."""
    by_word = defaultdict(list)
    for path in paths:
        by_word[mask_word(path)].append(path)
    images = by_word.pop("", [])
    masks: set[str] = set()
    for files in by_word.values():
        are_masks = len(files) <= len(images) or masks_by_image(images, files)
        masks.update(files if are_masks else filter(_SURELY_MASK.search, files))
    return masks


def masks_by_image(images: Sequence[str], masks: Sequence[str]) -> dict[str, list[str]]:
    """A mask has its image's name. Where names repeat, it also has its image's folders, or some of them.

    >>> masks_by_image(["images/a/1.jpg", "images/b/1.jpg"], ["masks/b/1.png", "masks/b/1_mask_2.png"])
    {'images/b/1.jpg': ['masks/b/1.png', 'masks/b/1_mask_2.png']}
    """
    if not masks:
        return {}
    by_name: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
    for image in images:
        name, folders = _pairing_key(image)
        by_name[name][folders].append(image)
    names_repeat = any(len(namesakes) > 1 for namesakes in by_name.values())
    paired = defaultdict(list)
    for mask in masks:
        name, folders = _pairing_key(mask)
        namesakes = by_name.get(name, {})
        places = [folders]
        if folders not in namesakes:
            places = [place for place in namesakes if not names_repeat or set(folders) <= set(place)]
        if len(places) == 1:
            for image in namesakes[places[0]]:
                paired[image].append(mask)
    return dict(paired)


def _folder_and_stem(path: str) -> tuple[str, str]:
    folder, _, name = path.lower().rpartition("/")
    return folder, name.rpartition(".")[0] or name


def _pairing_key(path: str) -> tuple[str, tuple[str, ...]]:
    folder, stem = _folder_and_stem(path)
    return _IMAGE_IN_NAME.sub("", _IN_NAME.sub("", stem)), _folder_words(folder)


@lru_cache(maxsize=1024)
def _folder_words(folder: str) -> tuple[str, ...]:
    return tuple(word for word in re.findall(r"[^\W_]+", folder) if not re.fullmatch(f"{_MASK}|{IMAGE_WORD}", word))
