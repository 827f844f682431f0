"""How a job runs, as opposed to what it computes."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from texbench.store import Store, user_cache_folder
from texbench.workers import Workers


def feature_cache(folder: Path | None = None) -> Store:
    return Store((folder or Path(os.environ.get("TEXBENCH_CACHE") or user_cache_folder())).absolute() / "features")


@dataclass(frozen=True)
class Runtime:
    workers: Workers = field(default_factory=Workers)
    cache: Store | None = field(default_factory=feature_cache)
