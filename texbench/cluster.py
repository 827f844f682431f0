"""Running tasks on the workers of a Dask scheduler, and only on those that hold the same code."""

import io
import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import cv2
from distributed import Client, Future, KilledWorker, get_worker

from texbench.errors import UserError, listing
from texbench.store import source_digest

#: Those that decode images or compute numbers, beside OpenCV, which is distributed under several names.
_LIBRARIES = (
    *("numba", "numpy", "scikit-learn", "scipy"),
    *("imagecodecs", "pillow", "tifffile"),
    *("pydicom", "pyjpegls", "pylibjpeg-libjpeg", "pylibjpeg-openjpeg", "python-gdcm"),
)
_POLL_SECONDS = 2
#: The first worker may be waiting in a batch queue. Later on, one has only to restart.
_FIRST_WORKER_SECONDS, _NEXT_WORKER_SECONDS = 3600, 300


@dataclass
class Cluster:
    address: str
    client: Any
    patience: float = _FIRST_WORKER_SECONDS

    def run(self, task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Results in order. The task and all its items travel once to each worker, with whatever they share."""
        stream = io.BytesIO()
        pickler = _Pickler(stream)
        pickler.dump((task, items))
        code = {package: _source_of(package) for package in pickler.packages}
        with self._explaining_failures():
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                # Submitted, not scattered: the scheduler keeps it, so it is not lost with a worker.
                job = self.client.submit(bytes, stream.getvalue(), pure=False)
            futures = self.client.map(
                _guarded(code, _library_versions()), range(len(items)), [job] * len(items), pure=False
            )
            for future in futures:
                yield self._result(future)
                self.patience = _NEXT_WORKER_SECONDS

    def _result(self, future: Future[Any]) -> Any:
        while not future.done():
            with suppress(TimeoutError):
                return future.result(_POLL_SECONDS)
            try:
                self.client.wait_for_workers(1, self.patience)
            except TimeoutError:
                raise UserError(
                    f"--scheduler {self.address}: it has had no running worker for {self.patience:g} s. "
                    "Start workers, or see in their logs whether they ran out of memory or time."
                ) from None
        return future.result()

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise UserError(
                f"--scheduler {self.address}: Dask gave up a task, because every worker that tried it died. "
                "The usual cause is too little memory: raise the workers' --memory-limit, or set `resize`."
            ) from None
        except (Exception, CancelledError) as error:
            if self.client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise UserError(
                f"--scheduler {self.address}: the scheduler went away, or cancelled the work. "
                "Start it and run again. Features that were finished are in the cache."
            ) from None


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"--scheduler {address}: {error}. Give the address that `dask scheduler` printed.") from None
    try:
        yield Cluster(address, client)
    finally:
        # A client that is trying to reconnect would log a traceback.
        logger = logging.getLogger("distributed.client")
        was_disabled, logger.disabled = logger.disabled, True
        with suppress(OSError):
            client.close(timeout=_POLL_SECONDS)
        logger.disabled = was_disabled


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the packages that a worker must hold too: texbench, and those that extend its classes."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.packages = {"texbench"}

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        # A class that is sent whole, as one from a notebook is, cannot differ.
        if isinstance(value, type) and reduced is NotImplemented:
            self.packages |= {_package(base) for base in value.__mro__ if "texbench" in map(_package, base.__mro__)}
        return reduced


def _package(owner: type) -> str:
    return owner.__module__.partition(".")[0]


def _source_of(package: str) -> str | None:
    if (spec := util.find_spec(package)) is None:
        return None
    return source_digest(*map(Path, spec.submodule_search_locations or [str(spec.origin)]))


@cache
def _library_versions() -> dict[str, str]:
    versions = {"OpenCV": cv2.__version__}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _guarded(code: dict[str, str | None], versions: dict[str, str]) -> Callable[[int, bytes], Any]:
    """Every task checks its own worker, so one that joins late is checked too."""

    # A nested function is sent whole, and so runs even where texbench is too old to have this module.
    def texbench_task(index: int, job: bytes) -> Any:
        try:
            from texbench.cluster import differences, unpacked
        except ImportError as error:
            different = [f"texbench ({error})"]
        else:
            different = differences(code, versions)
        if different:
            raise UserError(
                f"the Dask worker at {get_worker().address} differs from this machine in {listing(different)}. "
                "Install the same code for every worker, and restart them."
            )
        task, items = unpacked(job)
        return task(items[index])

    return texbench_task


def differences(code: dict[str, str | None], versions: dict[str, str]) -> list[str]:
    """Between this process and the one that sent a task. A missing library can cause no wrong number, so may pass."""
    sources = [f"the source of {package}" for package in sorted(code) if _source_of(package) != code[package]]
    libraries = [
        f"{name} ({version}, not {versions[name]})"
        for name, version in _library_versions().items()
        if versions.get(name, version) != version
    ]
    return sources + libraries


@lru_cache(maxsize=1)
def unpacked(job: bytes) -> tuple[Callable[[Any], Any], Sequence[Any]]:
    return pickle.loads(job)
