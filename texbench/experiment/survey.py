"""From manifests and image files to a cohort."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from texbench.arrays import numbered
from texbench.config import Config
from texbench.config.dataset import Dataset
from texbench.data.cohort import Cohort
from texbench.data.copies import near_copies
from texbench.data.findings import Findings
from texbench.data.identity import identify
from texbench.data.manifest import manifest_rows, read_manifest
from texbench.data.rows import TEST, ManifestRow
from texbench.data.spellings import id_key, label_key, usual_spellings
from texbench.errors import listing
from texbench.features.extraction import Survey
from texbench.images.info import ImageInfo
from texbench.validation.splits import draw_distinct_sets
from texbench.workers import Workers


def read_rows(dataset: Dataset, findings: Findings) -> list[ManifestRow]:
    """The rows that are sound. Faulty ones become problems in `findings`."""
    if dataset.simulate:
        sheet, sources = dataset.simulate.sheet()
        rows = manifest_rows(sheet, dataset, findings, sources)
    else:
        rows = manifest_rows(read_manifest(dataset), dataset, findings)
    if (dataset.split or dataset.test) and any(row.test for row in rows):
        findings.problems.append(
            f"{dataset.title}: it marks test rows, and the config asks for another test set. "
            "Remove `dataset.split` or `dataset.test`, or ignore the column with `columns: {split: none}`."
        )
    training_ids = {id_key(row.patient) for row in rows if row.has_patient_id}
    for name, options in dataset.test_sets.items():
        outside = manifest_rows(read_manifest(options), options, findings, test_set=name)
        if shared := {row.patient for row in outside if row.has_patient_id and id_key(row.patient) in training_ids}:
            findings.warnings.append(
                f"{options.manifest}: patient ids {listing(sorted(shared))} also occur in the training set. "
                "They are taken to be other people. If they are not, use one manifest with a `split` column."
            )
        rows += outside
    return rows


def form_cohort(survey: Survey, config: Config, workers: Workers, findings: Findings) -> Cohort:
    """Without small images and copies, split if the config says so, and in the order of the images' content."""
    order = _large_enough(survey, config.dataset.min_size or 0, findings)
    # Only blank tiles tie. Labels stay out of the order, so that they cannot steer a tie between neighbours.
    order.sort(key=lambda index: (survey.images[index].content, survey.rows[index].person, survey.rows[index].path))
    rows, images = [survey.rows[index] for index in order], [survey.images[index] for index in order]
    evidence, owners = config.dataset.same_patient, numbered(row.person for row in rows)
    thumbnails = [survey.thumbnails[index] for index in order]
    matches = near_copies(thumbnails, workers, owners) if evidence.near_copies else []
    kept = identify(rows, images, matches, evidence, findings)
    rows, images = list(kept.values()), [images[index] for index in kept]
    if config.dataset.split and rows:
        rows, images = _drawn_sets(rows, images, config.dataset.split.test, config.seed, findings)
    names, positive = usual_spellings(row.label for row in rows), label_key(config.dataset.positive or "")
    keys = sorted(names)
    # Of two classes, the positive one is second.
    if len(keys) == 2 and keys[0] == positive:
        keys.reverse()
    classes, test_order = tuple(names[key] for key in keys), list(config.dataset.test_sets) or [TEST]
    return Cohort(rows, images, classes, keys.index(positive) if positive in keys else None, test_order)


def _large_enough(survey: Survey, least: int, findings: Findings) -> list[int]:
    large = []
    for index, image in enumerate(survey.images):
        if min(image.width, image.height) < least:
            findings.left_out["min_size"].append(survey.rows[index])
        else:
            large.append(index)
    return large


def _drawn_sets(
    rows: Sequence[ManifestRow], images: Sequence[ImageInfo], test_share: float, seed: int, findings: Findings
) -> tuple[list[ManifestRow], list[ImageInfo]]:
    patients, labels = numbered(row.patient for row in rows), numbered(label_key(row.label) for row in rows)
    is_test, is_kept = draw_distinct_sets(patients, labels, test_share, seed)
    rows = [replace(row, test=test) for row, test in zip(rows, is_test.tolist(), strict=True)]
    findings.left_out["split"] += compress(rows, ~is_kept)
    return list(compress(rows, is_kept)), list(compress(images, is_kept))
