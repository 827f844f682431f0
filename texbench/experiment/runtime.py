"""How a job runs, as opposed to what it computes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from texbench.errors import UserError
from texbench.progress import Progress
from texbench.store import Store, feature_cache
from texbench.workers import Workers, available_cores


@dataclass(frozen=True)
class Runtime:
    workers: Workers
    cache: Store | None
    #: Told of a long run before it starts.
    warn: Callable[[str], object] | None = None

    @classmethod
    def of(cls, jobs: int | None, cache: Path | None, scheduler: str | None, progress: bool = False) -> "Runtime":
        if jobs is not None and jobs < 1:
            raise UserError(f"jobs is {jobs}. Give 1 or more, or None for all cores.")
        return cls(Workers(jobs or available_cores(), Progress(progress), scheduler), feature_cache(cache))
