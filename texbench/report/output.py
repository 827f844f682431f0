"""Every file of a run."""

import platform
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from pydantic_core import to_json

from texbench import __version__
from texbench.experiment.result import Result
from texbench.models.file import FittedModel
from texbench.operators.base import FITTED_CONSTANTS, operators_in
from texbench.report.explanation import explained_cases
from texbench.report.figures.album import album_of
from texbench.report.figures.painter import Painter
from texbench.report.flags import flags
from texbench.report.folder import SUMMARY, write_folder
from texbench.report.notes import all_notes
from texbench.report.page import prepare_page
from texbench.report.records import record_tables
from texbench.report.supplement import Supplement
from texbench.workers import Workers

FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "opencv-python-headless")


def write_results(
    result: Result,
    supplements: Sequence[Supplement],
    folder: Path,
    workers: Workers,
    painter: Painter | None = None,
    frozen: FittedModel | None = None,
) -> None:
    """Everything is rendered before anything is written, so that a failure leaves the earlier run whole."""
    album = album_of(result, supplements)
    finish_drawing = (painter or Painter()).start(album)
    tables = record_tables(result) | {name: table for paper in supplements for name, table in paper.tables.items()}
    tables = {name: table for name, table in tables.items() if table.rows}
    versions = {
        "texbench": __version__,
        "python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
    }
    files = {f"{name}.csv": table.csv(result.findings.origin) for name, table in tables.items()}
    records = {name: table.records(result.findings.origin) for name, table in tables.items()}
    local = workers.within_task
    with local.started():
        shown = [] if result.config.report.anonymous else result.main_settings
        evidence = dict(
            zip(shown, local.split(partial(explained_cases, result, workers=local, frozen=frozen), shown), strict=True)
        )
        finish_page = prepare_page(result, supplements, album, evidence, versions, local)
    figures = finish_drawing()
    files |= {
        f"figures/{name}.{kind}": content
        for name, drawing in figures.items()
        for kind, content in vars(drawing).items()
    }
    files["report.html"] = finish_page(figures)
    files[SUMMARY] = _summary(result, records, versions, [*files, SUMMARY])
    write_folder(folder, files)


def _summary(result: Result, records: Mapping[str, object], versions: Mapping[str, str], files: Sequence[str]) -> bytes:
    config, cohort = result.config, result.cohort
    operators = operators_in(config.operators)
    summary = {
        "format_version": FORMAT_VERSION,
        "name": config.name,
        "data": result.findings.origin,
        "simulated": result.simulated,
        "fingerprint": cohort.fingerprint,
        "versions": versions,
        "classes": cohort.classes,
        "positive": None if cohort.positive is None else cohort.classes[cohort.positive],
        "flags": list(flags(result)),
        "notes": list(all_notes(result)),
        "warnings": result.warnings,
        "config": config.model_dump(mode="json"),
        "fitted": {operator.name: operator.model_dump(mode="json", include=FITTED_CONSTANTS) for operator in operators},
        "left_out": {reason: sorted(row.path for row in rows) for reason, rows in result.findings.left_out.items()},
        "files": files,
        "tables": records,
    }
    return to_json(summary, indent=1) + b"\n"
