"""A real Dask scheduler and worker processes, on loopback."""

import logging
import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

from tests.support import ROOT, cli, csv_files, refusal
from texbench import cluster as clusters
from texbench.errors import UserError
from texbench.workers import Workers

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"allowed_failures": 1, "dashboard": False},
    "threads_per_worker": 1,
    "silence_logs": logging.CRITICAL,
}


@pytest.fixture(scope="module")
def shared():
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def lone():
    """One worker thread, inside this process."""
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as cluster:
        yield cluster


def run_on(address, task, items):
    workers = Workers(scheduler=address)
    with workers.started():
        return workers.run(task, items, "tasks", len(items))


def executed(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_a_cluster_gives_the_same_bytes(study, shared):
    study.with_split().save(
        operators=["lbp", "brief"],
        classifier=["knn", {"type": "svm", "C": 1}],
        statistics={"permutations": 4, "intervals": False},
    )
    cli("run", study.file, "--out", "local", "--cache", "local_cache")
    cli("run", study.file, "--out", "remote", "--scheduler", shared.scheduler.address)
    assert csv_files("remote") == csv_files("local")
    assert sum(executed(shared).values()) > 40 and min(executed(shared).values()) > 0


def test_a_task_whose_worker_dies_is_run_again(shared, tmp_path):
    def dies_once(number):
        if number == 10 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return -number

    assert run_on(shared.scheduler.address, dies_once, range(20)) == [-number for number in range(20)]
    assert (tmp_path / "died").exists()


def test_a_task_that_kills_every_worker_ends_the_run(shared):
    with pytest.raises(UserError, match="Dask gave up a task"):
        run_on(shared.scheduler.address, os._exit, [1])


def test_one_worker_thread_is_used_and_gets_shared_objects_once(lone):
    features = np.zeros(1000)
    seen = run_on(
        lone.scheduler_address, lambda item: (threading.get_ident(), id(item[1])), list(enumerate([features] * 5))
    )
    [(thread, _)] = set(seen)
    assert thread != threading.get_ident()


def test_a_tasks_own_error_comes_through(lone):
    with pytest.raises(ZeroDivisionError):
        run_on(lone.scheduler_address, lambda number: 1 / number, [1, 0])


def test_losing_every_worker_or_the_scheduler_ends_the_run(lone, monkeypatch):
    monkeypatch.setattr(clusters, "_POLL_SECONDS", 0.05)
    lone.scale(0)
    while lone.scheduler.workers:
        time.sleep(0.01)
    with clusters.connected(lone.scheduler_address) as cluster:
        cluster.patience = 0.1
        with pytest.raises(UserError, match="no running worker"):
            list(cluster.run(abs, [1]))
    brief = dask.config.set({"distributed.comm.timeouts.connect": "1s"})
    with brief, clusters.connected(lone.scheduler_address) as cluster:
        threading.Timer(0.2, lone.close).start()
        with pytest.raises(UserError, match="the scheduler went away"):
            list(cluster.run(abs, [1]))


def test_a_late_worker_with_other_source_is_refused_and_caches_nothing(study):
    shutil.copytree(ROOT / "texbench", "other/texbench")
    with Path("other/texbench/operators/lbp.py").open("a") as source:
        source.write("BITS = BITS[::-1]\n")
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        options = [
            "--host",
            "127.0.0.1",
            "--nthreads",
            "1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *options]
        worker = subprocess.Popen(command, cwd="other", stderr=subprocess.DEVNULL)
        try:
            message = refusal("run", study.file, "--scheduler", cluster.scheduler_address)
        finally:
            worker.kill()
            worker.wait()
    assert "differs from this machine in the source of texbench" in message
    assert not list(Path("cache").rglob("*.texbench"))


def test_a_plug_in_or_a_library_that_differs_is_refused(lone, monkeypatch, tmp_path):
    Path("my_edges.py").write_text("from texbench.operators.lbp import Lbp\nclass Edges(Lbp):\n    pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    operator = __import__("my_edges").Edges()
    run = partial(run_on, lone.scheduler_address, lambda operator: type(operator).__name__, [operator])
    assert run() == ["Edges"]

    sender, source_of, versions = threading.current_thread(), clusters._source_of, clusters._library_versions()

    def on_worker():
        return threading.current_thread() is not sender

    monkeypatch.setattr(
        clusters, "_source_of", lambda name: "" if name == "my_edges" and on_worker() else source_of(name)
    )
    monkeypatch.setattr(clusters, "_library_versions", lambda: versions | {"pillow": "1"} if on_worker() else versions)
    with pytest.raises(UserError, match=r"in the source of my_edges, pillow \(1, not"):
        run()


def test_a_malformed_address_is_refused(study):
    assert "dask scheduler" in refusal("run", study.file, "--scheduler", "nonsense://127.0.0.1")


def split_in_two():
    return Workers(2).split(abs, [-1, -2, -3])


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_threads_work_after_a_fork():
    Workers(2).split(time.sleep, [0.01, 0.01])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(split_in_two).get(30) == [1, 2, 3]
