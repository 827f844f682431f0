"""The folder that `explain` writes: for each image, an overlay and its numbers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from texbench.data.findings import ORIGIN_COLUMN
from texbench.data.rows import files_of
from texbench.errors import joined, listing
from texbench.files import write_arrays, write_file
from texbench.models.explain import Explainable
from texbench.outputs import Kind, array_names, check_output, signed_png
from texbench.report.explanation_overlay import overlay_png
from texbench.report.figures.fonts import choose_lettering
from texbench.text import folded
from texbench.workers import Workers

_SIGNATURE = "texbench explain"
_ARRAYS = {"classes", "evidence", "path", ORIGIN_COLUMN}
_KINDS = {
    ".png": signed_png(_SIGNATURE),
    ".npz": Kind(f"an archive as `{_SIGNATURE}` writes it", lambda file: array_names(file) == _ARRAYS),
}


def write_explanations(
    images: Explainable, classes: Sequence[str], out: Path, inputs: Iterable[Path], workers: Workers
) -> list[str]:
    """Nothing is written unless every file may be. Returns warnings."""
    names = [next(files_of([row])) for row in images.rows]
    stems = distinct_stems([name.stem for name in names])
    _check_outputs(out, stems, [*inputs, *files_of(images.rows)])
    lettering = choose_lettering({"class": classes, "image": [name.name for name in names]})
    findings, unmoved = images.findings, defaultdict(list)
    # The maps of a batch are made side by side, but Matplotlib's settings are global, so they are drawn in turn.
    for start in range(0, len(stems), workers.jobs):
        batch = range(len(stems))[start : start + workers.jobs]
        for index, explanation in zip(batch, workers.split(images.explain, batch), strict=True):
            arrays = {
                "classes": np.array(classes),
                "evidence": explanation.evidence(),
                "path": np.array(images.rows[index].path),
                ORIGIN_COLUMN: np.array(findings.origin),
            }
            write_arrays(out / f"{stems[index]}.npz", arrays.items())
            png = overlay_png(explanation, classes, names[index].name, lettering, findings.simulated, _SIGNATURE)
            write_file(out / f"{stems[index]}.png", png)
            if explanation.unmoved:
                unmoved[joined(explanation.unmoved)].append(images.rows[index].path)
    warnings = [
        f"{listing(paths, 3)}: no window changed the values of {operators}, so the map shows nothing of them. "
        "Either the image is blank, or the operator ignores the mask."
        for operators, paths in unmoved.items()
    ]
    pairs = zip(images.rows, names, stems, strict=True)
    if renamed := [f"{row.path} is {stem}.png" for row, name, stem in pairs if stem != name.stem]:
        warnings.append(f"Some images share a name, so {listing(renamed, 3)}. Each .npz holds its image's `path`.")
    return [*warnings, lettering.key] if lettering.key else warnings


def distinct_stems(stems: Sequence[str]) -> list[str]:
    """The first of a name keeps it. Letter case tells no names apart, since some file systems ignore it.

    >>> distinct_stems(["a", "A", "a-2", "a"])
    ['a', 'A-3', 'a-2', 'a-4']
    """
    reserved, distinct = set(map(folded, stems)), []
    numbers: dict[str, Iterable[int]] = {}
    for stem in stems:
        if folded(stem) in numbers:
            numbered = (f"{stem}-{number}" for number in numbers[folded(stem)])
            distinct.append(next(name for name in numbered if folded(name) not in reserved))
        else:
            numbers[folded(stem)] = count(2)
            distinct.append(stem)
    return distinct


def _check_outputs(out: Path, stems: Sequence[str], inputs: Iterable[Path]) -> None:
    # Comparing every output with every input would take minutes for a few thousand images.
    by_name = defaultdict(list)
    for file in inputs:
        by_name[folded(file.resolve().name)].append(file)
    for stem in stems:
        for suffix, kind in _KINDS.items():
            file = out / f"{stem}{suffix}"
            check_output(file, kind, by_name[folded(file.resolve().name)])
