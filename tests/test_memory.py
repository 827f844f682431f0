"""Limits, on mock trees of /proc and /sys."""

from pathlib import Path

import psutil
import pytest

from texbench.memory import available_bytes

V1 = "36 25 0:31 {} /sys/fs/cgroup/memory rw,nosuid shared:15 - cgroup cgroup rw,memory"
V2 = "30 23 0:26 {} /sys/fs/cgroup rw,nosuid - cgroup2 cgroup2 rw"


@pytest.fixture(autouse=True)
def outside_slurm(monkeypatch):
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    "mount, groups, limits",
    [
        (V2.format("/"), "0::/", {"memory.max": 5000}),
        (V2.format("/"), "0::/job/step", {"job/memory.max": 5000, "job/step/memory.max": "max", "b/memory.max": 1}),
        (V2.format("/"), "0::/job/step", {"job/memory.max": 9000, "job/step/memory.max": 5000}),
        (
            V1.format("/"),
            "5:cpu,cpuacct:/b\n4:memory:/slurm/job_7/step_0\n0::/",
            {"memory/slurm/job_7/memory.limit_in_bytes": 5000, "memory/b/memory.limit_in_bytes": 1},
        ),
        (V1.format("/docker/ab"), "4:memory:/docker/ab/inner", {"memory/inner/memory.limit_in_bytes": 5000}),
    ],
)
def test_the_tightest_group_above_the_process_sets_the_limit(mount, groups, limits, tmp_path):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in {"proc/self/mountinfo": mount, "proc/self/cgroup": groups, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{content}\n")
    assert available_bytes(tmp_path) == 5000


def test_slurm_sets_the_limit_unless_it_grants_the_whole_node(monkeypatch, tmp_path):
    unlimited = available_bytes(tmp_path)
    assert 2**28 < unlimited <= psutil.virtual_memory().total
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert available_bytes(tmp_path) == unlimited
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    assert available_bytes(tmp_path) == 100 * 2**20
    monkeypatch.delenv("SLURM_MEM_PER_NODE")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "20")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "3")
    assert available_bytes(tmp_path) == 60 * 2**20
