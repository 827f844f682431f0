from pathlib import Path

import click

from texbench.cli.shared import PATH, Invocation, runtime_options


@click.command("evaluate")
@click.argument("model", type=PATH)
@click.argument("sheet", type=PATH, metavar="MANIFEST")
@click.option("--out", required=True, type=PATH, metavar="DIR", help="Gets the same files as from `run`.")
@click.option("--root", type=PATH, metavar="DIR", help="Where the manifest's paths start. Default: its own folder.")
@click.option("--table", type=PATH, metavar="FILE", help="The features, for a model of a `table` operator.")
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="A config key, such as dataset.subgroups=site."
)
@runtime_options
def command(invocation: Invocation, model: Path, sheet: Path, out: Path, root: Path | None, table: Path | None) -> None:
    """Score a fitted model against the labels of new patients.

    \b
    Example:
      texbench evaluate my.model oslo.csv --out results/oslo --set decision.prevalence=0.05
    """
    from texbench.models.evaluate import evaluate_model
    from texbench.models.file import load_model
    from texbench.models.frozen_config import frozen_config
    from texbench.report.folder import check_folder
    from texbench.report.output import write_results
    from texbench.report.terminal import run_text

    check_folder(out)
    fitted, runtime = load_model(model), invocation.runtime()
    config = frozen_config(fitted.record, sheet, root, table, invocation.settings)
    result = evaluate_model(fitted, model.name, config, runtime)
    invocation.warn(result.warnings)
    invocation.say(run_text(result, []))
    write_results(result, [], out, runtime.workers, frozen=fitted)
    invocation.say(f"\nResults are in {out}; start with {out / 'report.html'}.\n")
