"""The images that were misclassified with the most confidence."""

from dataclasses import dataclass

import cv2
import numpy as np

from texbench.data.rows import ManifestRow
from texbench.errors import UserError
from texbench.experiment.result import Result
from texbench.validation.settings import Setting
from texbench.workers import Workers

_SHOWN, _MOST_OF_A_PATIENT, _SIDE = 12, 2, 160


@dataclass(frozen=True)
class Mistake:
    row: ManifestRow
    called: str
    #: The share of all methods' predictions of it that were wrong.
    missed: float
    jpeg: bytes | None


def worst_mistakes(result: Result, setting: Setting, workers: Workers) -> list[Mistake]:
    """Those that most methods missed, and then by how far down their true class ranks."""
    estimates = result.under(setting)
    outcomes, rows = [repeat.outcomes for estimate in estimates for repeat in estimate.rounds], estimates[0].rows
    labels, patients = outcomes[0].labels, outcomes[0].patients
    predicted = np.array([outcome.predicted for outcome in outcomes])
    missed = (predicted != labels).mean(axis=0)
    # Ranks put kNN's vote shares and the SVM's margins on one scale.
    evidence = np.array([outcome.scores[np.arange(len(rows)), labels] for outcome in outcomes])
    rank = evidence.argsort(kind="stable").argsort().sum(axis=0)
    worst_first = np.lexsort((rank, -missed))[: np.count_nonzero(missed)]
    chosen: list[int] = []
    for index in worst_first.tolist():
        if len(chosen) < _SHOWN and np.count_nonzero(patients[chosen] == patients[index]) < _MOST_OF_A_PATIENT:
            chosen.append(index)

    def describe(index: int) -> Mistake:
        calls, row = predicted[:, index], result.cohort.rows[rows[index]]
        called = result.cohort.classes[np.bincount(calls[calls != labels[index]]).argmax()]
        return Mistake(row, called, float(missed[index]), preview(row))

    return workers.split(describe, chosen)


def preview(row: ManifestRow) -> bytes | None:
    try:
        pixels = row.source.fetch().decode().pixels
    except UserError:
        # The results are complete, and worth more than a picture of an image that has since gone.
        return None
    if (scale := _SIDE / max(pixels.shape[:2])) < 1:
        size = [max(round(extent * scale), 1) for extent in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    if pixels.dtype != np.uint8:
        pixels = ((pixels - pixels.min()) * (255 / max(np.ptp(pixels), 1))).astype(np.uint8)
    bgr = pixels if pixels.ndim == 2 else pixels[..., ::-1]
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
