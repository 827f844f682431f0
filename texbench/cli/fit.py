from pathlib import Path

import click

from texbench.cli.shared import PATH, Invocation, config_options
from texbench.errors import listing


@click.command("fit")
@click.argument("config", type=PATH)
@click.option("--out", required=True, type=PATH, metavar="MODEL", help="The model file to write.")
@click.option("--operator", metavar="NAME", help="Which operator, where the config has several.")
@click.option("--classifier", metavar="NAME", help="Which classifier, where the config has several.")
@config_options
def command(invocation: Invocation, config: Path, out: Path, operator: str | None, classifier: str | None) -> None:
    """Select and fit one model on the train rows.

    Without a split, all rows train. `run` estimates how well this model will do.

    \b
    Example:
      texbench fit configs/celiac_lopo.yaml --operator elbp --out elbp.model
    """
    from texbench.cli.kinds import MODEL
    from texbench.data.rows import files_of
    from texbench.models.file import save_model
    from texbench.models.fit import fit_model
    from texbench.outputs import check_output

    options = invocation.config(config)
    check_output(out, MODEL, [config, *options.input_files])
    model, study = fit_model(options, invocation.runtime(), operator, classifier)
    invocation.warn(study.findings.warnings)
    check_output(out, MODEL, files_of(study.cohort.rows))
    save_model(model, out)
    record = model.record
    images = "simulated images" if record.simulated else "images"
    if weights := [member.weight for member in record.model.members]:
        members = zip(record.operator.fused_shares(), weights, strict=True)
        choices = "the weights " + listing((f"{name} {weight:.2f}" for name, weight in members), 12)
    else:
        choices = f"{record.classifier.parameter} = {record.model.parameter:g} and {listing(record.blocks, 10)}"
    invocation.say(
        f"Fitted {record.operator.name} + {record.classifier.title} on {len(model.labels)} {images}, with {choices}. "
        f"Wrote {out}."
    )
