"""Prepared pictures, kept from the survey until the extraction, so that their files are decoded once."""

import os
import pickle
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

from texbench.images.picture import Picture

_MOST_DISK_BYTES = 2**34
#: Of larger pictures, too few would fit to repay the memory.
_MOST_PICTURE_BYTES = 2**23


class Shelf:
    """The first pictures stay in memory. The rest go to a temporary file if `spills`, or else are not kept."""

    def __init__(self, memory_bytes: int = 0, spills: bool = False) -> None:
        self._memory_left, self._spills, self._lock = memory_bytes, spills, threading.Lock()
        self._in_memory: dict[str, Picture] = {}
        self._offsets: dict[str, int] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process would keep pictures that nobody comes back for.
        return Shelf, ()

    def put(self, key: str, picture: Picture) -> None:
        # Masks and the grey plane take as much again.
        size = 2 * sum(part.planes.nbytes for part in (picture, picture.uncropped) if part)
        with self._lock:
            if size <= min(self._memory_left, _MOST_PICTURE_BYTES):
                self._memory_left -= size
                self._in_memory[key] = picture
            elif self._spills:
                # Without room on the disk, the image is decoded again.
                with suppress(OSError):
                    self._spill(key, picture, size)

    def pop(self, key: str) -> Picture | None:
        with self._lock:
            if key not in self._offsets:
                return self._in_memory.pop(key, None)
            self._file.seek(self._offsets.pop(key))
            return pickle.load(self._file)

    def clear(self) -> None:
        self._in_memory.clear()
        self._offsets.clear()
        if file := self.__dict__.pop("_file", None):
            file.close()

    def _spill(self, key: str, picture: Picture, size: int) -> None:
        offset = self._file.seek(0, os.SEEK_END)
        # The temporary folder may itself be in memory, so most of it is left free.
        if offset + size <= min(shutil.disk_usage(tempfile.gettempdir()).free // 3, _MOST_DISK_BYTES):
            content = pickle.dumps(picture, pickle.HIGHEST_PROTOCOL)
            if self._file.write(content) == len(content):
                self._offsets[key] = offset

    @cached_property
    def _file(self) -> IO[bytes]:
        """It has no name, so no other user can read it, and it is gone however the process ends."""
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
