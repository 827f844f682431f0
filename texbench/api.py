"""Running an experiment from Python."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from texbench.config import Overrides, load_config
from texbench.experiment.result import Result
from texbench.experiment.run import run_experiment
from texbench.experiment.runtime import Runtime
from texbench.report.folder import check_folder

AnyPath = str | PathLike[str]


def run(
    config: AnyPath | Mapping[str, Any],
    *,
    manifest: AnyPath | None = None,
    positive: str | None = None,
    out: AnyPath | None = None,
    jobs: int | None = None,
    cache: AnyPath | None = None,
    scheduler: str | None = None,
) -> Result:
    """Run the experiment in a YAML file, or in a dict with the same keys, as `texbench run` does.

    Nothing is printed, and files are written only if `out` names a folder. Bad input raises `UserError`.
    """
    source = config if isinstance(config, Mapping) else Path(config)
    options = load_config(source, Overrides(Path(manifest) if manifest else None, positive))
    runtime = Runtime.of(jobs, Path(cache) if cache else None, scheduler)
    if out is None:
        return run_experiment(options, runtime)
    from texbench.papers import supplements
    from texbench.report.output import write_results

    check_folder(Path(out))
    result = run_experiment(options, runtime)
    write_results(result, list(supplements(result, runtime.workers.within_task)), Path(out), runtime.workers)
    return result
