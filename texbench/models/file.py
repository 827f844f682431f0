"""A fitted model, and its file: NumPy arrays and one JSON record in a zip archive, with no pickle."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import numpy as np
from pydantic import Field, ValidationError
from pydantic_core import from_json

from texbench.arrays import Array
from texbench.classifiers.base import Model, Predictions
from texbench.classifiers.folds import Folds
from texbench.config.model import AnyClassifier, AnyOperator, AnySelection
from texbench.data.cohort import Unit
from texbench.data.listing import Columns
from texbench.errors import UserError, listing
from texbench.experiment.likeness import ImageKind
from texbench.experiment.probe import views_of
from texbench.features.blocks import Features
from texbench.features.extraction import block_type
from texbench.files import write_arrays
from texbench.images.mask_files import MaskRules
from texbench.images.preparation import MOST_PATCHES, Preparation
from texbench.images.regions import Crop, Patches
from texbench.models.migration import from_format_1
from texbench.operators import BUILT_IN
from texbench.operators.base import FeatureSource, operators_in
from texbench.operators.training import Training
from texbench.options import Many, Options, Seed
from texbench.stats.familiarity import Cloud, Familiarity
from texbench.validation.binding import bind
from texbench.validation.decision import Decision
from texbench.workers import Workers

FORMAT_VERSION: Final = 2


class Familiar(Options):
    """What new images are measured by, and how far from the training images they may be in each of its parts."""

    probe: AnyOperator
    limits: tuple[float, ...]


class Record(Options):
    format_version: Literal[2]
    texbench: str
    simulated: bool
    classes: Many[Annotated[str, Field(min_length=1)]]
    positive: int | None
    #: How images were read, and what the manifest called its columns.
    images: ImageKind
    resize: Annotated[int, Field(ge=3, le=8192)] | None
    fov: bool
    crop: Crop | None = None
    patches: Patches | None = None
    masked: bool
    mask_files: MaskRules = Field(default_factory=MaskRules)
    columns: Columns
    operator: AnyOperator
    classifier: AnyClassifier
    #: The blocks that are stored, with their widths. The model refers to them by position.
    blocks: Annotated[dict[str, int], Field(min_length=1)]
    model: Model
    #: How it was chosen, as `evaluate` reports it.
    seed: Seed = 0
    inner_by: Unit = "patient"
    selection: AnySelection | None = None
    decision: Decision = Field(default_factory=Decision)
    #: By rate, from nested cross-validation of the training patients. Empty if there were too few.
    internal: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)
    familiar: Familiar | None = None

    @property
    def probe(self) -> FeatureSource | None:
        """None in a model of format 1."""
        return self.familiar.probe if self.familiar else None

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.resize, self.fov, self.images.first_rules, self.crop, self.patches)


@dataclass(frozen=True)
class FittedModel:
    """A classifier is defined by its training rows, so those are what is kept: no image, path or patient."""

    record: Record
    features: Features
    labels: Array
    #: Where the training images lie, for each part of the probe.
    clouds: Sequence[Cloud] = ()

    def scores(self, new: Features, workers: Workers) -> Predictions:
        """Of features that hold the stored blocks."""
        learner = bind(self.record.operator, self.record.classifier, self.features, workers)
        return learner.predict(Folds.whole(self.labels, len(self.record.classes)), [self.record.model], new)

    def unfamiliar(self, features: Mapping[str, Features]) -> Array:
        """From features by operator, with its probe's among them."""
        familiar = self.record.familiar
        assert familiar
        views = views_of(familiar.probe, features[familiar.probe.name])
        return Familiarity(self.clouds, familiar.limits).unfamiliar(views)


class _Damage(Exception):
    """Says which part is wrong."""


def save_model(model: FittedModel, file: Path) -> None:
    write_arrays(file, _arrays(model))


def _arrays(model: FittedModel) -> Iterator[tuple[str, Array]]:
    yield "record", np.array(model.record.model_dump_json())
    yield "labels", model.labels
    if model.features.patch_counts is not None:
        yield "patch_counts", model.features.patch_counts
    for index, block in enumerate(model.features.blocks.values()):
        yield f"block{index}", block.stored()
    for index, cloud in enumerate(model.clouds):
        yield from ((f"{name}{index}", values) for name, values in vars(cloud).items())


def load_model(file: Path) -> FittedModel:
    try:
        stream = file.open("rb")
    except OSError as error:
        raise UserError(f"{file}: cannot read this model ({error.strerror or error}). Check the path.") from None
    try:
        with stream, np.load(stream, allow_pickle=False) as archive:
            _require(archive.zip.testzip() is None, "a checksum is wrong")
            return _model(from_json(archive["record"].item()), archive)
    except UserError as error:
        raise UserError(*(f"{file}: {problem}" for problem in error.problems)) from None
    except ValidationError as error:
        causes = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        raise UserError(f"{file}: {listing(causes, 3)}. Install any plug-in that it uses, or fit it again.") from None
    except Exception as error:  # The zip, NumPy and JSON readers report damage with many types of error.
        cause = f" ({error})" if isinstance(error, _Damage) else ""
        raise UserError(f"{file}: this is not a whole texbench model{cause}. Write one with `texbench fit`.") from None


