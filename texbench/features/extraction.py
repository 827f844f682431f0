"""Two passes over a set of images, in parallel and through the cache: a survey, and the extraction of features."""

import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.data.rows import ManifestRow
from texbench.errors import UserError, refuse
from texbench.features.blocks import Block, Counts, Features, Reals
from texbench.images.info import ImageInfo
from texbench.images.picture import Picture
from texbench.images.preparation import Preparation
from texbench.images.thumbnail import thumbnail
from texbench.memory import available_bytes
from texbench.operators.base import FeatureSource, Operator
from texbench.store import PACKAGE, Store, digest, source_digest
from texbench.workers import Workers

Outcome = TypeVar("Outcome")

#: As many pictures as fit in this stay in memory between the passes. The others are decoded again.
_MOST_KEPT_BYTES = 2**30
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
    _pictures: dict[str, Picture] = field(default_factory=dict)

    def survey(self, rows: Sequence[ManifestRow]) -> Survey:
        room = 0 if self.workers.scheduler else min(_MOST_KEPT_BYTES, available_bytes() // 8)
        items = [(row, room // (index + 1)) for index, row in enumerate(rows)]
        survey = Survey([], [], [], [], [])
        for row, found in zip(rows, self._for_each(self._reader.survey, items, "images"), strict=True):
            if isinstance(found, str):
                survey.unreadable.append(row)
                survey.problems.append(found)
                continue
            image, small, picture = found
            survey.rows.append(row)
            survey.images.append(image)
            survey.thumbnails.append(small)
            if picture is not None:
                self._pictures[image.content] = picture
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
        return {
            source.name: Features(
                {
                    prefix + name: block
                    for prefix, part in source.parts().items()
                    for name, block in found[
                        operator_key(part) if isinstance(part, Operator) else part.name
                    ].blocks.items()
                }
            )
            for source in sources
        }

    def _operators_features(
        self, rows: Sequence[ManifestRow], images: Sequence[ImageInfo], operators: Mapping[str, Operator]
    ) -> dict[str, Features]:
        if not operators:
            return {}
        items = [(row, image, self._pictures.get(image.content)) for row, image in zip(rows, images, strict=True)]
        widths = {key: sum(operator.blocks().values()) for key, operator in operators.items()}
        packed = self._for_each(partial(self._reader.extract, operators, widths), items, "features")
        self._pictures.clear()
        refuse(found for found in packed if isinstance(found, str))
        # Each operator's bytes go as soon as its matrix is made, so that the features are never held twice.
        by_image = [found for found in packed if not isinstance(found, str)]
        return {key: _unpacked(operator, [found.pop(key) for found in by_image]) for key, operator in operators.items()}

    def _for_each(self, step: Callable[..., Outcome], items: Sequence[Any], title: str) -> list[Outcome | str]:
        """What the step makes of each row and its further arguments, or the problem that it met."""
        size = min(max(len(items) // (16 * self.workers.jobs), 1), _MOST_BATCH)
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        done = self.workers.run(partial(_attempt, step), batches, title, len(batches))
        return [outcome for batch in done for outcome in batch]

    @cached_property
    def _reader(self) -> "_Reader":
        code = digest(self.preparation, source_digest(PACKAGE / "images"), cv2.__version__)
        return _Reader(self.preparation, self.cache, code)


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

    def survey(self, row: ManifestRow, room: int) -> tuple[ImageInfo, bytes, Picture | None]:
        content = row.source.fetch()
        key = digest(content.fingerprint, self.code)
        if stored := self._recall(key):
            described, _, small = stored.partition(b"\n")
            return ImageInfo.loads(described), small, None
        decoded = content.decode()
        (picture, image), small = self.preparation.apply(decoded, row.path), thumbnail(decoded.pixels)
        self._remember(key, image.dumps() + b"\n" + small)
        # Masks and the grey plane take as much again.
        return image, small, picture if 2 * picture.planes.nbytes <= room else None

    def extract(
        self,
        operators: Mapping[str, Operator],
        widths: Mapping[str, int],
        row: ManifestRow,
        image: ImageInfo,
        picture: Picture | None,
    ) -> dict[str, bytes]:
        found = {}
        for name, operator in operators.items():
            key = digest(image.content, self.code, name)
            if (packed := self._recall(key)) is None:
                picture = picture or self._picture(row, image)
                packed = block_type(operator).pack(checked_values(operator, picture, widths[name]))
                self._remember(key, packed)
            found[name] = packed
        return found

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


def _unpacked(operator: Operator, packed: Sequence[bytes]) -> Features:
    kind, widths = block_type(operator), operator.blocks()
    edges = np.cumsum([0, *widths.values()]).tolist()
    values = kind.unpack(packed, edges[-1])
    return Features({name: kind(values[:, edges[index] : edges[index + 1]]) for index, name in enumerate(widths)})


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
