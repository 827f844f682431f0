"""Drawing on a second core. A helper process loads Matplotlib while the validation runs, and then draws.

The helper only saves time. Where there is none, or it fails, this process draws the same figures.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from texbench.report.figures.chart import Album, Chart, Drawing, Lettering


@dataclass(frozen=True)
class Painter:
    helper: "subprocess.Popen[bytes] | None" = None

    def start(self, album: Album) -> Callable[[], dict[str, Drawing]]:
        """Returns what waits for the drawings."""
        # Fallback fonts are known only to the process that found them.
        if self.helper and self.helper.stdin and not album.lettering.families:
            with suppress(OSError):
                self.helper.stdin.write(pickle.dumps(album))
                self.helper.stdin.flush()
                return partial(self._collect, album)
        return partial(_draw, album)

    def _collect(self, album: Album) -> dict[str, Drawing]:
        assert self.helper and self.helper.stdout
        try:
            return pickle.load(self.helper.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.helper.kill()
            return _draw(album)


@contextmanager
def painter_for(jobs: int) -> Iterator[Painter]:
    helper = _start_helper() if jobs > 1 and "matplotlib" not in sys.modules else None
    try:
        yield Painter(helper)
    finally:
        if helper:
            with suppress(OSError), helper:
                helper.kill()


def _start_helper() -> "subprocess.Popen[bytes] | None":
    """A fresh interpreter, since forking is unsafe beside threads. It ends by itself when this process does."""
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
    except OSError:
        return None


def _draw(album: Album) -> dict[str, Drawing]:
    from texbench.report.figures.drawing import draw_album

    return draw_album(album)


def _serve() -> None:
    gc.set_threshold(500_000)
    # The first drawing loads the fonts and both file formats.
    _draw(Album({"first": Chart(1)}, Lettering(), simulated=True))
    with suppress(EOFError):
        while True:
            sys.stdout.buffer.write(pickle.dumps(_draw(pickle.load(sys.stdin.buffer))))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
