"""Messages and exit statuses."""

import traceback
from collections.abc import Callable, Sequence

import click

from texbench.errors import UserError, abridged

DONE, DIFFERENT, BAD_INPUT, FAILED, INTERRUPTED = 0, 1, 2, 3, 130


def attempt(action: Callable[[], int | None]) -> int:
    """Run a command, or one item of a batch, and turn its failure into a message and a status."""
    try:
        return action() or DONE
    except UserError as error:
        return complain(abridged(error.problems))
    except MemoryError:
        return complain(["the job ran out of memory. Lower --jobs, set `resize`, or keep fewer images with `where`."])
    except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
        raise
    except Exception:  # Python's own status for this, 1, would pass for a difference found by `verify`.
        traceback.print_exc()
        return FAILED


def complain(problems: Sequence[str]) -> int:
    click.echo("\n".join(f"error: {problem}" for problem in problems), err=True)
    return BAD_INPUT


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        click.echo(f"warning: {warning}", err=True)
