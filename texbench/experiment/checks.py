"""Problems that show only when rows, images and the config are seen together."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from texbench.config import Config
from texbench.data.cohort import Cohort, Subjects
from texbench.data.images import SIGNED_DICOM, files_of, has_mask
from texbench.data.manifest import usual_spellings
from texbench.data.preparation import Facts
from texbench.data.samples import Sample
from texbench.errors import listing, suggest
from texbench.features.matrices import Features, Histograms
from texbench.operators.base import Operator, RangedOperator
from texbench.text import folded
from texbench.validation.modes import make_folds
from texbench.validation.protocols import Setting

MOST_BINS = 2**23
MOST_CLASSES = 100
_RESHAPE = "Add patients, merge classes with `labels`, or leave the class out with `where`."


def source_name(config: Config) -> str:
    return str(config.dataset.manifest or "the simulated cohort")


def class_problems(samples: Sequence[Sample], config: Config) -> Iterator[str]:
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
    elif positive is not None and classes and folded(positive) not in names:
        yield (
            f"{source}: the positive class {positive!r} is not among the labels. {suggest(positive, classes)} "
            "Set it with --positive LABEL."
        )
    patients, splits = defaultdict(set), defaultdict(dict)  # type: ignore[var-annotated]
    for sample in samples:
        splits[sample.outside, sample.patient].setdefault(sample.test, sample)
        if not sample.test:
            patients[folded(sample.label)].add(sample.patient)
    outside = {folded(sample.label): sample.place for sample in reversed(samples) if sample.outside}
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


def image_problems(
    samples: Sequence[Sample], facts: Sequence[Facts], operators: Sequence[Operator], fitted_depth: int | None = None
) -> Iterator[str]:
    depths = Counter(each.depth for each in facts)
    usual = fitted_depth or max(depths, key=depths.__getitem__, default=8)
    others = "the training images" if fitted_depth else f"{depths[usual]} images"
    support, widest = max(((operator.support(), operator.name) for operator in operators), default=(1, ""))
    colour = next((operator for operator in operators if set(operator.channels) - {"gray"}), None)
    for sample, image in zip(samples, facts, strict=True):
        place = f"{sample.place}: {sample.path}"
        if image.depth != usual:
            yield f"{place} has {image.depth} bits, but {others} have {usual}. Export all at one depth."
        if image.side < support:
            resized = image.side != min(image.width, image.height)
            fix = "Raise `resize`" if resized else f"Leave such images out with `min_size: {support}` under `dataset`"
            yield (
                f"{place} is {image.side} pixels on its shorter side, and operator {widest} needs {support}. "
                + ("Leave it out." if fitted_depth else f"{fix}, or use smaller `scales`.")
            )
        if colour and image.stored_grey:
            fix = "Fit with `channels: gray`." if fitted_depth else "Set `channels: gray`."
            yield f"{place} is grey, but operator {colour.name} reads {listing(colour.channels)}. {fix}"


def mixture_problems(samples: Sequence[Sample], facts: Sequence[Facts], operators: Sequence[Operator]) -> Iterator[str]:
    """Images whose counts would differ for a reason other than their tissue."""
    masked = {has_mask(each): each for each in samples}
    if len(masked) == 2:
        yield (
            f"{masked[False].place}: it has no mask, and {masked[True].place} has one. "
            "Give both sets masks, or ignore them with `columns: {mask: none}`."
        )
    signed = {image.format == SIGNED_DICOM: sample for sample, image in zip(samples, facts, strict=True)}
    if len(signed) == 2 and (ranged := [each.name for each in operators if isinstance(each, RangedOperator)]):
        yield (
            f"{signed[True].place}: {signed[True].path} is signed or rescaled DICOM, and {signed[False].path} is not, "
            f"so they share no grey range for {listing(ranged)}. Export all alike, or use operators such as lbp."
        )


def missing_folder_problems(samples: Sequence[Sample], fix: str) -> Iterator[str]:
    """One cause for a whole manifest of files that are not there."""
    files = list(filter(None, files_of(samples)))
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
    source, subjects = source_name(config), cohort.subjects.take(cohort.train)
    for setting in settings:
        if "frame" in (setting.by, setting.inner_by) and not cohort.has_frames:
            yield f"{source}: {setting.title} needs each image's parent frame. Add a `frame` column."
        elif setting.protocol == "distinct":
            yield from _test_set_problems(cohort, source)
        else:
            yield from _cross_validation_problems(subjects, cohort.classes, setting, config)


def _test_set_problems(cohort: Cohort, source: str) -> Iterator[str]:
    if not len(cohort.test):
        yield (
            f"{source}: the protocol `distinct` needs a test set. Add a `split` column, draw one with "
            "`--set dataset.split.test=0.5`, name one under `dataset.test`, or remove the protocol."
        )
    elif len(present := np.unique(cohort.subjects.labels[cohort.test])) < 2:
        yield f"{source}: the test set holds only class {cohort.classes[present[0]]!r}. Give it patients of another."


def _cross_validation_problems(
    subjects: Subjects, classes: Sequence[str], setting: Setting, config: Config
) -> Iterator[str]:
    source, units = source_name(config), subjects.units(setting.by).max() + 1
    if (setting.folds or 0) > units:
        yield (
            f"{source}: {setting.folds} folds are more than its {units} training {setting.by}s. "
            "Use fewer `folds` or `lopo`, or keep more rows with `where` and `labels`."
        )
        return
    for repeat in range(setting.repeats):
        folds = make_folds(subjects, setting, config.seed, repeat)
        if not folds.training_sizes.all():
            name = classes[folds.training_sizes.min(axis=0).argmin()]
            yield f"{source}: under {setting.split_title}, a fold trains on no image of class {name!r}. {_RESHAPE}"
        elif setting.inner_by and _fewest_units(subjects.units(setting.inner_by), folds.held_out_by, folds.count) < 2:
            yield f"{source}: under {setting.title}, a fold has one {setting.inner_by} to tune on. Add patients."


def _fewest_units(units: np.ndarray, held_out_by: np.ndarray, folds: int) -> int:
    """The fewest units that any fold trains on: all but those that it holds out whole."""
    first, last = np.full(units.max() + 1, folds), np.zeros(units.max() + 1, np.int64)
    np.minimum.at(first, units, held_out_by)
    np.maximum.at(last, units, held_out_by)
    return len(first) - np.bincount(first[first == last], minlength=1).max()


def empty_block_warnings(operator: str, features: Features, samples: Sequence[Sample]) -> Iterator[str]:
    if isinstance(features, Histograms) and (empty := features.empty_rows()):
        yield (
            f"operator {operator} counted no pixel in some blocks of {listing(samples[row].path for row in empty)}. "
            "Widen the masks, or use smaller `scales`."
        )


def blank_warnings(cohort: Cohort) -> Iterator[str]:
    if blank := [sample.path for sample, facts in zip(cohort.samples, cohort.facts, strict=True) if facts.blank]:
        yield f"{listing(blank)}: of one flat colour, but scored like any image. Remove the rows if unwanted."


def scale_warnings(samples: Sequence[Sample], facts: Sequence[Facts], fitted_sides: tuple[int, int]) -> Iterator[str]:
    least, most = fitted_sides
    if odd := [
        sample.path
        for sample, image in zip(samples, facts, strict=True)
        if not 0.8 * least <= image.side <= 1.25 * most
    ]:
        yield (
            f"{listing(odd, 3)}: unlike the training images in size (shorter side {least} to {most}). Texture depends "
            "on scale, so if they show the same field, fit the model with `resize`."
        )


def size_warnings(cohort: Cohort, config: Config) -> Iterator[str]:
    """Texture depends on scale, so a size that follows class or split can pass for a finding."""
    if config.dataset.resize:
        return
    groupings = {
        "class": [cohort.classes[label] for label in cohort.subjects.labels],
        "split": [sample.split for sample in cohort.samples],
    }
    sides = np.array([each.side for each in cohort.facts])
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
