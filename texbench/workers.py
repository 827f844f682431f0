"""Parallel work: joblib or Dask for whole tasks, and one pool of threads for the kernels inside them."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import cv2
import joblib
from threadpoolctl import threadpool_limits

from texbench.errors import UserError
from texbench.progress import Progress

if TYPE_CHECKING:
    from texbench.cluster import Cluster

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CLUSTER: ContextVar["Cluster"] = ContextVar("cluster")
_POOL_NAME = "texbench-step"


def available_cores() -> int:
    return joblib.cpu_count()


@dataclass(frozen=True)
class Workers:
    jobs: int = field(default_factory=available_cores)
    progress: Progress = field(default_factory=Progress)
    #: The address of a Dask scheduler, whose workers then run the tasks.
    scheduler: str | None = None

    @contextmanager
    def started(self) -> Iterator[None]:
        """Keep libraries from adding threads of their own, and connect to the cluster if there is one."""
        with ExitStack() as stack:
            stack.enter_context(threadpool_limits(1))
            stack.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
            if self.scheduler:
                stack.enter_context(_cluster(self.scheduler))
            yield

    @property
    def within_task(self) -> "Workers":
        """The threads that one task may share its steps with."""
        return SERIAL if self.scheduler else Workers(self.jobs)

    def run(
        self, task: Callable[[Item], Outcome], items: Iterable[Item], title: str, total: int, one_by_one: bool = False
    ) -> list[Outcome]:
        """Results in order. Kernels release the GIL, so threads suffice and nothing is copied."""
        outcomes: Iterable[Outcome]
        if self.scheduler:
            outcomes = _CLUSTER.get().run(task, list(items))
        else:
            jobs = 1 if one_by_one else min(self.jobs, max(total, 1))
            parallel = joblib.Parallel(jobs, prefer="threads", return_as="generator", batch_size=1)
            outcomes = parallel(joblib.delayed(task)(item) for item in items)
        return list(self.progress.of(outcomes, title, total))

    def split(self, step: Callable[[Item], Outcome], parts: Iterable[Item]) -> list[Outcome]:
        """Share one short step between threads. joblib polls every 10 ms, longer than most steps take."""
        parts = list(parts)
        # A step of a step would wait for the pool's threads while it holds one of them.
        if min(self.jobs, len(parts)) <= 1 or threading.current_thread().name.startswith(_POOL_NAME):
            return [step(part) for part in parts]
        return list(_pool(self.jobs, os.getpid()).map(step, parts))


SERIAL = Workers(jobs=1)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process: a forked child inherits its parent's pool, but not the threads."""
    return ThreadPoolExecutor(threads, _POOL_NAME)


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from texbench.cluster import connected
    except ImportError:
        raise UserError('--scheduler needs Dask. Add the extra; in a clone: pip install ".[cluster]"') from None
    with connected(address) as cluster:
        token = _CLUSTER.set(cluster)
        try:
            yield
        finally:
            _CLUSTER.reset(token)
