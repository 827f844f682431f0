"""A methods paragraph, written from the resolved config."""

from collections.abc import Iterator, Sequence

from texbench import __version__
from texbench.classifiers.base import Classifier
from texbench.classifiers.knn import Knn
from texbench.classifiers.svm import Svm
from texbench.experiment.result import Result
from texbench.operators.base import FeatureSource, Operator
from texbench.operators.composite import Table, Union
from texbench.report.sentences import plural
from texbench.stats.controls import NEIGHBOURS, PERMUTATIONS
from texbench.stats.resampling import HALVINGS
from texbench.validation.protocols import Setting
from texbench.validation.selection import Selection, Sfs

_OPERATORS = {
    "lbp": "local binary patterns",
    "elbp": "local binary patterns of Sobel gradients",
    "eltp": "local ternary patterns of Sobel gradients",
    "clbp": "completed local binary patterns",
    "rank": "the rank transform",
    "brief": "dense BRIEF",
    "glcm": "grey-level co-occurrence matrices",
    "gld": "grey-level differences",
}
_LEFT_OUT = {
    "where": "by the selection criteria",
    "min_size": "as too small",
    "duplicate": "as duplicates",
    "near copy": "from the test set, as their patients had near copies in the training set",
    "split": "to balance the sets",
}
#: Left to summary.json: they are long, and fitted rather than chosen.
_UNSPOKEN = {"type", "name", "pairs", "beta", "range"}


def methods_paragraph(result: Result) -> str:
    config = result.config
    with_tables = any(isinstance(each, Table) for each in config.operators)
    sentences = [
        *_data(result),
        f"Features were {_joined([_source(each) for each in config.operators], ';')}.",
        *(_classifier(each, config.selection_for(each), with_tables) for each in config.classifier),
        *_validation(result),
        *_statistics(result),
        f"The analysis used texbench {__version__} with seed {config.seed}.",
    ]
    return " ".join(sentences)


def _joined(items: Sequence[object], separator: str = ",") -> str:
    *first, last = map(str, items)
    return f"{f'{separator} '.join(first)}{separator * (separator == ';')} and {last}" if first else last


def _data(result: Result) -> Iterator[str]:
    cohort, dataset = result.cohort, result.config.dataset
    groups, kind = cohort.groups, "simulated " * result.simulated
    classes = [f"{(groups.labels == label).sum()} {name}" for label, name in enumerate(cohort.classes)]
    yield (
        f"We analysed {plural(len(groups), f'{kind}image')} ({_joined(classes)}) "
        f"of {plural(groups.patients.max() + 1, f'{kind}patient')}."
    )
    if dataset.independent and groups.patients.max() + 1 == len(groups):
        yield "Patient ids were not available, and each image was assumed to come from a different patient."
    if left_out := [
        f"{len(each)} {_LEFT_OUT[reason]}" for reason, each in sorted(result.findings.left_out.items()) if each
    ]:
        yield f"Further images were left out: {_joined(left_out)}."
    if len(cohort.test):
        yield f"Of those analysed, {len(cohort.test)} formed a test set that shared no patient with the training set."
    if dataset.resize:
        yield f"Images were resized to {dataset.resize} pixels on their shorter side."
    if regions := ["the given masks"] * cohort.masked + ["the bright field of view"] * (dataset.mask == "fov"):
        yield f"Only pixels inside {_joined(regions)} were counted."
    if dataset.mask == "fov" and not cohort.masked and (whole := sum(not image.surround for image in cohort.images)):
        yield f"{plural(whole, 'image')} had no surround, and so all their pixels were counted."


def _source(source: FeatureSource) -> str:
    if isinstance(source, Union):
        return f"{_joined(source.of)} together ({source.name})"
    if isinstance(source, Table):
        return f"a table of precomputed values, standardised within each training fold ({source.name})"
    assert isinstance(source, Operator)
    options = source.model_dump(mode="json", exclude=_UNSPOKEN)
    details = [
        f"{name} {'/'.join(map(str, value)) if isinstance(value, list) else value}" for name, value in options.items()
    ]
    return f"histograms of {_OPERATORS.get(source.type, source.type)} ({source.name}: {', '.join(details)})"


def _classifier(classifier: Classifier, selection: Selection, with_tables: bool) -> str:
    if isinstance(classifier, Knn):
        k = classifier.k
        tuned = f"k = {k.min}" if k.min == k.max else f"k from {k.min} to {k.max}"
        measure = "histogram intersection" + " (Euclidean distance for tables)" * with_tables
        model = f"k nearest neighbours on {measure}, with {classifier.votes} votes and {tuned}"
    else:
        assert isinstance(classifier, Svm)
        model = (
            f"a class-weighted support vector machine, with its {classifier.kernel} kernel scaled on each training "
            f"fold and C from {_joined([f'{cost:g}' for cost in classifier.C])}"
        )
    blocks = (
        f"up to {selection.max_blocks} blocks were chosen by forward selection"
        if isinstance(selection, Sfs)
        else "all blocks were used"
    )
    return (
        f"Images were classified by {model}; {blocks}, and choices maximised {selection.criterion.replace('_', ' ')}."
    )


def _validation(result: Result) -> Iterator[str]:
    splits: dict[str | None, list[str]] = {}
    for setting in result.listed_settings:
        splits.setdefault(setting.inner_by, []).append(_split(setting, not result.sound_under(setting)))
    for inner_by, described in sorted(splits.items(), key=lambda item: item[0] is None):
        nested = f"on the training rows alone, by an inner loop over {inner_by}s"
        yield f"With choices made {nested if inner_by else 'on the scored folds'}, we used {_joined(described)}."
    if swept := sorted({each.folds or 0 for each in result.settings if each not in result.listed_settings}):
        yield f"k-fold cross-validation was swept from {swept[0]} to {swept[-1]} folds."
    yield "Rates were pooled over all held-out predictions."


def _split(setting: Setting, optimistic: bool) -> str:
    if setting.protocol == "distinct":
        return "the test set"
    repeats = f"{setting.repeats} repeats of " * (setting.repeats > 1)
    kind = f"{repeats}{setting.by}-wise {setting.folds}-fold" if setting.folds else f"leave-one-{setting.by}-out"
    return f"{kind} cross-validation" + " (optimistic)" * optimistic


def _statistics(result: Result) -> Iterator[str]:
    if bounded := [each for each in result.estimates if each.bounds]:
        refitted = any(each.setting.protocol != "distinct" for each in bounded)
        halves = f" and, for cross-validation, from repeating it on {HALVINGS} random halvings of the patients"
        yield f"95% intervals are Wilson's, with the variance from a jackknife over patients{halves * refitted}."
    if result.comparisons:
        yield "Methods were compared on the same folds, with Holm's correction."
    if any(each.p_permutation is not None for each in result.estimates):
        permutations = result.config.statistics.permutations
        yield f"The whole validation was repeated on {permutations} permutations of the labels among patients."
    if result.controls:
        yield (
            f"Controls ({_joined([each.name for each in result.controls])}) went through patient-wise folds with "
            f"{NEIGHBOURS} nearest neighbours, and shortcuts were tested with {PERMUTATIONS} permutations by patient."
        )
