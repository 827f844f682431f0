from pathlib import Path

import click

from texbench.cli.shared import PATH, Invocation, config_options
from texbench.errors import UserError


@click.command("features")
@click.argument("config", type=PATH)
@click.option("--out", required=True, type=PATH, metavar="FILE", help="A .npz or .csv file.")
@config_options
def command(invocation: Invocation, config: Path, out: Path) -> None:
    """Write every image's features, with histograms as raw counts.

    \b
    Example:
      texbench features my_study.yaml --out features.npz
    """
    from texbench.cli.kinds import FEATURE_ARCHIVE, feature_table
    from texbench.data.rows import files_of
    from texbench.experiment.export import FEATURE_FORMATS, write_features
    from texbench.experiment.study import check
    from texbench.outputs import check_output

    if out.suffix.lower() not in FEATURE_FORMATS:
        raise UserError(f"--out {out}: the name says which format to write. End it in .npz or .csv.")
    options, runtime = invocation.config(config), invocation.runtime()
    operators = [operator.name for operator in options.operators]
    kind = FEATURE_ARCHIVE if out.suffix.lower() == ".npz" else feature_table(operators)
    check_output(out, kind, [config, *options.input_files])
    with runtime.workers.started():
        study = check(options, runtime, validating=False)
        check_output(out, kind, files_of(study.cohort.rows))
        write_features(study, out)
    invocation.warn(study.findings.warnings)
    images = "simulated images" if study.findings.simulated else "images"
    invocation.say(f"Wrote the features of {len(study.cohort.rows)} {images} to {out}.")
