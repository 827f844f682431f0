"""Two passes over a set of images, in parallel and through the cache: a survey, and the extraction of features."""

import sys
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.data.rows import ManifestRow
from texbench.errors import UserError, refuse
from texbench.features.blocks import Block, Counts, Features, Reals
from texbench.features.shelf import Shelf
from texbench.images.info import ImageInfo
from texbench.images.picture import Picture
from texbench.images.preparation import Preparation
from texbench.images.thumbnail import thumbnail
from texbench.memory import available_bytes
from texbench.operators.background import Background
from texbench.operators.base import FeatureSource, Operator
from texbench.store import PACKAGE, Store, digest, source_digest
from texbench.workers import Workers

Outcome = TypeVar("Outcome")

#: As many pictures as fit in this stay in memory between the passes. The others are decoded again.
_MOST_KEPT_BYTES = 2**30
#: Crops and patches are cut from whole frames, few of which would fit. Past this, they wait on the disk.
_MOST_KEPT_FRAME_BYTES = 2**25
_MOST_BATCH = 32


@dataclass(frozen=True)
class Survey:
    """The rows whose images could be read, and why the others' could not."""

    rows: list[ManifestRow]
    images: list[ImageInfo]
    thumbnails: list[bytes]
    unreadable: list[ManifestRow]
    problems: list[str]


