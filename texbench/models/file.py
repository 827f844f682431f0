"""A fitted model, and its file: NumPy arrays and one JSON record in a zip archive, with no pickle."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError
from pydantic_core import from_json

from texbench.arrays import Array
from texbench.config.model import AnyClassifier, AnyOperator
from texbench.data.listing import Columns
from texbench.errors import UserError, listing
from texbench.features.matrices import Features, Histograms, Measurements, from_cells, occupied_cells
from texbench.files import write_arrays
from texbench.operators.composite import Table
from texbench.options import Options

FORMAT_VERSION = 1


class Record(Options):
    format_version: Literal[1]
    texbench: str
    simulated: bool
    classes: tuple[str, ...]
    positive: int | None
    #: How images were read, and what the manifest called its columns.
    depth: Literal[8, 16]
    resize: int | None
    #: The least and the greatest shorter side of the training images, after resizing.
    sides: tuple[int, int]
    fov: bool
    masked: bool
    columns: Columns
    #: The model's operator comes last, after any that it unites.
    operators: Annotated[tuple[AnyOperator, ...], Field(min_length=1)]
    classifier: AnyClassifier
    #: The chosen blocks with their bins, in the order chosen. A table has its columns here.
    blocks: Annotated[dict[str, int], Field(min_length=1)]
    parameter: Annotated[float, Field(gt=0)]
    inner_score: float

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
        with np.load(file, allow_pickle=False) as archive:
            fields = from_json(archive["record"].item())
            if (version := fields["format_version"]) != FORMAT_VERSION:
                raise UserError(
                    f"{file}: its format_version is {version}, and this texbench reads {FORMAT_VERSION}. Upgrade it."
                )
            record = Record.model_validate(fields)
            model = FittedModel(record, _features(record, archive), archive["labels"])
            # The kernels trust these, so a damaged file must stop here.
            if model.labels.shape != (len(model.features),) or set(model.labels) != set(range(len(record.classes))):
                raise ValueError
            return model
    except OSError as error:
        raise UserError(f"{file}: cannot read this model ({error.strerror or error}). Check the path.") from None
    except ValidationError as error:
        causes = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise UserError(f"{file}: {listing(causes, 3)} Install any plug-in that it uses, or fit it again.") from None
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise UserError(f"{file}: this is not a whole texbench model. Write one with `texbench fit`.") from None


def _features(record: Record, archive: Any) -> Features:
    if record.table:
        return Measurements(record.table.name, list(record.blocks), archive["values"].reshape(-1, len(record.blocks)))
    rows, blocks = len(archive["labels"]), enumerate(record.blocks.items())
    return Histograms({name: from_cells(archive[f"block{index}"], (rows, bins)) for index, (name, bins) in blocks})