def _model(fields: Any, arrays: Mapping[str, Array]) -> FittedModel:
    if (version := fields["format_version"]) > FORMAT_VERSION:
        raise UserError(f"its format_version is {version}, and this texbench reads {FORMAT_VERSION}. Upgrade it.")
    if version == 1:
        fields, arrays = from_format_1(fields, arrays)
    record, labels = Record.model_validate(fields), arrays["labels"]
    _check_record(record)
    _check_choices(record)
    _require(labels.dtype.kind in "iu" and labels.ndim == 1, "its labels are no list of whole numbers")
    _require(set(labels.tolist()) == set(range(len(record.classes))), "its labels are not its classes")
    counts = _patch_counts(arrays, labels) if record.patches and operators_in([record.operator]) else None
    rows = len(labels) if counts is None else int(counts.sum())
    parts = {prefix + name: part for prefix, part in record.operator.parts().items() for name in part.blocks()}
    blocks = {
        name: block_type(parts[name]).from_stored(arrays[f"block{index}"], (rows, width))
        for index, (name, width) in enumerate(record.blocks.items())
    }
    return FittedModel(record, Features(blocks, counts), labels.astype(np.int64), list(_clouds(record, arrays)))


def _clouds(record: Record, arrays: Mapping[str, Array]) -> Iterator[Cloud]:
    if not record.familiar:
        return
    parts = record.familiar.probe.parts().values()
    _require(len(parts) == len(record.familiar.limits), "it has other limits than its probe has parts")
    for index, part in enumerate(parts):
        cloud = Cloud(*(arrays[f"{name}{index}"] for name in ("centre", "factors", "axes")))
        shapes = {cloud.centre.shape, cloud.factors.shape, cloud.axes.shape[1:]}
        finite = all(np.isfinite(values).all() for values in vars(cloud).values())
        _require(finite and shapes == {(sum(part.blocks().values()),)}, "its test of familiarity is not whole")
        yield cloud


def _patch_counts(arrays: Mapping[str, Array], labels: Array) -> Array:
    counts = arrays["patch_counts"].astype(np.int64, casting="safe")
    _require(counts.shape == labels.shape and 0 < counts.min() <= counts.max() <= MOST_PATCHES, "its patches are wrong")
    return counts


def _check_record(record: Record) -> None:
    """The kernels trust these, so a damaged file must stop here."""
    operator = record.operator
    _require(len(record.classes) > 1, "it has one class")
    _require(record.positive in (None, *range(len(record.classes))), "its positive class is none of its classes")
    _require(0 < record.images.sides[0] <= record.images.sides[1], "its image sizes are impossible")
    no_images = Training(record.images.depth, ("gray",), [])
    for part in operators_in([operator, record.probe] if record.probe else [operator]):
        _require(part.type not in BUILT_IN or part.fitted(no_images) == part, f"operator {part.name} is not fitted")
    _require(record.blocks.items() <= operator.blocks().items(), f"operator {operator.name} does not give its blocks")


def _check_choices(record: Record) -> None:
    """What tuning chose must suit the operator, the classifier and the classes."""
    operator, model = record.operator, record.model
    _require(
        model == model.compacted() and len(model.blocks) == len(record.blocks), "it has other blocks than it chose"
    )
    _require(len(model.members) == len(operator.fused_shares()), "it has other members than its operator")
    for member, name in zip(model.members, operator.fused_shares(), strict=True):
        stored = sum(block.startswith(f"{name}/") for block in record.blocks)
        _require(0 < stored == len(member.model.blocks) and 0 <= member.weight <= 1, f"member {name} is not whole")
    learnt = [member.model for member in model.members] or [model]
    for parameter in (fitted.parameter for fitted in learnt):
        _require(record.classifier.allows(parameter), f"{record.classifier.parameter} cannot be {parameter}")
    _require(0 <= model.inner_score <= 1, "its inner score is no rate")
    for rule in filter(None, (model.image_rule, model.case_rule)):
        whole = len(rule.intercepts) in (0, len(record.classes)) and rule.positive in (None, record.positive)
        _require(whole and rule.slope >= 0, "its probabilities or its threshold are not whole")
    scalings = [model.scaling, *(member.scaling for member in model.members)] if model.members else []
    if record.classifier.scales_scores:
        scalings += [fitted.scaling for fitted in learnt]
    for scaling in scalings:
        _require(
            scaling and len(scaling.offsets) == len(scaling.factors) == len(record.classes), "a scaling is not whole"
        )


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise _Damage(fault)
