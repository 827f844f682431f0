"""Options that several commands take."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from texbench.cli.console import warn
from texbench.errors import abridged

if TYPE_CHECKING:
    from texbench.config import Config
    from texbench.experiment.runtime import Runtime

PATH = click.Path(path_type=Path, readable=False)
Command = Callable[..., int | None]

cache_option = click.option(
    "--cache", type=PATH, metavar="DIR", help="The feature cache. Default: TEXBENCH_CACHE, or your cache folder."
)
_RUNTIME_OPTIONS = [
    click.option(
        "--jobs", type=click.IntRange(1, 4096), metavar="N", help="Default: the cores that this process may use."
    ),
    cache_option,
    click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
    click.option("--quiet", is_flag=True, help="Print only warnings and errors."),
]
_CONFIG_OPTIONS = [
    click.option("--manifest", type=PATH, metavar="FILE", help="Replace the config's data source."),
    click.option("--positive", metavar="LABEL", help="The class that sensitivity and ROC refer to."),
    click.option(
        "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a config key, such as dataset.resize=256."
    ),
]


@dataclass(frozen=True)
class Invocation:
    jobs: int | None
    cache: Path | None
    scheduler: str | None
    quiet: bool
    manifest: Path | None = None
    positive: str | None = None
    settings: tuple[str, ...] = ()

    def config(self, file: Path) -> "Config":
        from texbench.config import Overrides, load_config

        return load_config(file, Overrides(self.manifest, self.positive, self.settings))

    def runtime(self) -> "Runtime":
        from texbench.experiment.runtime import Runtime

        runtime = Runtime.of(self.jobs, self.cache, self.scheduler, progress=not self.quiet)
        return replace(runtime, warn=lambda warning: warn([warning]))

    def say(self, text: str) -> None:
        if not self.quiet:
            click.echo(text)

    def warn(self, warnings: list[str]) -> None:
        warn(abridged(warnings))


def _bundling(options: list[Any]) -> Callable[[Command], Command]:
    """Add the options to a command, which receives them as one Invocation."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**values: Any) -> int | None:
            shared = {field.name: values.pop(field.name) for field in fields(Invocation) if field.name in values}
            return command(Invocation(**shared), **values)

        for option in reversed(options):
            bundled = option(bundled)
        return bundled

    return decorate


runtime_options = _bundling(_RUNTIME_OPTIONS)
config_options = _bundling(_CONFIG_OPTIONS + _RUNTIME_OPTIONS)
