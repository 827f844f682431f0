"""A disposable store of checksummed files, which features and compiled kernels share."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
import xxhash

PACKAGE = Path(__file__).parent
_CHECKSUM_BYTES = 8
_ENTRY = "[0-9a-f]" * 32 + ".texbench*"


def user_cache_folder() -> Path:
    return platformdirs.user_cache_path("texbench")


def digest(*parts: object) -> str:
    """A key for values whose `repr` says all there is to say about them."""
    return xxhash.xxh3_128_hexdigest(repr(parts).encode())


@cache
def source_digest(*paths: Path) -> str:
    """A key that changes when any Python file at or under the paths does."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    return xxhash.xxh3_128_hexdigest(b"".join(file.read_bytes() for file in files))


@dataclass(frozen=True)
class Store:
    """Bytes by key. A missing, damaged or unwritable entry is a miss, never an error."""

    folder: Path

    def read(self, key: str) -> bytes | None:
        try:
            entry = self._file(key).read_bytes()
        except OSError:
            return None
        checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        return payload if checksum == _checksum(key, payload) else None

    def write(self, key: str, payload: bytes) -> None:
        """In place: an entry that is read half written, or that two writers have mixed, fails its checksum."""
        file = self._file(key)
        try:
            if not self.folder.is_dir():
                self.folder.mkdir(parents=True, exist_ok=True)
            file.write_bytes(_checksum(key, payload) + payload)
        except OSError:
            with suppress(OSError):
                file.unlink()

    def files(self) -> list[Path]:
        """The entries, and nothing else that the folder may hold."""
        return list(self.folder.glob(_ENTRY))

    def _file(self, key: str) -> Path:
        return self.folder / f"{key}.texbench"


def feature_cache(folder: Path | None = None) -> Store:
    return Store((folder or Path(os.environ.get("TEXBENCH_CACHE") or user_cache_folder())).absolute() / "features")


def _checksum(key: str, payload: bytes) -> bytes:
    return xxhash.xxh3_64_digest(payload, seed=int(key[:16], 16))
