"""Real processes, real signals and real limits."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.support import COMMAND, cli, csv_files, spawn
from tests.test_images import huge_png

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's signals and limits")
LONG = ["--set", "statistics.permutations=100000"]


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


def entries():
    return {file.name: file.stat().st_ino for file in Path("cache/features").glob("*.texbench")}


@pytest.fixture
def earlier(study):
    cli("run", study.file, "--out", "out", "--cache", "earlier")
    return csv_files("out")


@pytest.mark.parametrize("sent, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_leaves_earlier_results_and_its_finished_work(study, earlier, sent, status):
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    process = subprocess.Popen(
        [*COMMAND, "run", study.file, "--out", "out", *LONG],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: len(entries()) >= 40, process)
    process.send_signal(sent)
    assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == status
    assert csv_files("out") == earlier
    finished = entries()
    cli("run", study.file, "--out", "out")
    assert csv_files("out") == earlier and finished.items() <= entries().items()


def test_a_full_disk_leaves_earlier_results_whole(study, earlier):
    before = sorted(Path("out").rglob("*"))
    done = spawn("run", study.save(operators="elbp"), "--out", "out", preexec_fn=limited(resource.RLIMIT_FSIZE, 20_000))
    assert done.returncode == 2 and "cannot write here" in done.stderr and "Traceback" not in done.stderr
    assert csv_files("out") == earlier and sorted(Path("out").rglob("*")) == before


def test_a_full_cache_does_not_stop_a_command(study):
    cli("fit", study.file, "--out", "roomy.model", "--cache", "earlier")
    done = spawn("check", study.file, preexec_fn=limited(resource.RLIMIT_FSIZE, 20))
    assert done.returncode == 0 and list(Path("cache/features").iterdir()) == []


def test_a_cache_that_cannot_be_written_is_done_without(study, earlier):
    # A file in the folder's place stops even root.
    Path("cache").write_text("")
    cli("run", study.file, "--out", "again")
    assert csv_files("again") == earlier


def test_damaged_cache_entries_are_recomputed(study, earlier):
    files = sorted(Path("earlier/features").iterdir())
    for index, file in enumerate(files):
        content = file.read_bytes()
        file.write_bytes([b"", content[:-4], content[:-1] + b"\x07", files[index - 1].read_bytes(), content][index % 5])
    cli("run", study.file, "--out", "again", "--cache", "earlier")
    assert csv_files("again") == earlier


def test_two_runs_can_share_a_cache(study, earlier):
    processes = [subprocess.Popen([*COMMAND, "run", study.file, "--out", name, "--quiet"]) for name in "ab"]
    assert [each.wait(120) for each in processes] == [0, 0]
    assert csv_files("a") == csv_files("b") == earlier


def test_one_allowed_core_means_one_thread(study):
    core = min(os.sched_getaffinity(0))
    arguments = ["run", study.save(classifier="svm"), *LONG]
    process = subprocess.Popen([*COMMAND, *arguments], preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    try:
        wait_for(lambda: len(list(Path("cache/features").glob("*"))) >= 64, process)
        time.sleep(0.5)
        assert psutil.Process(process.pid).num_threads() == 1
    finally:
        process.kill()
        process.wait()


def test_refusals_past_the_limits_stay_under_two_gigabytes(study):
    study.image(0).write_bytes(huge_png(60_000))
    cap = limited(resource.RLIMIT_AS, 2**31)
    done = spawn("check", study.file, preexec_fn=cap)
    assert done.returncode == 2 and "past the limit of 80,000,000 pixels" in done.stderr
    study.manifest.write_text("path,label,patient\n" + "".join(f"{row}.png,well,{row}\n" for row in range(2_000_001)))
    done = spawn("check", study.file, preexec_fn=cap)
    assert done.returncode == 2 and "past the limit of 2,000,000 rows" in done.stderr


def test_help_loads_no_numerical_library_and_a_pipe_gets_no_progress_bar(study):
    assert (
        "numpy"
        not in subprocess.run(
            [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
        ).stderr
    )
    done = spawn("run", study.file)
    assert (done.returncode, done.stderr) == (0, "")


KERNEL = "from texbench.jit import kernel\nfrom parts.inner import step\n@kernel\ndef outer(x):\n    return step(x)\n"
HELPER = "from texbench.jit import helper\n@helper\ndef step(x):\n    return x + {}\n"


def test_compiled_kernels_follow_edits_to_helpers_and_survive_a_bad_cache():
    def answer(cache):
        script = "from parts.outer import outer; print(outer(1), sum(outer.stats.cache_hits.values()))"
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        return subprocess.check_output([sys.executable, "-B", "-c", script], env=environment, text=True).split()

    Path("parts").mkdir()
    Path("parts/outer.py").write_text(KERNEL)
    Path("parts/inner.py").write_text(HELPER.format(1))
    assert [answer("compiled"), answer("compiled")] == [["2", "0"], ["2", "1"]]
    Path("parts/inner.py").write_text(HELPER.format(5))
    assert answer("compiled") == ["6", "0"]
    for file in Path("compiled/kernels").iterdir():
        file.write_bytes(file.read_bytes()[:-50])
    assert answer("compiled") == answer("parts/outer.py") == ["6", "0"]
