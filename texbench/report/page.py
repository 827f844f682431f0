"""report.html: one file that needs nothing else."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import jinja2

from texbench.experiment.result import Result
from texbench.operators.table import tables_in
from texbench.report import displays, sentences
from texbench.report.figures import Drawing, lettering_of, roc_name
from texbench.report.methods_text import methods_paragraph
from texbench.report.mistakes import preview, worst_mistakes
from texbench.report.records import block_counts
from texbench.report.supplement import Supplement
from texbench.validation.selection import Sfs
from texbench.workers import Workers

_MOST_BLOCKS_SHOWN = 10
_MOST_COPIES_SHOWN = 6


def render_page(
    result: Result,
    supplements: Sequence[Supplement],
    figures: Mapping[str, Drawing],
    versions: Mapping[str, str],
    workers: Workers,
) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    anonymous = result.config.report.anonymous
    closest = sorted(result.findings.copies, key=lambda copy: -copy.similarity)[:_MOST_COPIES_SHOWN]
    page = environment.get_template("page.html").render(
        result=result,
        say=sentences,
        show=displays,
        supplements=supplements,
        tables=tables_in(result.config.operators),
        font_key=lettering_of(result).key,
        figures=figures,
        frequencies=list(_frequencies(result)),
        anonymous=anonymous,
        mistakes={
            setting: [] if anonymous else worst_mistakes(result, setting, workers) for setting in result.main_settings
        },
        copies=[] if anonymous else [(copy, preview(copy.row), preview(copy.original)) for copy in closest],
        roc_name=roc_name,
        methods=methods_paragraph(result),
        versions=versions,
    )
    return page.encode(errors="backslashreplace")


def _frequencies(result: Result) -> Iterator[tuple[str, int, list[tuple[str, float]], int]]:
    """For each method that selects: its title, its models, the commonest blocks, and how many more were chosen."""
    selecting = {
        classifier.title
        for classifier in result.config.classifier
        if isinstance(result.config.selection_for(classifier), Sfs)
    }
    for estimate in result.under(result.main_settings[-1]):
        if estimate.classifier in selecting and len(estimate.blocks) > 1:
            chosen, models = block_counts(estimate)
            blocks = [
                (estimate.blocks[block], count / models) for block, count in chosen.most_common(_MOST_BLOCKS_SHOWN)
            ]
            yield result.method_title(estimate), models, blocks, len(chosen) - len(blocks)
