"""Problems that show only when rows, images and the config are seen together."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from texbench.config import Config
from texbench.data.cohort import Cohort, Groups
from texbench.data.rows import ManifestRow, files_of
from texbench.data.spellings import label_key, usual_spellings
from texbench.errors import listing, suggest
from texbench.features.matrices import Features, Histograms
from texbench.operators.base import Operator
from texbench.validation.modes import make_folds
from texbench.validation.protocols import Setting

MOST_BINS = 2**23
MOST_CLASSES = 100
_RESHAPE = "Add patients, merge classes with `labels`, or leave the class out with `where`."


def source_name(config: Config) -> str:
    return str(config.dataset.manifest or "the simulated cohort")


def class_problems(samples: Sequence[ManifestRow], config: Config) -> Iterator[str]:
    source, positive = source_name(config), config.dataset.positive
    names = usual_spellings(sample.label for sample in samples)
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
    patients, splits = defaultdict(set), defaultdict(dict)  # type: ignore[var-annotated]
    for sample in samples:
        splits[sample.person].setdefault(sample.test, sample)
        if not sample.test:
            patients[label_key(sample.label)].add(sample.patient)
    outside = {label_key(sample.label): sample.place for sample in reversed(samples) if sample.manifest}
    for key, name in names.items():
        if not patients[key] and (place := outside.get(key)):
            yield f"{place}: no training image has the label {name!r}. Map it with `labels` under `dataset.test`."
        elif len(patients[key]) < 2:
            yield (
                f"{source}: class {name!r} has {len(patients[key])} of the 2 training patients that it takes "
                f"to hold one out and learn from another. {_RESHAPE}"
            )
    for sides in splits.values():
        if len(sides) == 2:
            yield (
                f"{sides[True].place}: patient {sides[True].patient} is in test, and also in train "
                f"({sides[False].place}). Put all of a patient's images in one of them."
            )


def missing_folder_problems(samples: Sequence[ManifestRow], fix: str) -> Iterator[str]:
    """One cause for a whole manifest of files that are not there."""
    files = list(files_of(samples))
    if len(files) > 1 and not any(map(os.path.exists, files)):
        yield (
            f"none of the {len(samples)} images exists, such as {files[0]}. "
            f"If a manifest's paths start in another folder, name it with {fix}."
        )


def operator_problems(operators: Sequence[Operator]) -> Iterator[str]:
    for operator in operators:
        if (bins := sum(operator.blocks().values())) > MOST_BINS:
            yield f"operator {operator.name}: {bins:,} bins are past the limit of {MOST_BINS:,}. Use fewer levels."


def fold_problems(cohort: Cohort, settings: Sequence[Setting], config: Config) -> Iterator[str]:
    source, groups = source_name(config), cohort.groups.take(cohort.train)
    for setting in settings:
        if "frame" in (setting.by, setting.inner_by) and not cohort.has_frames:
            yield f"{source}: {setting.title} needs each image's parent frame. Add a `frame` column."
        elif setting.protocol == "distinct":
            yield from _test_set_problems(cohort, source)
        else:
            yield from _cross_validation_problems(groups, cohort.classes, setting, config)


def _test_set_problems(cohort: Cohort, source: str) -> Iterator[str]:
    if not len(cohort.test):
        yield (
            f"{source}: the protocol `distinct` needs a test set. Add a `split` column, draw one with "
            "`--set dataset.split.test=0.5`, name one under `dataset.test`, or remove the protocol."
        )
    elif len(present := np.unique(cohort.groups.labels[cohort.test])) < 2:
        yield f"{source}: the test set holds only class {cohort.classes[present[0]]!r}. Give it patients of another."


def _cross_validation_problems(
    groups: Groups, classes: Sequence[str], setting: Setting, config: Config
) -> Iterator[str]:
    source, units = source_name(config), groups.units(setting.by).max() + 1
    if (setting.folds or 0) > units:
        yield (
            f"{source}: {setting.folds} folds are more than its {units} training {setting.by}s. "
            "Use fewer `folds` or `lopo`, or keep more rows with `where` and `labels`."
        )
        return
    for repeat in range(setting.repeats):
        folds = make_folds(groups, setting, config.seed, repeat)
        if not folds.training_sizes.all():
            name = classes[folds.training_sizes.min(axis=0).argmin()]
            yield f"{source}: under {setting.split_title}, a fold trains on no image of class {name!r}. {_RESHAPE}"
        elif setting.inner_by and _fewest_units(groups.units(setting.inner_by), folds.held_out_by, folds.count) < 2:
            yield f"{source}: under {setting.title}, a fold has one {setting.inner_by} to tune on. Add patients."


def _fewest_units(units: np.ndarray, held_out_by: np.ndarray, folds: int) -> int:
    """The fewest units that any fold trains on: all but those that it holds out whole."""
    first, last = np.full(units.max() + 1, folds), np.zeros(units.max() + 1, np.int64)
    np.minimum.at(first, units, held_out_by)
    np.maximum.at(last, units, held_out_by)
    return len(first) - np.bincount(first[first == last], minlength=1).max()


def empty_block_warnings(operator: str, features: Features, samples: Sequence[ManifestRow]) -> Iterator[str]:
    if isinstance(features, Histograms) and (empty := features.empty_rows()):
        yield (
            f"operator {operator} counted no pixel in some blocks of {listing(samples[row].path for row in empty)}. "
            "Widen the masks, or use smaller `scales`."
        )


def blank_warnings(cohort: Cohort) -> Iterator[str]:
    if blank := [sample.path for sample, facts in zip(cohort.rows, cohort.images, strict=True) if facts.blank]:
        yield f"{listing(blank)}: of one flat colour, but scored like any image. Remove the rows if unwanted."


def surround_warnings(cohort: Cohort, config: Config) -> Iterator[str]:
    whole = [row.path for row, image in zip(cohort.rows, cohort.images, strict=True) if not image.surround]
    if config.dataset.mask == "fov" and whole and not cohort.masked:
        yield (
            f"`mask: fov` found no surround in {len(whole)} of {len(cohort.rows)} images, which are used whole: "
            f"{listing(whole, 3)}. If they have one, give masks in the manifest."
        )


def size_warnings(cohort: Cohort, config: Config) -> Iterator[str]:
    """Texture depends on scale, so a size that follows class or split can pass for a finding."""
    if config.dataset.resize:
        return
    groupings = {
        "class": [cohort.classes[label] for label in cohort.groups.labels],
        "split": [sample.split for sample in cohort.rows],
    }
    sides = np.array([each.side for each in cohort.images])
    for kind, names in groupings.items():
        groups = {name: sides[np.array(names) == name] for name in sorted(set(names))}
        means = {name: group.mean() for name, group in groups.items()}
        apart = max(group.min() for group in groups.values()) > min(group.max() for group in groups.values())
        if apart or max(means.values()) > 1.03 * min(means.values()):
            sizes = listing(f"{name} {mean:.0f}" for name, mean in means.items())
            yield (
                f"{source_name(config)}: image size differs by {kind} (mean shorter side: {sizes}). "
                "If the images show the same field, set `resize` under `dataset`."
            )
