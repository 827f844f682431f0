"""Reading images and counting their blocks, in parallel and through the cache."""

import sys
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np

from texbench.data.rows import ManifestRow
from texbench.errors import UserError
from texbench.features.matrices import Histograms, pack, unpack
from texbench.images.info import ImageInfo
from texbench.images.picture import Picture
from texbench.images.preparation import Preparation
from texbench.images.thumbnail import thumbnail
from texbench.operators.base import Operator
from texbench.store import PACKAGE, Store, digest, source_digest
from texbench.workers import Workers

#: Pictures stay in memory for a second pass if all of them together fit in this.
_MOST_KEPT_BYTES = 256 * 2**20
_MOST_BATCH = 32


@dataclass(frozen=True)
class Examined:
    """What has been learnt about one sample's image. Either `facts` or `problem` is set."""

    sample: ManifestRow
    facts: ImageInfo | None = None
    problem: str = ""
    #: Packed counts, by `operator_key`.
    counts: dict[str, bytes] = field(default_factory=dict)
    picture: Picture | None = None
    thumbnail: bytes = b""


def operator_key(operator: Operator) -> str:
    """Changes with the operator's parameters and with any code that its counts depend on."""
    code = source_digest(PACKAGE / "operators", PACKAGE / "simd.py", PACKAGE / "features")
    owners = (owner for owner in type(operator).__mro__ if issubclass(owner, Operator))
    own_code = [_class_digest(owner) for owner in owners]
    return digest(type(operator).__qualname__, operator.model_dump(mode="json", exclude={"name"}), code, own_code)


@cache
def _class_digest(owner: type) -> str:
    file = Path(getattr(sys.modules.get(owner.__module__), "__file__", None) or "")
    # A class from a notebook has no file to watch, so each definition of it counts as new code.
    return source_digest(file) if file.is_file() else uuid.uuid4().hex


def histograms(images: Sequence[Examined], operator: Operator) -> Histograms:
    key = operator_key(operator)
    return unpack([image.counts[key] for image in images], operator.blocks())


def suits(operator: Operator, facts: ImageInfo) -> bool:
    return facts.side >= operator.support() and all(channel in facts.moments for channel in operator.channels)


@dataclass(frozen=True)
class Extractor:
    preparation: Preparation
    cache: Store | None
    workers: Workers

    def examine(
        self, images: Sequence[Examined], operators: Sequence[Operator], title: str, keep: bool = False
    ) -> list[Examined]:
        """Add each image's facts, and the counts of each operator that suits it. It is decoded at most once."""
        keyed = {operator_key(operator): operator for operator in operators}
        if all(image.facts and keyed.keys() <= image.counts.keys() for image in images):
            return list(images)
        most_kept = _MOST_KEPT_BYTES // len(images) if keep and not self.workers.scheduler else 0
        task = _Task(self.preparation, self.cache, keyed, most_kept)
        size = min(max(len(images) // (16 * self.workers.jobs), 1), _MOST_BATCH)
        batches = [images[start : start + size] for start in range(0, len(images), size)]
        return [image for batch in self.workers.run(task, batches, title, len(batches)) for image in batch]


@dataclass(frozen=True)
class _Task:
    preparation: Preparation
    cache: Store | None
    operators: dict[str, Operator]
    most_kept_bytes: int

    def __call__(self, batch: Sequence[Examined]) -> list[Examined]:
        return list(self._each(batch))

    def _each(self, batch: Sequence[Examined]) -> Iterator[Examined]:
        for image in batch:
            try:
                yield self._examine(image)
            except UserError as error:
                yield Examined(image.sample, problem=f"{image.sample.place}: {error}")

    def _examine(self, image: Examined) -> Examined:
        sample, facts, picture, content = image.sample, image.facts, image.picture, None
        small_copy = image.thumbnail
        if facts is None:
            content = sample.source.fetch()
            key = digest(content.fingerprint, self._reader)
            if stored := self._recall(key):
                described, _, small_copy = stored.partition(b"\n")
                facts = ImageInfo.loads(described)
            else:
                decoded = content.decode()
                picture, facts = self.preparation.apply(decoded, sample.path)
                small_copy = thumbnail(decoded.pixels)
                self._remember(key, facts.dumps() + b"\n" + small_copy)
        counts = dict(image.counts)
        for name, operator in self.operators.items():
            if name in counts or not suits(operator, facts):
                continue
            key = digest(facts.content, self._reader, name)
            if (packed := self._recall(key)) is None:
                if picture is None:
                    picture, now = self.preparation.apply((content or sample.source.fetch()).decode(), sample.path)
                    if now.content != facts.content:
                        raise UserError(f"{sample.path} changed while it was being read. Run again.")
                packed = pack(checked_counts(operator, picture, self._bins[name]))
                self._remember(key, packed)
            counts[name] = packed
        small = picture is not None and 2 * picture.planes.nbytes <= self.most_kept_bytes
        return replace(image, facts=facts, counts=counts, thumbnail=small_copy, picture=picture if small else None)

    @cached_property
    def _reader(self) -> str:
        return digest(self.preparation, source_digest(PACKAGE / "images"), cv2.__version__)

    @cached_property
    def _bins(self) -> dict[str, int]:
        return {name: sum(operator.blocks().values()) for name, operator in self.operators.items()}

    def _recall(self, key: str) -> bytes | None:
        return self.cache.read(key) if self.cache else None

    def _remember(self, key: str, payload: bytes) -> None:
        if self.cache:
            self.cache.write(key, payload)


def checked_counts(operator: Operator, picture: Picture, expected: int) -> np.ndarray:
    """All of an operator's counts in one row. A plug-in's mistakes must not pass for features."""
    counts = np.concatenate([np.ravel(part) for part in operator.count(picture)])
    if counts.dtype.kind not in "iu" or len(counts) != expected or (counts.dtype.kind == "i" and counts.min() < 0):
        raise UserError(
            f"operator {operator.name} returned {len(counts)} values of type {counts.dtype}. "
            f"Its `count` must return {expected} non-negative integers, as its `blocks` says."
        )
    return counts
