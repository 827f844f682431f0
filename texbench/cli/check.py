from pathlib import Path

import click

from texbench.cli.console import complain, warn
from texbench.cli.shared import PATH, Invocation, config_options
from texbench.errors import UserError


@click.command("check")
@click.argument("config", type=PATH)
@config_options
def command(invocation: Invocation, config: Path) -> int | None:
    """List every problem in a study, or else its counts and size.

    It reads the config, the manifest and every image, and draws the folds. `run` makes the same checks.

    \b
    Example:
      texbench check my_study.yaml
    """
    from texbench.experiment.study import check
    from texbench.report.terminal import study_text

    runtime = invocation.runtime()
    try:
        with runtime.workers.started():
            study = check(invocation.config(config), runtime)
    except UserError as error:
        return complain(error.problems)
    warn(study.findings.warnings)
    invocation.say(study_text(study))
    return None
