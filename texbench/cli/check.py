from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from texbench.cli.console import complain, warn
from texbench.cli.shared import PATH, Invocation, config_options
from texbench.errors import UserError

if TYPE_CHECKING:
    from texbench.config import Config
    from texbench.experiment.runtime import Runtime

_SIGNATURE = "texbench check --preview"


@click.command("check")
@click.argument("config", type=PATH)
@click.option("--preview", type=PATH, metavar="FILE.png", help="Draw what the operators will see.")
@config_options
def command(invocation: Invocation, config: Path, preview: Path | None) -> int | None:
    """List every problem in a study, or else its counts, memory and time.

    It reads the config, the manifest and every image, and draws the folds. `run` makes the same checks.
    --preview draws masks, crops and patches on a spread of the images, even if the study has problems.

    \b
    Example:
      texbench check my_study.yaml --preview preview.png
    """
    from texbench.experiment.study import check
    from texbench.report.terminal import study_text

    runtime = invocation.runtime()
    try:
        with runtime.workers.started():
            options = invocation.config(config)
            if preview:
                _write_preview(preview, options, config, runtime, invocation)
            study = check(options, runtime)
    except UserError as error:
        return complain(error.problems)
    warn(study.findings.warnings)
    invocation.say(study_text(study, runtime.workers.jobs))
    return None


def _write_preview(out: Path, options: "Config", config: Path, runtime: "Runtime", invocation: Invocation) -> None:
    from texbench.files import write_file
    from texbench.outputs import check_output, signed_png
    from texbench.report.preview import draw_preview

    if out.suffix.lower() != ".png":
        raise UserError(f"--preview {out}: the preview is a PNG file. End its name in .png.")
    check_output(out, signed_png(_SIGNATURE), [config, *options.input_files])
    drawn = None
    # The checks that follow meet the same problem, and list it with all the others.
    with suppress(UserError):
        drawn = draw_preview(options.dataset, runtime, _SIGNATURE)
    if drawn is None:
        warn([f"{out} was not written, since no image could be prepared."])
        return
    write_file(out, drawn.png)
    invocation.say(f"Drew {drawn.summary} in {out}. {drawn.key}".strip() + "\n")
