from pathlib import Path

import click

from texbench.cli.shared import PATH, Invocation, runtime_options


@click.command("predict")
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, required=True, type=PATH, metavar="INPUT...")
@click.option("--out", required=True, type=PATH, metavar="FILE.csv", help="Gets path, predicted and score.")
@click.option("--root", type=PATH, metavar="DIR", help="Where a manifest's paths start. Default: its own folder.")
@click.option("--table", type=PATH, metavar="FILE", help="The features, for a model of a `table` operator.")
@click.option(
    "--by",
    type=click.Choice(["image", "patient"]),
    default="image",
    help="`patient` gives a row for each patient or case.",
)
@runtime_options
def command(
    invocation: Invocation,
    model: Path,
    inputs: tuple[Path, ...],
    out: Path,
    root: Path | None,
    table: Path | None,
    by: str,
) -> None:
    """Score images, folders or manifests with a fitted model.

    \b
    Example:
      texbench predict elbp.model new_images/ --out predictions.csv
    """
    from texbench.cli.kinds import PREDICTIONS
    from texbench.data.rows import files_of
    from texbench.files import write_file
    from texbench.models.file import load_model
    from texbench.models.predict import predict_inputs
    from texbench.outputs import check_output
    from texbench.report.answers import new_predictions

    check_output(out, PREDICTIONS, [model, table, *inputs])
    fitted = load_model(model)
    scored, rows = predict_inputs(fitted, inputs, invocation.runtime(), root, table, by == "patient")
    invocation.warn(scored.findings.warnings)
    check_output(out, PREDICTIONS, files_of(rows))
    write_file(out, new_predictions(fitted.record, scored))
    data = " (simulated data)" if scored.findings.simulated else ""
    invocation.say(f"Wrote {len(scored.rows)} predictions to {out}{data}.")
