from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from texbench.cli.console import attempt
from texbench.cli.shared import PATH, Invocation, config_options
from texbench.errors import UserError, listing

if TYPE_CHECKING:
    from texbench.experiment.runtime import Runtime
    from texbench.report.figures.painter import Painter


@click.command("run")
@click.argument("configs", nargs=-1, required=True, type=PATH, metavar="CONFIG...")
@click.option("--out", type=PATH, metavar="DIR", help="Default: results/<name>. With several configs, DIR/<name>.")
@config_options
def command(invocation: Invocation, configs: tuple[Path, ...], out: Path | None) -> int:
    """Run experiments, print their estimates, and write their results.

    Several configs share their features, and one that fails does not stop the rest.

    \b
    Example:
      texbench run configs/celiac_lopo.yaml --manifest data/labels.csv --positive malignant
    """
    from texbench.report.figures.painter import painter_for

    runtime = invocation.runtime()
    # First, so that Matplotlib loads on another core while the library loads on this one.
    with painter_for(runtime.workers.jobs) as painter:
        return _run_all(invocation, configs, out, runtime, painter)


def _run_all(
    invocation: Invocation, configs: tuple[Path, ...], out: Path | None, runtime: "Runtime", painter: "Painter"
) -> int:
    from texbench.experiment.run import run_experiment
    from texbench.papers import supplements
    from texbench.report.folder import check_folder
    from texbench.report.output import write_results
    from texbench.report.terminal import run_text

    taken: dict[str, int] = {}

    def run(position: int) -> None:
        config = invocation.config(configs[position])
        folder = out if out and len(configs) == 1 else (out or Path("results")) / config.name
        if (first := taken.setdefault(config.name.casefold(), position)) != position:
            raise UserError(f"{configs[position]}: {configs[first]} also writes to {folder}. Give one another `name`.")
        check_folder(folder)
        result = run_experiment(config, runtime)
        invocation.warn(result.warnings)
        papers = list(supplements(result, runtime.workers.within_task))
        invocation.say(run_text(result, papers))
        write_results(result, papers, folder, runtime.workers, painter)
        invocation.say(f"\nResults are in {folder}; start with {folder / 'report.html'}.\n")

    statuses = [attempt(partial(run, position)) for position in range(len(configs))]
    if len(configs) > 1 and (failed := [config for config, status in zip(configs, statuses, strict=True) if status]):
        click.echo(f"{len(failed)} of {len(configs)} experiments failed: {listing(failed)}.", err=True)
    return max(statuses)