@dataclass(frozen=True)
class Extractor:
    preparation: Preparation
    cache: Store | None
    workers: Workers

    def survey(self, rows: Sequence[ManifestRow]) -> Survey:
        items = [(row,) for row in rows]
        survey = Survey([], [], [], [], [])
        for row, found in zip(rows, self._for_each(self._reader.survey, items, "images"), strict=True):
            if isinstance(found, str):
                survey.unreadable.append(row)
                survey.problems.append(found)
                continue
            image, small = found
            survey.rows.append(row)
            survey.images.append(image)
            survey.thumbnails.append(small)
        return survey

    def extract(
        self,
        rows: Sequence[ManifestRow],
        images: Sequence[ImageInfo],
        sources: Sequence[FeatureSource],
        tables: Mapping[str, Features],
    ) -> dict[str, Features]:
        """By the name of each source. An image is decoded at most once, and an operator that recurs runs once."""
        parts = (part for source in sources for part in source.parts().values())
        operators = {operator_key(part): part for part in parts if isinstance(part, Operator)}
        found = {**tables, **self._operators_features(rows, images, operators)}
        return {source.name: _assembled(source, found) for source in sources}

    def has_cached(self, image: ImageInfo, operator: Operator) -> bool:
        return bool(self.cache and self.cache.read(self._reader.key(image, operator_key(operator))))

    def _operators_features(
        self, rows: Sequence[ManifestRow], images: Sequence[ImageInfo], operators: Mapping[str, Operator]
    ) -> dict[str, Features]:
        if not operators:
            return {}
        items = list(zip(rows, images, strict=True))
        widths = {key: sum(operator.blocks().values()) for key, operator in operators.items()}
        packed = self._for_each(partial(self._reader.extract, operators, widths), items, "features")
        self._reader.shelf.clear()
        refuse(found for found in packed if isinstance(found, str))
        # Each operator's bytes go as soon as its matrix is made, so that the features are never held twice.
        by_image = [found for found in packed if not isinstance(found, str)]
        features = {}
        for key, operator in operators.items():
            counts = np.array([len(found[key]) for found in by_image])
            blocks = _unpacked(operator, [row for found in by_image for row in found.pop(key)])
            features[key] = Features(blocks, counts if _sees_patches(operator, self.preparation) else None)
        return features

    def _for_each(self, step: Callable[..., Outcome], items: Sequence[Any], title: str) -> list[Outcome | str]:
        """What the step makes of each row and its further arguments, or the problem that it met."""
        size = min(max(len(items) // (16 * self.workers.jobs), 1), _MOST_BATCH)
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        done = self.workers.run(partial(_attempt, step), batches, title, len(batches))
        return [outcome for batch in done for outcome in batch]

    @cached_property
    def _reader(self) -> "_Reader":
        code = digest(self.preparation, source_digest(PACKAGE / "images"), cv2.__version__)
        return _Reader(self.preparation, self.cache, code, self._shelf())

    def _shelf(self) -> Shelf:
        if self.workers.scheduler:
            return Shelf()
        if self.preparation.crop or self.preparation.patches:
            return Shelf(_MOST_KEPT_FRAME_BYTES, spills=True)
        return Shelf(min(_MOST_KEPT_BYTES, available_bytes() // 8))


def _assembled(source: FeatureSource, found: Mapping[str, Features]) -> Features:
    """The blocks of its parts together. Beside patches, a table's rows are repeated."""
    parts = {
        prefix: found[operator_key(part) if isinstance(part, Operator) else part.name]
        for prefix, part in source.parts().items()
    }
    counts = next((part.patch_counts for part in parts.values() if part.patch_counts is not None), None)
    if counts is not None:
        parts = {prefix: part.for_patches(counts) for prefix, part in parts.items()}
    return Features(
        {prefix + name: block for prefix, part in parts.items() for name, block in part.blocks.items()}, counts
    )


def _sees_patches(operator: Operator, preparation: Preparation) -> bool:
    return preparation.patches is not None and not isinstance(operator, Background)


def _attempt(step: Callable[..., Outcome], batch: Sequence[Any]) -> list[Outcome | str]:
    outcomes: list[Outcome | str] = []
    for row, *arguments in batch:
        try:
            outcomes.append(step(row, *arguments))
        except UserError as error:
            outcomes.append(f"{row.place}: {error}")
    return outcomes


@dataclass(frozen=True)
class _Reader:
    """The work on one image, which any worker can do."""

    preparation: Preparation
    cache: Store | None
    code: str
    shelf: Shelf

    def survey(self, row: ManifestRow) -> tuple[ImageInfo, bytes]:
        content = row.source.fetch()
        key = digest(content.fingerprint, self.code)
        if stored := self._recall(key):
            described, _, small = stored.partition(b"\n")
            return ImageInfo.loads(described), small
        decoded = content.decode()
        (picture, image), small = self.preparation.apply(decoded, row.path), thumbnail(decoded.pixels)
        self._remember(key, image.dumps() + b"\n" + small)
        self.shelf.put(image.content, picture)
        return image, small

    def extract(
        self, operators: Mapping[str, Operator], widths: Mapping[str, int], row: ManifestRow, image: ImageInfo
    ) -> dict[str, list[bytes]]:
        """Each operator's packed rows."""
        found, picture = {}, None
        for name, operator in operators.items():
            key = self.key(image, name)
            if stored := self._recall(key):
                found[name] = _split(stored)
                continue
            picture = picture or self.shelf.pop(image.content) or self._picture(row, image)
            pack, seen = block_type(operator).pack, self._seen_by(operator, picture, image)
            found[name] = [pack(checked_values(operator, part, widths[name])) for part in seen]
            self._remember(key, _joined(found[name]))
        return found

    def _seen_by(self, operator: Operator, picture: Picture, image: ImageInfo) -> Iterable[Picture]:
        if _sees_patches(operator, self.preparation):
            return map(picture.patch, image.layout.patches)
        return [picture.uncropped or picture] if isinstance(operator, Background) else [picture]

    def key(self, image: ImageInfo, operator: str) -> str:
        return digest(image.content, self.code, operator)

    def _picture(self, row: ManifestRow, surveyed: ImageInfo) -> Picture:
        picture, image = self.preparation.apply(row.source.fetch().decode(), row.path)
        if image.content != surveyed.content:
            raise UserError(f"{row.path} changed while it was being read. Run again.")
        return picture

    def _recall(self, key: str) -> bytes | None:
        return self.cache.read(key) if self.cache else None

    def _remember(self, key: str, payload: bytes) -> None:
        if self.cache:
            self.cache.write(key, payload)


def _joined(rows: Sequence[bytes]) -> bytes:
    """Their number and their lengths, and then the rows.

    >>> _split(_joined([b"ab", b"", b"c"]))
    [b'ab', b'', b'c']
    """
    return b"".join([np.array([len(rows), *map(len, rows)], "<u4").tobytes(), *rows])


def _split(stored: bytes) -> list[bytes]:
    count = int.from_bytes(stored[:4], "little")
    lengths = np.frombuffer(stored, "<u4", count, offset=4).tolist()
    return [stored[start:end] for start, end in pairwise(accumulate(lengths, initial=4 + 4 * count))]


def block_type(source: FeatureSource) -> type[Block]:
    return Counts if source.gives_counts else Reals


def checked_values(operator: Operator, picture: Picture, expected: int) -> Array:
    """All of an operator's values in one row. A plug-in's mistakes must not pass for features."""
    if operator.gives_counts:
        values, method, wanted = (
            np.concatenate([*map(np.ravel, operator.count(picture))]),
            "count",
            "non-negative integers",
        )
        sound = values.dtype.kind == "u" or (values.dtype.kind == "i" and (values >= 0).all())
    else:
        values, method, wanted = (
            np.concatenate([*map(np.ravel, operator.measure(picture))]),
            "measure",
            "finite numbers",
        )
        sound = values.dtype.kind in "iuf" and (np.abs(values) < np.finfo(np.float32).max).all()
    if not sound or len(values) != expected:
        raise UserError(
            f"operator {operator.name} returned {len(values)} values of type {values.dtype}. "
            f"Its `{method}` must return {expected} {wanted}, as its `blocks` says."
        )
    return values


def _unpacked(operator: Operator, packed: Sequence[bytes]) -> dict[str, Block]:
    kind, widths = block_type(operator), operator.blocks()
    edges = np.cumsum([0, *widths.values()]).tolist()
    values = kind.unpack(packed, edges[-1])
    return {name: kind(values[:, edges[index] : edges[index + 1]]) for index, name in enumerate(widths)}


def operator_key(operator: Operator) -> str:
    """Changes with the operator's parameters and with any code that its values depend on."""
    code = source_digest(PACKAGE / "operators", PACKAGE / "simd.py", PACKAGE / "features")
    own_code = [_class_digest(owner) for owner in type(operator).__mro__ if issubclass(owner, Operator)]
    return digest(type(operator).__qualname__, operator.model_dump(mode="json", exclude={"name"}), code, own_code)


@cache
def _class_digest(owner: type) -> str:
    file = Path(getattr(sys.modules.get(owner.__module__), "__file__", None) or "")
    # A class from a notebook has no file to watch, so each definition of it counts as new code.
    return source_digest(file) if file.is_file() else uuid.uuid4().hex
