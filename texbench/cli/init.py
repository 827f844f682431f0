import shlex
from pathlib import Path

import click

from texbench.cli.shared import PATH
from texbench.errors import UserError


@click.command("init")
@click.argument("folder", required=False, type=PATH)
@click.option(
    "--pattern", metavar="REGEX", help="Finds the named groups label, patient, frame or split in file names or paths."
)
@click.option("--sheet", type=PATH, metavar="FILE", help="A label sheet. Default: the one in FOLDER, if any.")
@click.option(
    "--column", "columns", multiple=True, metavar="ROLE=NAME", help="A column of the sheet, such as label=Finding."
)
@click.option("--positive", metavar="LABEL", help="The class that sensitivity and ROC refer to.")
@click.option("--independent", is_flag=True, help="Every image is of another patient, so no ids are needed.")
@click.option(
    "--example", metavar="NAME", help="Write a shipped config instead: celiac_lopo, celiac_full or glaucoma_roc."
)
@click.option("--out", type=PATH, default=".", metavar="DIR", help="Where to write. Default: the current folder.")
def command(
    folder: Path | None,
    pattern: str | None,
    sheet: Path | None,
    columns: tuple[str, ...],
    positive: str | None,
    independent: bool,
    example: str | None,
    out: Path,
) -> None:
    """Write a manifest and a config for a folder of images.

    Labels and patients come from a label sheet, from --pattern, or from class and patient folders.
    It shows what it inferred, never invents patient ids, and never overwrites.

    \b
    Example:
      texbench init my_images --pattern '(?P<patient>[^_]+)_'
    """
    from texbench.scaffold.study_files import Hints, write_example, write_study

    if malformed := [each for each in columns if not all(each.partition("="))]:
        raise UserError(f"--column {malformed[0]}: write it as ROLE=NAME, such as label=Finding.")
    hints = Hints(pattern, sheet, dict(each.split("=", 1) for each in columns), positive, independent)
    if example and hints != Hints():
        raise UserError("--example writes a shipped config as it is. Leave out the options that describe a folder.")
    scaffold = write_example(example, folder or out) if example else write_study(folder or Path(), out, hints)
    for line in scaffold.inferred:
        click.echo(f"- {line}")
    click.echo(f"Wrote {' and '.join(map(str, scaffold.written))}.")
    for line in scaffold.missing:
        click.echo(f"To do: {line}")
    click.echo(f"{'Then' if scaffold.missing else 'Next'}: texbench run {shlex.quote(str(scaffold.config))}")
