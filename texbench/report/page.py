"""report.html: one file that needs nothing else."""

import base64
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import jinja2

from texbench.experiment.result import Result
from texbench.operators.table import tables_in
from texbench.report import displays, notes, sentences
from texbench.report.figures import confusion
from texbench.report.figures.chart import Album, Drawing
from texbench.report.figures.roc import roc_name
from texbench.report.flags import flags
from texbench.report.methods_text import methods_draft
from texbench.report.mistakes import preview, worst_mistakes
from texbench.report.subgroups import subgroup_tables
from texbench.report.supplement import Supplement
from texbench.validation.settings import Setting
from texbench.workers import Workers

#: For each main setting, pictures of where the evidence lies: a caption and a JPEG. An anonymous page shows none.
Evidence = Mapping[Setting, Sequence[tuple[str, bytes]]]
_MOST_COPIES_SHOWN = 6


def prepare_page(
    result: Result,
    supplements: Sequence[Supplement],
    album: Album,
    evidence: Evidence,
    versions: Mapping[str, str],
    workers: Workers,
) -> Callable[[Mapping[str, Drawing]], bytes]:
    """Does the slow work, which needs no drawing. Returns what makes the page from the drawings."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.globals |= {
        "result": result,
        "say": sentences,
        "show": displays,
        "notes": notes,
        "heat": confusion,
        "roc_name": roc_name,
        "subgroup_tables": subgroup_tables,
        "album": album,
        "flags": list(flags(result)),
        "supplements": [paper for paper in supplements if paper.displays or paper.figures],
        "tables": tables_in(result.config.operators),
        "methods": methods_draft(result),
        "versions": versions,
        **_pictures(result, evidence, workers),
    }
    templates = {name: environment.get_template(name) for name in environment.list_templates(["html"])}
    return lambda figures: templates["page.html"].render(figures=figures).encode(errors="backslashreplace")


def _pictures(result: Result, evidence: Evidence, workers: Workers) -> dict[str, object]:
    """All that shows an image, a file name or a patient id."""
    if result.config.report.anonymous:
        return {"mistakes": {}, "copies": [], "evidence": {}, "warnings": []}
    closest = sorted(result.findings.copies, key=lambda copy: -copy.similarity)[:_MOST_COPIES_SHOWN]
    return {
        "mistakes": {setting: worst_mistakes(result, setting, workers) for setting in result.main_settings},
        "copies": [(copy, preview(copy.row), preview(copy.original)) for copy in closest],
        "evidence": evidence,
        "warnings": result.warnings,
    }
