from pathlib import Path

import click

from texbench.cli.shared import PATH, Invocation, runtime_options


@click.command("explain")
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, required=True, type=PATH, metavar="INPUT...")
@click.option("--out", required=True, type=PATH, metavar="DIR", help="Gets a .png and a .npz file for each image.")
@click.option("--root", type=PATH, metavar="DIR", help="Where a manifest's paths start. Default: its own folder.")
@runtime_options
def command(invocation: Invocation, model: Path, inputs: tuple[Path, ...], out: Path, root: Path | None) -> None:
    """Draw where in each image the evidence for each class lies.

    Evidence is how far a class's score falls when a part of the image is left out.

    \b
    Example:
      texbench explain my.model new_images/ --out maps
    """
    from texbench.files import check_writable, writing_to
    from texbench.models.explain import explainable_inputs
    from texbench.models.file import load_model
    from texbench.report.explanation_files import write_explanations

    with writing_to(out):
        check_writable(out, out)
    fitted, runtime = load_model(model), invocation.runtime()
    with runtime.workers.started():
        images = explainable_inputs(fitted, inputs, runtime, root)
        invocation.warn(images.findings.warnings)
        classes, workers = fitted.record.classes, runtime.workers.within_task
        invocation.warn(write_explanations(images, classes, out, [model, *inputs], workers))
    data = " (simulated data)" if images.findings.simulated else ""
    invocation.say(f"Wrote {len(images.rows)} maps to {out}{data}.")
