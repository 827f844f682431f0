"""What the config's `papers` adds to a run: each paper's tables and figures, beside its published numbers."""

from collections.abc import Iterator

from texbench.experiment.result import Result
from texbench.papers import celiac, glaucoma
from texbench.report.supplement import Supplement
from texbench.workers import Workers


def supplements(result: Result, workers: Workers) -> Iterator[Supplement]:
    if "celiac" in result.config.papers:
        yield celiac.supplement(result, workers)
    if "glaucoma" in result.config.papers:
        yield glaucoma.supplement(result)
