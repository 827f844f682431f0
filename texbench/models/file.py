"""A fitted model, and its file: NumPy arrays and one JSON record in a zip archive, with no pickle."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import numpy as np
from pydantic import Field, ValidationError
from pydantic_core import from_json

from texbench.arrays import Array
from texbench.config.model import AnyClassifier, AnyOperator
from texbench.data.listing import Columns
from texbench.errors import UserError, listing
from texbench.experiment.likeness import ImageKind
from texbench.features.matrices import Features, Histograms, Measurements, from_cells, occupied_cells
from texbench.files import write_arrays
from texbench.images.mask_files import MaskRules
from texbench.models.migration import from_format_1
from texbench.models.soundness import UnsoundModel, check_blocks, check_parameter, require
from texbench.operators.composite import Table
from texbench.options import Many, Options

FORMAT_VERSION: Final = 2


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
    masked: bool
    mask_files: MaskRules = Field(default_factory=MaskRules)
    columns: Columns
    #: The model's operator comes last, after any that it unites.
    operators: Annotated[tuple[AnyOperator, ...], Field(min_length=1)]
    classifier: AnyClassifier
    #: The chosen blocks with their bins, in the order chosen. A table has its columns here.
    blocks: Annotated[dict[str, int], Field(min_length=1)]
    parameter: Annotated[float, Field(gt=0)]
    inner_score: Annotated[float, Field(ge=0, le=1)]

    @property
    def table(self) -> Table | None:
        return source if isinstance(source := self.operators[-1], Table) else None


@dataclass(frozen=True)
class FittedModel:
    """Both classifiers are defined by their training rows, so those are what is kept: no image, path or patient."""

    record: Record
    features: Features
    labels: Array


def save_model(model: FittedModel, file: Path) -> None:
    write_arrays(file, _arrays(model))


def _arrays(model: FittedModel) -> Iterator[tuple[str, Array]]:
    yield "record", np.array(model.record.model_dump_json())
    yield "labels", model.labels
    if isinstance(model.features, Measurements):
        yield "values", model.features.values
    else:
        for index, name in enumerate(model.features.names):
            yield f"block{index}", occupied_cells(model.features.blocks[name])


def load_model(file: Path) -> FittedModel:
    try:
        stream = file.open("rb")
    except OSError as error:
        raise UserError(f"{file}: cannot read this model ({error.strerror or error}). Check the path.") from None
    try:
        with stream, np.load(stream, allow_pickle=False) as archive:
            require(archive.zip.testzip() is None, "a checksum is wrong")
            return _model(_record(from_json(archive["record"].item())), archive)
    except UserError as error:
        raise UserError(*(f"{file}: {problem}" for problem in error.problems)) from None
    except ValidationError as error:
        causes = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        raise UserError(f"{file}: {listing(causes, 3)}. Install any plug-in that it uses, or fit it again.") from None
    except Exception as error:  # The zip, NumPy and JSON readers report damage with many types of error.
        cause = f" ({error})" if isinstance(error, UnsoundModel) else ""
        raise UserError(f"{file}: this is not a whole texbench model{cause}. Write one with `texbench fit`.") from None


def _record(fields: Any) -> Record:
    if (version := fields["format_version"]) > FORMAT_VERSION:
        raise UserError(f"its format_version is {version}, and this texbench reads {FORMAT_VERSION}. Upgrade it.")
    record = Record.model_validate(from_format_1(fields) if version == 1 else fields)
    require(len(record.classes) > 1, "it has one class")
    require(record.positive in (None, *range(len(record.classes))), "its positive class is none of its classes")
    require(0 < record.images.sides[0] <= record.images.sides[1], "its image sizes are impossible")
    check_parameter(record.classifier, record.parameter)
    check_blocks(record.operators, record.images.depth, record.blocks)
    return record


def _model(record: Record, archive: Any) -> FittedModel:
    labels = archive["labels"]
    require(labels.dtype.kind in "iu" and labels.ndim == 1, "its labels are no list of whole numbers")
    require(set(labels.tolist()) == set(range(len(record.classes))), "its labels are not its classes")
    return FittedModel(record, _features(record, archive, len(labels)), labels.astype(np.int64))


def _features(record: Record, archive: Any, rows: int) -> Features:
    if record.table:
        values = archive["values"]
        require(values.shape == (rows, len(record.blocks)) and values.dtype == float, "its table has the wrong shape")
        with np.errstate(all="ignore"):
            require(np.isfinite(values.std(axis=0)).all(), "its table holds values that are not finite")
        return Measurements(record.table.name, list(record.blocks), values)
    blocks = {}
    for index, (name, bins) in enumerate(record.blocks.items()):
        cells = archive[f"block{index}"]
        require(cells.dtype == "<u4" and cells.ndim == 2, f"block {name} holds no counts")
        blocks[name] = from_cells(cells, (rows, bins))
    return Histograms(blocks)
