"""How much memory this process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_MEGABYTE = 2**20


def available_bytes(root: Path = Path("/")) -> int:
    """The machine's memory, or less under `ulimit -v`, in a container or in a SLURM job."""
    limits = [psutil.virtual_memory().total, *_slurm_limits()]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    with suppress(OSError, ValueError):
        for file in _cgroup_limit_files(root):
            # A group with no limit lacks the file, or has "max" in it.
            with suppress(OSError, ValueError):
                limits.append(int(file.read_text()))
    return min(limit for limit in limits if limit > 0)


def _slurm_limits() -> Iterator[int]:
    """A site may enforce these by polling, with no cgroup."""
    with suppress(KeyError, ValueError):
        yield int(os.environ["SLURM_MEM_PER_NODE"]) * _MEGABYTE
    with suppress(KeyError, ValueError):
        yield int(os.environ["SLURM_MEM_PER_CPU"]) * int(os.environ["SLURM_CPUS_ON_NODE"]) * _MEGABYTE


def _cgroup_limit_files(root: Path) -> Iterator[Path]:
    """Of this process's group and every group above it, in both versions of cgroups."""
    mounts = [line.split() for line in (root / "proc/self/mountinfo").read_text(errors="replace").splitlines()]
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            file_system, name = "cgroup2", "memory.max"
        elif "memory" in controllers.split(","):
            file_system, name = "cgroup", "memory.limit_in_bytes"
        else:
            continue
        # A container mounts only the part of the tree that starts at its own group.
        for _, _, _, top, mount_point, *details in mounts:
            if details[details.index("-") + 1] == file_system and PurePosixPath(group).is_relative_to(top):
                inside = PurePosixPath(group).relative_to(top)
                yield from (root / mount_point.lstrip("/") / level / name for level in (inside, *inside.parents))
