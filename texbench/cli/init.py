import shlex
from pathlib import Path

import click

from texbench.cli.shared import PATH
from texbench.errors import UserError


@click.command("init")
@click.argument("folder", required=False, type=PATH)
@click.option(
    "--pattern",
    "patterns",
    multiple=True,
    metavar="REGEX",
    help="Finds the named groups label, patient, case, frame or split in file names or paths. Repeatable.",
)
@click.option(
    "--sheet", "sheets", multiple=True, type=PATH, metavar="FILE", help="A label sheet. Repeatable. Default: FOLDER's."
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=NAME",
    help="A column of a sheet, such as label=Finding; or mask=none, to do without. Repeatable.",
)
@click.option("--exclude", "excluded", multiple=True, metavar="GLOB", help="Files or folders to leave out. Repeatable.")
@click.option("--only-masked", is_flag=True, help="Leave out the images that have no mask.")
@click.option("--positive", metavar="LABEL", help="The class that sensitivity and ROC refer to.")
@click.option("--independent", is_flag=True, help="Every image is of another patient, so no ids are needed.")
@click.option(
    "--example", metavar="NAME", help="Write a shipped config instead: celiac_lopo, celiac_full or glaucoma_roc."
)
@click.option("--out", type=PATH, default=".", metavar="DIR", help="Where to write. Default: the current folder.")
def command(
    folder: Path | None,
    patterns: tuple[str, ...],
    sheets: tuple[Path, ...],
    columns: tuple[str, ...],
    excluded: tuple[str, ...],
    only_masked: bool,
    positive: str | None,
    independent: bool,
    example: str | None,
    out: Path,
) -> None:
    """Write a manifest and a config for a folder of images.

    Labels and patients come from label sheets, from the names of folders and files, or from DICOM headers.
    It shows what it inferred. Where a choice is yours, it prints commands to copy. It never overwrites.

    \b
    Example:
      texbench init my_images --sheet labels.xlsx --exclude drawings
    """
    from texbench.scaffold.hints import Hints
    from texbench.scaffold.study_files import write_example, write_study

    if malformed := [column for column in columns if not all(column.partition("="))]:
        raise UserError(f"--column {malformed[0]}: write it as ROLE=NAME, such as label=Finding.")
    pairs = tuple(column.partition("=")[::2] for column in columns)
    hints = Hints(patterns, sheets, pairs, excluded, only_masked, positive, independent)
    if example and hints != Hints():
        raise UserError("--example writes a shipped config as it is. Leave out the options that describe a folder.")
    scaffold = write_example(example, folder or out) if example else write_study(folder or Path(), out, hints)
    for line in scaffold.inferred:
        click.echo(f"- {line}")
    click.echo(f"Wrote {' and '.join(map(str, scaffold.written))}.")
    for line in scaffold.missing:
        click.echo(f"To do: {line}")
    click.echo(f"{'Then' if scaffold.missing else 'Next'}: texbench run {shlex.quote(str(scaffold.config))}")
