"""Every file of a run."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from pydantic_core import to_json

from texbench import __version__
from texbench.experiment.result import Result
from texbench.operators.base import FITTED_CONSTANTS, operators_in
from texbench.report import sentences
from texbench.report.figures import draw_figures
from texbench.report.folder import SUMMARY, write_folder
from texbench.report.page import render_page
from texbench.report.records import record_tables
from texbench.report.supplement import Supplement
from texbench.report.table import Table
from texbench.workers import Workers

FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "opencv-python-headless")


def write_results(result: Result, supplements: Sequence[Supplement], folder: Path, workers: Workers) -> None:
    """Everything is rendered before anything is written, so that a failure leaves the earlier run whole."""
    tables = record_tables(result) | {name: table for paper in supplements for name, table in paper.tables.items()}
    tables = {name: table for name, table in tables.items() if table.rows}
    versions = {
        "texbench": __version__,
        "python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
    }
    files = {f"{name}.csv": table.csv(result.findings.origin) for name, table in tables.items()}
    figures = draw_figures(result, supplements)
    files |= {
        f"figures/{name}.{kind}": content
        for name, drawing in figures.items()
        for kind, content in vars(drawing).items()
    }
    files["report.html"] = render_page(result, supplements, figures, versions, workers.within_task)
    files[SUMMARY] = _summary(result, tables, versions, [*files, SUMMARY])
    write_folder(folder, files)


def _summary(result: Result, tables: Mapping[str, Table], versions: Mapping[str, str], files: Sequence[str]) -> bytes:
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
        "flags": list(sentences.flags(result)),
        "notes": [*sentences.cautions(result), *sentences.advice(result)],
        "warnings": result.warnings,
        "config": config.model_dump(mode="json"),
        "fitted": {operator.name: operator.model_dump(mode="json", include=FITTED_CONSTANTS) for operator in operators},
        "left_out": {
            reason: sorted(row.path for row in samples) for reason, samples in result.findings.left_out.items()
        },
        "files": files,
        "tables": {name: table.records(result.findings.origin) for name, table in tables.items()},
    }
    return to_json(summary, indent=1) + b"\n"
