"""A methods paragraph, written from the resolved config."""

from collections.abc import Iterator

from texbench import __version__
from texbench.errors import joined
from texbench.experiment.result import Result
from texbench.report.sentences import plural
from texbench.stats.controls import NEIGHBOURS, PERMUTATIONS
from texbench.stats.resampling import HALVINGS

_LEFT_OUT = {
    "where": "by the selection criteria",
    "min_size": "as too small",
    "duplicate": "as duplicates",
    "near copy": "from the test set, as their patients had near copies in the training set",
    "split": "to balance the sets",
}


def methods_paragraph(result: Result) -> str:
    config = result.config
    sentences = [
        *_data(result),
        f"Features were {joined([source.describe() for source in config.operators], ';')}.",
        *_classifiers(result),
        *_validation(result),
        *_statistics(result),
        f"The analysis used texbench {__version__} with seed {config.seed}.",
    ]
    return " ".join(sentences)


def _data(result: Result) -> Iterator[str]:
    cohort, dataset = result.cohort, result.config.dataset
    groups, kind = cohort.groups, "simulated " * result.simulated
    classes = [f"{(groups.labels == label).sum()} {name}" for label, name in enumerate(cohort.classes)]
    yield (
        f"We analysed {plural(len(groups), f'{kind}image')} ({joined(classes)}) "
        f"of {plural(groups.patients.max() + 1, f'{kind}patient')}."
    )
    if dataset.independent and groups.patients.max() + 1 == len(groups):
        yield "Patient ids were not available, and each image was assumed to come from a different patient."
    if left_out := [
        f"{len(estimate)} {_LEFT_OUT[reason]}"
        for reason, estimate in sorted(result.findings.left_out.items())
        if estimate
    ]:
        yield f"Further images were left out: {joined(left_out)}."
    if len(cohort.test):
        yield f"Of those analysed, {len(cohort.test)} formed a test set that shared no patient with the training set."
    if dataset.crop:
        yield f"The central {100 * dataset.crop:g}% of each side was kept."
    if dataset.resize:
        yield f"Images were resized to {dataset.resize} pixels on their shorter side."
    if regions := ["the given masks"] * cohort.masked + ["the field of view"] * (dataset.mask == "fov"):
        yield f"Only pixels inside {joined(regions)} were counted."
    if dataset.mask == "fov" and not cohort.masked and (whole := sum(not image.surround for image in cohort.images)):
        yield f"{plural(whole, 'image')} had no surround, and so all their pixels were counted."
    if dataset.patches:
        yield (
            f"Classifiers were trained on patches of {dataset.patches.size} pixels at a stride of "
            f"{dataset.patches.step}. An image's patches stayed in one fold, and its score was the mean of theirs."
        )


def _classifiers(result: Result) -> Iterator[str]:
    for classifier in result.config.classifier:
        selection = result.config.selection_for(classifier)
        blocks = f"; {selection.describe()}" if classifier.can_select else ""
        rows = sum(image.feature_rows for image in result.cohort.training_images)
        model = classifier.describe(result.config.operators, rows)
        yield f"Images were classified by {model}{blocks}."


def _validation(result: Result) -> Iterator[str]:
    splits: dict[str | None, list[str]] = {}
    for setting in result.listed_settings:
        splits.setdefault(setting.inner_by, []).append(
            setting.describe() + ("" if result.sound_under(setting) else " (optimistic)")
        )
    for inner_by, described in sorted(splits.items(), key=lambda item: item[0] is None):
        nested = f"on the training rows alone, by an inner loop over {inner_by}s"
        yield f"With choices made {nested if inner_by else 'on the scored folds'}, we used {joined(described)}."
    if swept := sorted({setting.folds or 0 for setting in result.settings if setting not in result.listed_settings}):
        yield f"k-fold cross-validation was swept from {swept[0]} to {swept[-1]} folds."
    yield "Rates were pooled over all held-out predictions."


def _statistics(result: Result) -> Iterator[str]:
    if bounded := [estimate for estimate in result.estimates if estimate.bounds]:
        refitted = any(not estimate.setting.is_test for estimate in bounded)
        halves = f" and, for cross-validation, from repeating it on {HALVINGS} random halvings of the patients"
        yield f"95% intervals are Wilson's, with the variance from a jackknife over patients{halves * refitted}."
    if result.comparisons:
        yield "Methods were compared on the same folds, with Holm's correction."
    if any(estimate.p_permutation is not None for estimate in result.estimates):
        permutations = result.config.statistics.permutations
        yield f"The whole validation was repeated on {permutations} permutations of the labels among patients."
    if result.controls:
        yield (
            f"Controls ({joined([control.name for control in result.controls])}) went through patient-wise folds with "
            f"{NEIGHBOURS} nearest neighbours, and shortcuts were tested with {PERMUTATIONS} permutations by patient."
        )
