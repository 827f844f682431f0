"""The output folder, in which a run replaces the one before and nothing else.

A run is written to a hidden draft. Then the earlier run moves out, its summary first, and the new one moves in, its
summary last. So two runs never mix, and a folder that has a summary is whole. Until the draft's journal is deleted,
the exchange can be undone: at once if a move fails, or by the next run if the process is killed.
"""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from texbench.data.folders import files_of_run
from texbench.errors import UserError, listing
from texbench.files import check_writable, writing_to

#: It lists the files of its run, which are the only ones that a later run may replace or remove.
SUMMARY = "summary.json"
_ALWAYS_WRITTEN = (SUMMARY, "results.csv", "predictions.csv", "selections.csv", "report.html")
_DRAFT = ".texbench-draft-"
_OLD, _NEW, _JOURNAL = "old", "new", "journal.json"


def check_folder(folder: Path, names: Iterable[str] = _ALWAYS_WRITTEN) -> set[str]:
    """Refuse a folder in which a run would overwrite the user's files. Returns the earlier run's files."""
    with writing_to(folder):
        check_writable(folder, folder)
        for draft in filter(_is_abandoned, list(folder.glob(f"{_DRAFT}*"))):
            _discard(draft)
        earlier = _earlier_run(folder)
        if foreign := [name for name in names if name not in earlier and os.path.lexists(folder / name)]:
            raise UserError(
                f"{folder}: it holds {listing(foreign)}, which texbench did not write and will not replace. "
                "Move them, or choose another folder with --out."
            )
    return earlier


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    earlier = check_folder(folder, files)
    # Ctrl-C reaches only the main thread, and leaving this block waits for the other one.
    with writing_to(folder), ThreadPoolExecutor(1) as uninterrupted:
        uninterrupted.submit(_exchange, folder, earlier, files).result()


def _exchange(folder: Path, earlier: set[str], files: Mapping[str, bytes]) -> None:
    draft = folder / f"{_DRAFT}{os.getpid()}"
    try:
        for name, content in files.items():
            _with_parent(draft / _NEW / name).write_bytes(content)
        (draft / _JOURNAL).write_text(json.dumps(list(files)))
        for name in reversed(_summary_last(earlier)):
            with writing_to(folder / name):
                (folder / name).replace(_with_parent(draft / _OLD / name))
        for name in _summary_last(files):
            with writing_to(folder / name):
                (draft / _NEW / name).replace(_with_parent(folder / name))
        (draft / _JOURNAL).unlink()
    finally:
        _discard(draft)


def _discard(draft: Path) -> None:
    """Undo an unfinished exchange, and delete the draft. If undoing fails, the draft stays for another try."""
    folder = draft.parent
    try:
        new_names = set(json.loads((draft / _JOURNAL).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        pass  # The exchange is complete, or never began.
    else:
        moved_in = (new_names - _files_in(draft / _NEW)) & _files_in(folder)
        for name in reversed(_summary_last(moved_in)):
            (folder / name).rename(draft / _NEW / name)
        for name in _summary_last(_files_in(draft / _OLD) - _files_in(folder)):
            (draft / _OLD / name).rename(_with_parent(folder / name))
        (draft / _JOURNAL).unlink()
    shutil.rmtree(draft, ignore_errors=True)


def _is_abandoned(draft: Path) -> bool:
    owner = draft.name.removeprefix(_DRAFT)
    # In a container, every run may have the same process id.
    return owner.isdecimal() and (int(owner) == os.getpid() or not psutil.pid_exists(int(owner)))


def _summary_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name == SUMMARY, name))


def _with_parent(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _files_in(folder: Path) -> set[str]:
    """Wherever a run puts files."""
    found = [*folder.glob("*"), *folder.glob("figures/*")]
    return {file.relative_to(folder).as_posix() for file in found if file.is_file()}


def _earlier_run(folder: Path) -> set[str]:
    return _files_in(folder) & files_of_run(folder)
