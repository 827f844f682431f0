from pathlib import Path
from typing import Any

import click

from texbench.cli.shared import PATH
from texbench.errors import UserError


@click.command("simulate")
@click.argument("kind", type=click.Choice(["celiac", "glaucoma"], case_sensitive=False))
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--patients", type=int, help="In all. Default: as in the paper.")
@click.option("--images", type=int, help="In all. Default: as many a patient as in the paper.")
@click.option(
    "--effect", type=float, default=1, show_default=True, help="The class signal. 0 leaves only the patient signal."
)
@click.option("--seed", type=int, default=0, show_default=True)
def command(kind: str, folder: Path, **options: Any) -> None:
    """Write a simulated cohort and DIR/manifest.csv.

    \b
    Example:
      texbench simulate celiac null_cohort --effect 0
    """
    from pydantic import ValidationError

    from texbench.progress import Progress
    from texbench.simulated import SIMULATIONS
    from texbench.simulated.export import write_simulated
    from texbench.workers import Workers

    try:
        simulation = SIMULATIONS[kind](**options)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            # The one check that spans two options has no location, and asks for more images.
            option = problem["loc"][0] if problem["loc"] else "images"
            problems.append(f"--{option}: {problem['msg'].removeprefix('Value error, ')}")
        raise UserError(*problems) from None
    images = write_simulated(simulation, folder, Workers(progress=Progress(shown=True)))
    click.echo(f"Wrote {images} simulated images and {folder / 'manifest.csv'}.")
