"""One progress bar for a whole run, on a terminal."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

Item = TypeVar("Item")

_LOOK = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"


class Progress:
    def __init__(self, shown: bool = False) -> None:
        self._shown = shown
        self._bar: Any = None
        self._seconds: Mapping[str, float] = {}

    @contextmanager
    def planned(self, seconds: Mapping[str, float]) -> Iterator[None]:
        """Steps with these titles share one bar, by how long each is expected to take."""
        if not (self._shown and sys.stderr.isatty()):
            yield
            return
        from tqdm import tqdm

        # A little more than the sum, so that rounding cannot carry the bar past its end.
        with tqdm(total=1.001 * sum(seconds.values()), leave=False, bar_format=_LOOK, smoothing=0) as bar:
            self._bar, self._seconds = bar, seconds
            try:
                yield
            finally:
                self._bar = None

    def of(self, items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
        """A step outside a plan has a bar of its own."""
        with self.planned({title: 1}) if self._bar is None else nullcontext():
            if self._bar is not None:
                self._bar.set_description_str(title)
            for item in items:
                if self._bar is not None:
                    self._bar.update(self._seconds.get(title, 0) / total)
                yield item
