"""Where in an image the evidence for each class lies: how far the class's score falls when a window is left out."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.classifiers.base import Learner, Model
from texbench.classifiers.folds import Folds
from texbench.data.findings import Findings
from texbench.data.rows import ManifestRow
from texbench.errors import UserError, joined, listing
from texbench.experiment import checks
from texbench.experiment.runtime import Runtime
from texbench.features.blocks import Block, Features, Reals
from texbench.features.extraction import Extractor, block_type
from texbench.images.picture import Picture
from texbench.images.preparation import Preparation
from texbench.images.regions import Box, Layout
from texbench.models.explain_scores import scores_by_votes, without_ties
from texbench.models.explain_windows import Grid
from texbench.models.file import FittedModel
from texbench.models.inputs import input_rows, new_features
from texbench.operators.base import FeatureSource, Operator
from texbench.operators.table import tables_in
from texbench.validation.binding import bind
from texbench.workers import SERIAL, Workers

#: A window is then a quarter of each side.
CELLS_A_SIDE = 8


@dataclass(frozen=True)
class Explanation:
    #: The image as stored and as operators see it, and where the second lies in the first.
    stored: Picture
    prepared: Picture
    layout: Layout
    #: In the prepared picture.
    windows: Sequence[Box]
    #: Their weights in a mean.
    shares: Array
    #: By (window, class): the score of the whole image, less its score without the window.
    falls: Array
    #: The operators whose values no window changed.
    unmoved: Sequence[str] = ()

    def evidence(self, shape: tuple[int, int] | None = None) -> Array:
        """By (class, row, column) of the stored image, at its own size or at this one. NaN where nothing was counted.

        A pixel has the mean of the windows that cover it, each weighted by how near its centre is.
        """
        shape = shape or self.stored.shape
        crop = Layout(Box(0, 0, *shape), self.stored.shape).in_stored(self.layout.crop)
        placed = Layout(crop, self.prepared.shape)
        totals, weights = np.zeros((self.falls.shape[1], *shape), np.float32), np.zeros(shape, np.float32)
        for box, fall in zip(map(placed.in_stored, self.windows), self.falls.astype(np.float32), strict=True):
            weight = np.outer(_tent(box.height), _tent(box.width))
            weights[box.slices] += weight
            totals[:, *box.slices] += fall[:, None, None] * weight
        for mask, box in ((self.stored.mask, Box(0, 0, *shape)), (self.prepared.mask, crop)):
            if mask is not None and box.height and box.width:
                weights[box.slices] *= cv2.resize(mask, (box.width, box.height), interpolation=cv2.INTER_NEAREST_EXACT)
        totals /= np.where(weights > 0, weights, np.nan)
        return totals


def _tent(length: int) -> Array:
    """
    >>> _tent(4).tolist()
    [0.5, 1.5, 1.5, 0.5]
    """
    centres = np.arange(length, dtype=np.float32) + 0.5
    return np.minimum(centres, length - centres)


@dataclass(frozen=True)
class Explainer:
    """One model, with a learner `without_ties` on the rows that it was trained on."""

    source: FeatureSource
    learner: Learner
    training: Folds
    model: Model
    #: The names of the blocks that the model chose.
    blocks: Collection[str]
    preparation: Preparation
    #: Then each window is scored on its own, as a patch is.
    by_votes: bool
    cells_a_side: int = CELLS_A_SIDE
    #: Whether an operator is worth running for each window. The others are held fixed, as tables are.
    affords: Callable[[Operator], bool] = lambda _: True

    @cached_property
    def _used(self) -> dict[str, FeatureSource]:
        parts = self.source.parts().items()
        return {prefix: part for prefix, part in parts if any(prefix + name in self.blocks for name in part.blocks())}

    @cached_property
    def operators(self) -> dict[str, Operator]:
        """Those that are explained, by the prefix of their blocks' names."""
        return {
            prefix: part for prefix, part in self._used.items() if isinstance(part, Operator) and self.affords(part)
        }

    @property
    def held_fixed(self) -> list[str]:
        return [part.name for prefix, part in self._used.items() if prefix not in self.operators]

    def explain(self, rows: Sequence[ManifestRow], features: Features) -> list[Explanation]:
        """`features` are those of the whole images. All their windows are scored in one batch."""
        pending = [self._prepare(row, features.take(np.array([index]))) for index, row in enumerate(rows)]
        explanations, by_image = zip(*pending, strict=True)
        variants = _stacked(by_image)
        if features.patch_counts is not None:
            variants = variants.for_patches(np.ones(len(variants), np.int64))
        all_scores = self.learner.predict(self.training, [self.model], variants).scores
        starts = np.cumsum(list(map(len, by_image)))[:-1]
        return [
            replace(explanation, falls=self._falls(explanation, scores))
            for explanation, scores in zip(explanations, np.split(all_scores, starts), strict=True)
        ]

    def _falls(self, explanation: Explanation, scores: Array) -> Array:
        if len(explanation.layout.patches) > 1:
            return _falls_of_mean(scores, explanation.shares)
        whole, by_window = scores[0], scores[1:]
        if self.by_votes and explanation.windows:
            return _falls_of_mean(by_window, explanation.shares)
        return whole - by_window

    def _prepare(self, row: ManifestRow, whole: Features) -> tuple[Explanation, Features]:
        """All but the falls, and the rows to score: each patch, or else the whole and then one for each window."""
        decoded = row.source.fetch().decode()
        picture, image = self.preparation.apply(decoded, row.path)
        patches = image.layout.patches
        shares = np.ones(len(patches)) / max(len(patches), 1)
        explanation = Explanation(Picture.of_decoded(decoded), picture, image.layout, patches, shares, np.empty((0, 0)))
        if len(patches) > 1:
            return explanation, whole.by_patch()
        grid = Grid.over(picture.patch(patches[0]) if patches else picture, self.cells_a_side)
        top, left = patches[0][:2] if patches else (0, 0)
        windows = [box._replace(top=top + box.top, left=left + box.left) for box in grid.windows]
        explanation = replace(explanation, windows=windows, shares=grid.shares)
        if not windows:
            return explanation, whole.by_patch()
        fixed = whole.by_patch().take(np.zeros(len(windows), int)).blocks
        by_window, unmoved = dict(fixed), []
        for prefix, operator in self.operators.items():
            blocks = _blocks(operator, prefix, grid.values(operator, alone=self.by_votes), self.blocks)
            by_window |= blocks
            if not any((block.values != fixed[name].values).sum() for name, block in blocks.items()):
                unmoved.append(operator.name)
        return replace(explanation, unmoved=unmoved), _stacked([whole.by_patch(), Features(by_window)])


