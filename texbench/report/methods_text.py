"""A draft of a methods section, written from the resolved config."""

from collections.abc import Iterator

from texbench import __version__
from texbench.arrays import Array
from texbench.errors import joined
from texbench.experiment.learning_curve import DRAWS
from texbench.experiment.result import Result
from texbench.report.flags import used_whole
from texbench.report.sentences import capitalised, class_sizes, left_out, plural, size_of, stored_model
from texbench.stats.controls import NEIGHBOURS, PERMUTATIONS
from texbench.stats.resampling import HALVINGS
from texbench.validation.settings import TestSetting


def methods_draft(result: Result) -> dict[str, str]:
    """Paragraphs, by heading."""
    parts = {
        "Training data": _training_data(result),
        "Test data": _test_data(result),
        "Exclusions and copies": _exclusions(result),
        "Images": _preparation(result),
        "Model": _model(result),
        "Validation": _validation(result),
        "Statistics": _statistics(result),
    }
    return {heading: text for heading, sentences in parts.items() if (text := " ".join(sentences))}


def _described(result: Result, rows: Array) -> str:
    listed = [result.cohort.rows[index] for index in rows]
    classes = joined(f"{count:,} {name}" for name, count in class_sizes(result, rows).items())
    text = f"{size_of(listed, 'simulated ' if result.simulated else '')} (images by class: {classes})."
    if not any(row.has_patient_id for row in listed) and not result.config.dataset.simulate:
        text += " Patient ids were not available, and each image was assumed to come from a different patient."
    return text


def _training_data(result: Result) -> Iterator[str]:
    if result.frozen:
        yield f"We evaluated {stored_model(result)}. Nothing was refitted."
    else:
        yield f"Models were developed on {_described(result, result.cohort.train)}"


def _test_data(result: Result) -> Iterator[str]:
    for name, rows in result.cohort.test_sets.items():
        title = capitalised(TestSetting("distinct", "inner", "patient", None, test_set=name).describe())
        if result.frozen:
            source = ""
        elif result.cohort.rows[rows[0]].manifest:
            source = ", listed apart from the training data,"
        else:
            source = ", split by patient from the same collection,"
        yield f"{title}{source} had {_described(result, rows)}"
    if result.cohort.test_sets and not result.frozen:
        yield "No test image was used to fit, tune or calibrate a model."


def _exclusions(result: Result) -> Iterator[str]:
    if reasons := [f"{len(rows):,} {reason}" for reason, rows in left_out(result).items()]:
        yield f"Further images were left out: {joined(reasons)}."
    if copies := result.findings.copies:
        yield (
            f"We found {plural(len(copies), 'pair')} of exact or near copies. Patients who shared one were treated "
            "as one patient wherever the data were split by patient."
        )


def _preparation(result: Result) -> Iterator[str]:
    dataset = result.config.dataset
    if dataset.crop:
        yield f"The central {100 * dataset.crop:g}% of each side was kept."
    if dataset.resize:
        yield f"Images were resized to {dataset.resize} pixels on their shorter side."
    regions = ["the given masks"] if any(row.has_mask for row in result.cohort.rows) else []
    if dataset.mask == "fov":
        regions.append("the field of view")
    if regions:
        yield f"Only pixels inside {joined(regions)} were counted."
    if whole := used_whole(result):
        yield f"{plural(len(whole), 'image')} had no surround, and so all their pixels were counted."
    if patches := dataset.patches:
        yield (
            f"Classifiers were trained on patches of {patches.size} pixels at a stride of "
            f"{patches.step}. An image's patches stayed in one fold, and its score was the mean of "
            "theirs."
        )


def _model(result: Result) -> Iterator[str]:
    config = result.config
    yield f"Features were {joined([source.describe() for source in config.operators], ';')}."
    rows = result.frozen.training_images if result.frozen else result.cohort.training_feature_rows
    for classifier in config.classifier:
        blocks = f"; {config.selection_for(classifier).describe()}" if classifier.can_select else ""
        yield f"Images were classified by {classifier.describe(config.operators, rows)}{blocks}."
    if any(estimate.outcomes.probabilities is not None for estimate in result.estimates):
        yield "Probabilities came from a logistic model of the inner loop's held-out scores on the training rows."
    if target := config.decision.target:
        yield f"The threshold was set for a {target[0]} of {100 * target[1]:g}%, on the inner loop's held-out scores."


def _validation(result: Result) -> Iterator[str]:
    splits: dict[str | None, list[str]] = {}
    for setting in (setting for setting in result.listed_settings if not setting.is_test):
        described = setting.describe() if result.sound_under(setting) else f"{setting.describe()} (optimistic)"
        splits.setdefault(setting.inner_by, []).append(described)
    for inner_by, kinds in sorted(splits.items(), key=lambda item: item[0] is None):
        where = f"in each fold by an inner loop over its training {inner_by}s" if inner_by else "on the scored folds"
        yield f"On the training data we used {joined(kinds)}, with choices made {where}."
    if swept := sorted({setting.folds or 0 for setting in result.settings if setting not in result.listed_settings}):
        yield f"k-fold cross-validation was swept from {swept[0]} to {swept[-1]} folds."
    if splits:
        yield "Rates were pooled over all held-out predictions."
    tests = [setting for setting in result.settings if setting.is_test]
    if tests and not result.frozen:
        units = " or ".join(dict.fromkeys(f"{setting.inner_by}s" for setting in tests))
        names = joined(dict.fromkeys(setting.describe() for setting in tests))
        yield f"Models for {names} were fitted on all the training data, with an inner loop over {units}."
    if any("patient" in estimate.levels for estimate in result.estimates):
        yield "For rates by patient, each patient or case got one answer from the mean score of its images."
    if any(estimate.learning_curve for estimate in result.estimates):
        yield f"The learning curve repeats the validation on {DRAWS} draws of each smaller number of patients."


def _statistics(result: Result) -> Iterator[str]:
    config = result.config
    if spreads := [spread for estimate in result.estimates for spread in estimate.spreads.values()]:
        halves = f" and, for cross-validation, from repeating it on {HALVINGS} random halvings of the patients"
        refitted = any(len(spread.halves) for spread in spreads)
        yield (
            "95% intervals of rates are Wilson's, with the variance from a jackknife over patients"
            f"{halves if refitted else ''}. ROC bands come from resampling patients, with the models fixed."
        )
    if config.decision.prevalence:
        yield f"Predictive values and net benefit are for a prevalence of {100 * config.decision.prevalence:g}%."
    if columns := dict.fromkeys(subgroup.column for estimate in result.estimates for subgroup in estimate.subgroups):
        tested = any(subgroup.gaps for estimate in result.estimates for subgroup in estimate.subgroups)
        test = ", and subgroups were tested against the rest with Holm's correction within each column"
        yield f"Rates were broken down by {joined(columns)}{test if tested else ''}."
    if result.comparisons:
        yield "Methods were compared on the same folds, with Holm's correction."
    if any(estimate.p_permutation is not None for estimate in result.estimates):
        permutations = config.statistics.permutations
        yield f"The whole validation was repeated on {permutations} permutations of the labels among patients."
    if controls := dict.fromkeys(control.name for control in result.controls):
        yield (
            f"Controls ({joined(controls)}) went through patient-wise folds with {NEIGHBOURS} nearest neighbours, "
            f"and shortcuts were tested with {PERMUTATIONS} permutations by patient."
        )
    yield f"The analysis used texbench {__version__} with seed {config.seed}."
