"""What a run means, in plain sentences, for the terminal and the page."""

from collections.abc import Iterator
from statistics import fmean

from texbench.classifiers.knn import VOTE_LEAKAGE
from texbench.errors import listing
from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.report.inflation import rises
from texbench.stats.controls import Control
from texbench.validation.settings import LEAKAGE, OVERFIT, Setting

SIMULATED = "Simulated data: these numbers exercise the pipeline, and say nothing about patients."
_FAR_BELOW_CHANCE = 0.35
_CAUSES = {
    LEAKAGE: "images of one patient are in both training and test",
    OVERFIT: "the model is chosen on the folds that score it",
}


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def scope(result: Result, setting: Setting) -> str:
    first = result.under(setting)[0].numbers
    size = f"{plural(int(first['images']), 'image')} of {plural(int(first['patients']), 'patient')}"
    if setting.is_test:
        return f"On the test set (inner by {setting.inner_by}), {size}"
    return f"By nested cross-validation ({setting.title}), {size}"


def verdict(result: Result, estimate: Estimate) -> str:
    rates, intervals = estimate.rates, estimate.intervals
    accuracy, auc = percent(rates["balanced_accuracy"]), f"{rates['auc']:.2f}"
    if "auc" in intervals:
        accuracy += " (95% interval {} to {})".format(*map(percent, intervals["balanced_accuracy"]))
        auc += " ({:.2f} to {:.2f})".format(*intervals["auc"])
    tested = "" if estimate.p_permutation is None else f" Against chance, p = {estimate.p_permutation:.3g}."
    return f"{result.method_title(estimate)} has a balanced accuracy of {accuracy} and an AUC of {auc}.{tested}"


def flags(result: Result) -> Iterator[str]:
    """What should stop a reader from reporting the estimates as they are."""
    if not result.sound_settings:
        yield (
            "Every estimate here is optimistic, so none should be reported. "
            "Add a nested patient-wise protocol, such as `lopo`."
        )
    if any(VOTE_LEAKAGE in estimate.optimistic for estimate in result.estimates):
        yield (
            "`votes: balanced` can move a cross-validated score by 20 points: the held-out class is the smaller one "
            "in training, so it wins close votes. Remove it, to use the default `weighted`."
        )
    yield from (_shortcut(result, control) for control in result.controls if control.flagged)


def _shortcut(result: Result, control: Control) -> str:
    evidence = f"tells the classes apart (AUC {control.auc:.2f}, p = {control.p:.3g})"
    if control.name == "metadata":
        return (
            "Shortcut: what the files say of themselves (size, format, device, pixel spacing, surround) "
            f"{evidence}. The classes were probably captured or saved differently. "
            "Export all images alike, keep matching ones with `where`, "
            "or confirm the result on a test set from another source."
        )
    if result.config.dataset.mask == "fov" or result.cohort.masked:
        return (
            f"Shortcut: the background alone {evidence}. The mask keeps it out of the features, but whatever "
            "marks it, such as the camera or the compression, may mark the tissue too. Confirm the result on "
            "images in which both classes were captured alike."
        )
    return (
        f"Shortcut: the background alone {evidence}, so these scores need not come from the tissue. Set "
        "`mask: fov` under `dataset`, and check whether the classes came from different cameras or settings."
    )


def cautions(result: Result) -> Iterator[str]:
    """What to keep in mind while reading them."""
    if len(result.methods) > 1:
        yield (
            f"The {len(result.methods)} methods are listed in the config's order. Report them all: "
            "the best one's score is optimistic if it is picked because of these results."
        )
    for setting in result.sound_settings:
        if setting in result.listed_settings and (reason := result.sound_under(setting)[0].no_interval):
            yield f"{setting.title}: {reason}."
    if mixed := [setting for setting in result.main_settings if result.under(setting)[0].rounds[0].cases is None]:
        yield (
            f"There are no rates by patient {' or '.join(setting.scope for setting in mixed)}: some patients have "
            "images of several classes, and grouping those by class would give the labels away. If each eye, lesion or "
            "slide has one diagnosis, name that column with `columns: {case: NAME}`."
        )
    yield from _below_chance(result)
    if result.config.dataset.independent or any(outside.independent for outside in result.config.dataset.test or ()):
        yield "Patient ids were not given (`independent: true`), so each image was assumed to be from its own patient."
    for setting, (colour, *_) in result.controls_under.items():
        behind = [
            result.method_title(estimate) for estimate in result.under(setting) if estimate.rates["auc"] <= colour.auc
        ]
        if behind:
            yield f"Mean colour alone has an AUC of {colour.auc:.2f}, which {listing(behind)} did not beat."


def _below_chance(result: Result) -> Iterator[str]:
    for setting in result.main_settings:
        low = [result.method_title(estimate) for estimate in result.sound_under(setting) if _is_far_below(estimate)]
        if low and setting.is_test:
            yield f"{listing(low)} scored far below chance {setting.scope}. Check that its labels mean the same there."
        elif low:
            yield (
                f"{listing(low)} scored far below chance {setting.scope}. That is no inverted signal, and must not be "
                "flipped: with nothing to learn, each fold can lean away from the class that it holds out."
            )


def _is_far_below(estimate: Estimate) -> bool:
    return estimate.rates["auc"] < _FAR_BELOW_CHANCE or any(
        high < 0.5 for _, high in filter(None, [estimate.intervals.get("auc")])
    )


def differences(result: Result, setting: Setting) -> str:
    gaps = [
        comparison.difference for comparison in result.comparisons if comparison.difference.first.setting == setting
    ]
    ordered = ((gap.first, gap.second)[:: 1 if gap.value > 0 else -1] for gap in gaps if gap.p_holm <= 0.05)
    if pairs := dict.fromkeys(" beats ".join(map(result.method_title, pair)) for pair in ordered):
        return f"By more than chance, in balanced accuracy or AUC, {listing(pairs)} {setting.scope}."
    return f"No method is better than another by more than chance {setting.scope}."


def advice(result: Result) -> Iterator[str]:
    classifiers = {classifier.title: classifier for classifier in result.config.classifier}
    for estimate in result.under(result.main_settings[-1]):
        models = [model for repeat in estimate.rounds for model in repeat.models]
        yield from classifiers[estimate.classifier].advice(result.method_title(estimate), models)


def inflation(result: Result) -> Iterator[str]:
    found: dict[tuple[str, Setting, Setting], dict[Estimate, float]] = {}
    for estimate in (estimate for setting in result.listed_settings for estimate in result.under(setting)):
        for rise in rises(result, estimate):
            found.setdefault((rise.cause, rise.upper.setting, rise.lower.setting), {})[rise.upper] = rise.points
    for (cause, upper, lower), points in sorted(found.items(), key=lambda item: item[0][0]):
        yield (
            f"{cause.capitalize()} ({_CAUSES[cause]}) moves the balanced accuracy by {fmean(points.values()):+.1f} "
            f"points{' on average' * (len(points) > 1)}: {upper.title}, against {lower.title}."
        )
