from contextlib import suppress
from pathlib import Path

import click

from texbench.cli.shared import cache_option
from texbench.errors import UserError


@click.group("cache")
def command() -> None:
    """Show or empty the feature cache.

    \b
    Example:
      texbench cache info
    """


@command.command()
@cache_option
def info(cache: Path | None) -> None:
    """Show where the cache is, and its size.

    \b
    Example:
      texbench cache info --cache /scratch/texbench
    """
    from texbench.store import feature_cache

    store, sizes = feature_cache(cache), []
    for file in store.files():
        # Another run may be replacing it.
        with suppress(FileNotFoundError):
            sizes.append(file.stat().st_size)
    click.echo(f"{store.folder}: {len(sizes)} entries, {sum(sizes) / 2**20:.1f} MB")


@command.command()
@cache_option
def clear(cache: Path | None) -> None:
    """Delete the cached features, and no other file.

    \b
    Example:
      texbench cache clear
    """
    from texbench.store import feature_cache

    store = feature_cache(cache)
    files = store.files()
    try:
        for file in files:
            file.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{error.filename}: cannot delete it ({error.strerror}). Check its permissions.") from None
    click.echo(f"{store.folder}: deleted {len(files)} entries")
