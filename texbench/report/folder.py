"""The output folder, in which a run replaces the one before and nothing else."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from texbench.errors import UserError, listing
from texbench.files import writing_to

#: It lists the files of its run, which are the only ones that a later run may replace or remove.
SUMMARY = "summary.json"
_ALWAYS_WRITTEN = (SUMMARY, "results.csv", "predictions.csv", "selections.csv", "report.html")
_DRAFT = ".texbench-draft-"


def check_folder(folder: Path, names: Iterable[str] = _ALWAYS_WRITTEN) -> set[str]:
    """Refuse a folder in which a run would overwrite the user's files. Returns the earlier run's files."""
    with writing_to(folder):
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise UserError(f"{folder}: {nearest} is not a folder that you may write to. Choose another with --out.")
        earlier = _earlier_run(folder)
        if foreign := [name for name in names if name not in earlier and os.path.lexists(folder / name)]:
            raise UserError(
                f"{folder}: it holds {listing(foreign)}, which texbench did not write and will not replace. "
                "Move them, or choose another folder with --out."
            )
    return earlier


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    earlier, draft = check_folder(folder, files), folder / f"{_DRAFT}{os.getpid()}"
    with writing_to(folder):
        for abandoned in folder.glob(f"{_DRAFT}[0-9]*"):
            if (owner := abandoned.name.removeprefix(_DRAFT)).isdigit() and not psutil.pid_exists(int(owner)):
                shutil.rmtree(abandoned, ignore_errors=True)
        try:
            for name, content in files.items():
                for parent in (draft, folder):
                    (parent / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            # Ctrl-C reaches only the main thread, and leaving this block waits for the other one.
            with ThreadPoolExecutor(1) as uninterrupted:
                uninterrupted.submit(_swap, folder, draft, earlier, set(files)).result()
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _swap(folder: Path, draft: Path, earlier: set[str], names: set[str]) -> None:
    # In this order, the summary lists every file of a run that is in the folder at any moment.
    for name in earlier - names:
        (folder / name).unlink(missing_ok=True)
    for name in sorted(names, key=lambda name: name != SUMMARY):
        (draft / name).replace(folder / name)


def _earlier_run(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads((folder / SUMMARY).read_bytes())
        if "texbench" in summary["versions"]:
            present = {file.relative_to(folder).as_posix() for each in ("*", "figures/*") for file in folder.glob(each)}
            return present & set(summary["files"])
    return set()
