"""The command line. Each command imports the library only when it runs, so that --help is instant."""

import gc
import os
import sys

import click

from texbench import __version__
from texbench.cli import cache, check, evaluate, explain, features, fit, init, predict, run, schema, simulate, verify
from texbench.cli.console import INTERRUPTED, attempt


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> None:
        try:
            context.exit(attempt(lambda: super(_Commands, self).invoke(context)))
        except KeyboardInterrupt:
            click.echo("Interrupted. Earlier results are whole, and a rerun picks up the cached features.", err=True)
            sys.stdout.flush()
            # Threads may still be inside kernels, and a normal exit would wait for them.
            os._exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="texbench")
def texbench() -> None:
    """Texture classification of medical images, with a score that holds on new patients.

    \b
    Example:
      texbench init my_images
      texbench run my_images.yaml
    """


for _module in (init, check, run, verify, features, fit, predict, evaluate, explain, simulate, cache, schema):
    texbench.add_command(_module.command)


def main() -> None:
    # --jobs alone decides how many threads run. BLAS reads these when it loads.
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1"))
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports create many objects and little garbage. Searching them, now and at exit, takes a fifth of a short run.
    gc.set_threshold(500_000)
    try:
        texbench(prog_name="texbench")
    finally:
        gc.freeze()
