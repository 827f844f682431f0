"""Problems that show only when rows, images and the config are seen together."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from texbench.config import Config
from texbench.data.cohort import Cohort
from texbench.data.rows import ManifestRow, Patient, files_of
from texbench.data.spellings import label_key, usual_spellings
from texbench.errors import listing, suggest
from texbench.experiment import likeness
from texbench.features.blocks import Features
from texbench.images.info import ImageInfo
from texbench.operators.base import Operator, operators_in
from texbench.stats.subgroups import MOST_VALUES, subgroup_names
from texbench.validation.decision import Decision, patients_needed
from texbench.validation.settings import RESHAPE

MOST_BINS = 2**23
MOST_CLASSES = 100


def class_problems(rows: Sequence[ManifestRow], config: Config) -> Iterator[str]:
    source, positive = config.dataset.title, config.dataset.positive
    names = usual_spellings(row.label for row in rows)
    classes = sorted(names.values())
    if len(classes) == 1:
        yield f"{source}: every image is labelled {classes[0]!r}. Add another class, or check `where` and `labels`."
    elif len(classes) > MOST_CLASSES:
        yield f"{source}: {len(classes)} labels are past the limit of {MOST_CLASSES}. Is that the label column?"
        return
    elif positive is None and len(classes) == 2:
        yield (
            f"{source}: say which class sensitivity refers to, {classes[0]!r} or {classes[1]!r}, "
            "with --positive LABEL or `positive:` under `dataset`."
        )
    elif positive is not None and classes and label_key(positive) not in names:
        yield (
            f"{source}: the positive class {positive!r} is not among the labels. {suggest(positive, classes)} "
            "Set it with --positive LABEL."
        )
    yield from _small_class_problems(rows, names, source)
    yield from _shared_patient_problems(rows)


def _small_class_problems(rows: Sequence[ManifestRow], names: dict[str, str], source: str) -> Iterator[str]:
    patients = defaultdict(set)
    for row in rows:
        if not row.test:
            patients[label_key(row.label)].add(row.patient)
    outside = {label_key(row.label): row.place for row in reversed(rows) if row.manifest}
    for key, name in names.items():
        if not patients[key] and (place := outside.get(key)):
            yield f"{place}: no training image has the label {name!r}. Map it with `labels` under `dataset.test`."
        elif len(patients[key]) < 2:
            yield (
                f"{source}: class {name!r} has {len(patients[key])} of the 2 training patients that it takes "
                f"to hold one out and learn from another. {RESHAPE}"
            )


def _shared_patient_problems(rows: Sequence[ManifestRow]) -> Iterator[str]:
    first_rows: dict[Patient, dict[bool, ManifestRow]] = defaultdict(dict)
    for row in rows:
        first_rows[row.person].setdefault(row.test, row)
    for sides in first_rows.values():
        if len(sides) == 2:
            yield (
                f"{sides[True].place}: patient {sides[True].patient} is in test, and also in train "
                f"({sides[False].place}). Put all of a patient's images in one of them."
            )


def missing_folder_problems(rows: Sequence[ManifestRow], fix: str) -> Iterator[str]:
    """One cause for a whole manifest of files that are not there."""
    files = list(files_of(rows))
    if len(files) > 1 and not any(map(os.path.exists, files)):
        yield (
            f"none of the {len(rows)} images exists, such as {files[0]}. "
            f"If a manifest's paths start in another folder, name it with {fix}."
        )


def method_problems(config: Config, cohort: Cohort) -> Iterator[str]:
    yield from operator_problems(operators_in(config.operators), cohort.rows, cohort.images)
    for classifier in config.classifier:
        for source in config.operators:
            yield from classifier.problems(source)


def operator_problems(
    operators: Sequence[Operator], rows: Sequence[ManifestRow], images: Sequence[ImageInfo]
) -> Iterator[str]:
    yield from likeness.image_problems(rows, images, operators)
    yield from likeness.mixture_problems(rows, images, operators)
    for operator in operators:
        if (bins := sum(operator.blocks().values())) > MOST_BINS:
            yield f"operator {operator.name}: {bins:,} bins are past the limit of {MOST_BINS:,}. Use fewer levels."


def decision_problems(config: Config, cohort: Cohort) -> Iterator[str]:
    decision, source = config.decision, config.dataset.title
    if cohort.positive is None:
        if decision != Decision():
            yield f"{source}: `decision` is about one class against the rest. Name that class with `positive`."
        return
    if not decision.target:
        return
    for classifier in config.classifier:
        for entry in (entry for entry in config.operators if not classifier.can_calibrate(entry)):
            yield (
                f"`decision`: the scores of {entry.name} with {classifier.title} are too coarse for a threshold. "
                "Use `classifier: ridge` or `svm`, or a fusion."
            )
    (rate, share), train = decision.target, cohort.training
    patients = len(np.unique(train.patients[decision.counted(train.labels, cohort.positive)]))
    if patients < patients_needed(share):
        yield (
            f"{source}: a {rate} of {share:g} cannot be reached for new patients. Its threshold rests on {patients} "
            f"training patients, and needs {patients_needed(share)}. "
            f"Lower the target to {patients / (patients + 1):.2f}, or add patients."
        )


def subgroup_problems(config: Config, cohort: Cohort) -> Iterator[str]:
    for column in config.dataset.subgroups:
        if unknown := cohort.column_problem(column, "`subgroups`"):
            yield f"{config.dataset.title}: {unknown}"
        elif (values := len(subgroup_names(cohort.column(column))[1])) > MOST_VALUES:
            yield (
                f"{config.dataset.title}: the {values} values of {column!r} are past the limit of {MOST_VALUES} "
                "subgroups. Merge them in a new column."
            )


def setting_problems(config: Config, cohort: Cohort) -> Iterator[str]:
    yield from subgroup_problems(config, cohort)
    if emptied := [name for name in config.dataset.test_sets if name not in cohort.test_sets]:
        yield f"no image of the test set {listing(emptied)} is left: all are too small, or copies of training images."
    for setting in config.settings(cohort):
        yield from (f"{config.dataset.title}: {problem}" for problem in setting.problems(cohort, config.seed))


def empty_block_warnings(operator: str, features: Features, rows: Sequence[ManifestRow]) -> Iterator[str]:
    if empty := features.empty_rows():
        yield (
            f"operator {operator} counted no pixel in some blocks of {listing(rows[index].path for index in empty)}. "
            "Widen the masks, or use smaller `scales`."
        )


def cohort_warnings(config: Config, cohort: Cohort) -> Iterator[str]:
    yield from _subgroup_warnings(config, cohort)
    if not config.dataset.resize:
        yield from _size_warnings(cohort, config.dataset.title)
    if blank := [row.path for row, image in zip(cohort.rows, cohort.images, strict=True) if image.blank]:
        yield f"{listing(blank)}: of one flat colour, but scored like any image. Remove the rows if unwanted."
    if config.dataset.mask == "fov":
        yield from likeness.surround_warnings(cohort.rows, cohort.images)


def _subgroup_warnings(config: Config, cohort: Cohort) -> Iterator[str]:
    for column in config.dataset.subgroups:
        cells, classes = cohort.column(column), defaultdict(set)
        filled = {row.split for row, cell in zip(cohort.rows, cells, strict=True) if cell}
        for row, name, label in zip(cohort.rows, subgroup_names(cells)[0], cohort.groups.labels, strict=True):
            classes[row.split, name].add(cohort.classes[label])
        for (split, name), present in sorted(classes.items()):
            if split not in filled:
                yield f"`subgroups`: the {split} set has no {column}, so it gets no rates by it."
            elif len(present) == 1:
                yield (
                    f"`subgroups`: in the {split} set, {column} {name!r} has only the class {present.pop()!r}, "
                    "so it has no AUC and no balanced accuracy."
                )


def _size_warnings(cohort: Cohort, source: str) -> Iterator[str]:
    """Texture depends on scale, so a size that follows class or split can pass for a finding."""
    groupings = {
        "class": [cohort.classes[label] for label in cohort.groups.labels],
        "split": [row.split for row in cohort.rows],
    }
    sides = np.array([image.side for image in cohort.images])
    for kind, names in groupings.items():
        groups = {name: sides[np.array(names) == name] for name in sorted(set(names))}
        means = {name: group.mean() for name, group in groups.items()}
        apart = max(group.min() for group in groups.values()) > min(group.max() for group in groups.values())
        if apart or max(means.values()) > 1.03 * min(means.values()):
            sizes = listing(f"{name} {mean:.0f}" for name, mean in means.items())
            yield (
                f"{source}: image size differs by {kind} (mean shorter side: {sizes}). "
                "If the images show the same field, set `resize` under `dataset`."
            )
