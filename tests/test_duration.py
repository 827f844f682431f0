import io
import sys

from tests.support import cli
from texbench.experiment import run
from texbench.progress import Progress


def test_check_says_how_long_a_run_will_take_and_how_to_shorten_a_long_one(study):
    assert cli("check", study.save(classifier="svm")).stdout.endswith(" seconds.\n")
    long = cli("check", study.save(statistics={"permutations": 100_000})).stdout
    assert "minutes" in long or "hours" in long
    assert "faster with `classifier: ridge`" in long


def test_a_long_run_says_so_first(study, monkeypatch):
    assert not cli("run", study.file).stderr
    monkeypatch.setattr(run, "LONG_SECONDS", 0)
    assert "study will take about" in cli("run", study.file, "--quiet").stderr


def test_planned_steps_share_one_bar_by_their_expected_time(monkeypatch):
    terminal = io.StringIO()
    monkeypatch.setattr(terminal, "isatty", lambda: True)
    monkeypatch.setattr(sys, "stderr", terminal)
    progress = Progress(shown=True)
    with progress.planned({"first": 3, "second": 1}):
        assert list(progress.of("ab", "first", 2)) == ["a", "b"]
        list(progress.of("c", "second", 1))
    assert "second:  75%" in terminal.getvalue() and " left" in terminal.getvalue()
