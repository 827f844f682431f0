"""The config of `evaluate`: the model's own choices, and what the user says of the manifest."""

from collections.abc import Sequence
from pathlib import Path

from texbench.config import Config, Overrides, load_config
from texbench.errors import UserError, listing, refuse
from texbench.models.file import Record
from texbench.models.inputs import check_table, columns_of, read_listing
from texbench.operators.table import tables_in

SET_HINT = (
    "`evaluate` takes such keys with --set, as in --set dataset.columns.patient=MRN or --set dataset.independent=true."
)
#: What --set may change. The rest was fixed when the model was fitted.
_OPEN_KEYS = (
    *(f"dataset.{key}" for key in ("columns", "labels", "where", "independent", "subgroups")),
    *(f"dataset.{key}" for key in ("root", "same_patient", "min_size", "mask_files")),
    "decision.prevalence",
    "statistics",
    "report",
    "name",
)


def _is_open(key: str) -> bool:
    return any(key == open_key or key.startswith(f"{open_key}.") for open_key in _OPEN_KEYS)


def frozen_config(
    record: Record, manifest: Path, root: Path | None, table: Path | None, settings: Sequence[str]
) -> Config:
    check_table(record, table)
    refuse(
        f"--set {setting}: the model is frozen. Only these can be set: {listing(_OPEN_KEYS, 20)}."
        for setting in settings
        if not _is_open(setting.partition("=")[0].strip())
    )
    dataset = {
        "manifest": manifest,
        "root": root,
        "positive": None if record.positive is None else record.classes[record.positive],
        "mask": "fov" if record.fov else "none",
        **record.model_dump(include={"resize", "crop", "patches", "mask_files"}),
    }
    # Without --table, the manifest holds the features too.
    operator = record.operator.with_parts(
        lambda part: part.model_copy(update={"file": table or manifest}) if tables_in([part]) else part
    )
    fields = {
        "name": "evaluation",
        "seed": record.seed,
        "dataset": dataset,
        "operators": [operator],
        "classifier": [record.classifier],
        "selection": record.selection,
        "protocols": {"type": "distinct", "inner_by": record.inner_by},
        "decision": record.decision.model_dump(),
    }
    config = load_config(fields, Overrides(settings=settings))
    if config.statistics.permutations or config.statistics.learning_curve:
        raise UserError("--set statistics: `permutations` and `learning_curve` fit new models. Use `texbench run`.")
    if config.decision.prevalence and record.positive is None:
        raise UserError("--set decision.prevalence: the model has no positive class. Fit it with --positive LABEL.")
    named = config.dataset.columns
    columns = columns_of(read_listing(manifest, record, named), record, named)
    if not columns.label:
        raise UserError(f"{manifest}: it has no column of labels. Name it with --set dataset.columns.label=NAME.")
    return config.model_copy(update={"dataset": config.dataset.model_copy(update={"columns": columns})})