def _falls_of_mean(scores: Array, shares: Array) -> Array:
    """How far the mean of the windows' own scores falls without each. With patches, that mean is the image's score.

    >>> _falls_of_mean(np.array([[5.0], [1.0]]), np.array([0.5, 0.5])).tolist()
    [[2.0], [-2.0]]
    """
    return (scores - np.average(scores, axis=0, weights=shares)) * (shares / (1 - shares))[:, None]


def _blocks(operator: Operator, prefix: str, rows: Iterable[Array], wanted: Collection[str]) -> dict[str, Block]:
    kind, widths = block_type(operator), operator.blocks()
    values = kind.unpack([*map(kind.pack, rows)], sum(widths.values()))
    return {
        prefix + name: kind(values[:, end - width : end])
        for (name, width), end in zip(widths.items(), accumulate(widths.values()), strict=True)
        if prefix + name in wanted
    }


def _stacked(parts: Sequence[Features]) -> Features:
    def stack(block: Block, values: list[Array]) -> Block:
        if isinstance(block.values, np.ndarray):
            return replace(block, values=np.concatenate(values))
        from scipy.sparse import vstack

        return replace(block, values=vstack(values, format="csr"))

    blocks = parts[0].blocks.items()
    return Features({name: stack(block, [part.blocks[name].values for part in parts]) for name, block in blocks})


def explainer_of(model: FittedModel, workers: Workers = SERIAL) -> Explainer:
    record = model.record
    learner = bind(record.operator, without_ties(record.classifier), model.features, workers)
    training = Folds.whole(model.labels, len(record.classes))
    by_votes = scores_by_votes(record.classifier, training.classes)
    return Explainer(record.operator, learner, training, record.model, record.blocks, record.preparation, by_votes)


@dataclass(frozen=True)
class Explainable:
    """New images that have passed the checks of `predict`. Maps are large, so each is made when it is asked for."""

    explainer: Explainer
    rows: Sequence[ManifestRow]
    features: Features
    findings: Findings

    def explain(self, index: int) -> Explanation:
        return self.explainer.explain([self.rows[index]], self.features.take(np.array([index])))[0]


def explainable_inputs(
    model: FittedModel, inputs: Sequence[Path], runtime: Runtime, root: Path | None = None
) -> Explainable:
    record, explainer, findings = (
        model.record,
        explainer_of(model, runtime.workers.within_task),
        Findings(simulated=model.record.simulated),
    )
    if not explainer.operators:
        raise UserError(
            f"the model goes only by the table {listing(explainer.held_fixed)}, whose numbers have no place in an "
            "image. Fit one with an operator that reads images."
        )
    if explainer.held_fixed:
        findings.warnings.append(
            f"The maps leave out {joined(explainer.held_fixed)}: a table's numbers have no place in an image, so they "
            "are held fixed at their training means."
        )
    rows = input_rows(inputs, record, root, findings)
    extractor = Extractor(record.preparation, runtime.cache, runtime.workers)
    features = new_features(rows, record.operator, record.images, extractor, _mean_tables(model, len(rows)), findings)
    features = features.only(list(record.blocks))
    findings.warnings += checks.empty_block_warnings(record.operator.name, features, rows)
    return Explainable(explainer, rows, features, findings)


def _mean_tables(model: FittedModel, rows: int) -> dict[str, Features]:
    tables: dict[str, dict[str, Block]] = {table.name: {} for table in tables_in([model.record.operator])}
    for prefix, part in model.record.operator.parts().items():
        for name in part.blocks():
            if not isinstance(part, Operator) and (block := model.features.blocks.get(prefix + name)):
                tables[part.name][name] = Reals(np.tile(block.values.mean(axis=0), (rows, 1)))
    return {name: Features(blocks) for name, blocks in tables.items()}
