"""A real Dask scheduler and two worker processes, on loopback."""

import subprocess
import time

import psutil
import pytest
from distributed import Client, LocalCluster

from tests.support import COMMAND, cli, csv_files, refusal


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path.parent)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as started:
        monkeypatch.chdir(tmp_path)
        yield started


@pytest.fixture
def local(study):
    study.with_split().save(
        operators=["lbp", "eltp", "brief"], classifier=["knn", {"type": "svm", "C": 1}], statistics={"permutations": 6}
    )
    cli("run", study.file, "--out", "local", "--cache", "local_cache")
    return csv_files("local")


def executed(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_a_cluster_gives_the_same_bytes(study, local, cluster):
    done = subprocess.run(
        [*COMMAND, "run", "study/study.yaml", "--out", "remote", "--scheduler", cluster.scheduler_address, "--quiet"],
        timeout=200,
    )
    assert done.returncode == 0 and csv_files("remote") == local
    with Client(cluster) as client:
        assert min(executed(client).values()) > 10


def test_a_worker_may_be_killed_midway(study, local, cluster):
    with Client(cluster) as client:
        victim = psutil.Process(min(client.run(lambda: psutil.Process().pid).values()))
        process = subprocess.Popen(
            [*COMMAND, "run", study.file, "--out", "remote", "--scheduler", cluster.scheduler_address, "--quiet"]
        )
        while sum(executed(client).values()) < 80:
            assert process.poll() is None
            time.sleep(0.01)
        victim.kill()
        assert process.poll() is None and process.wait(200) == 0
    assert csv_files("remote") == local


def test_a_malformed_address_is_refused(study):
    assert "dask scheduler" in refusal("run", study.file, "--scheduler", "nonsense://127.0.0.1")
