"""What should stop a reader from reporting the estimates as they are. No flag names a file or a patient."""

from collections import Counter
from collections.abc import Iterator

from texbench.classifiers.knn import VOTE_LEAKAGE
from texbench.errors import joined, listing
from texbench.experiment.likeness import is_used_whole
from texbench.experiment.result import Collapse, Result
from texbench.report.sentences import RATE_NAMES, number
from texbench.report.subgroups import subgroup_flags
from texbench.stats.controls import SHORTCUTS
from texbench.validation.settings import Setting

#: Up to a tenth of images like the training ones are marked too.
MOST_UNFAMILIAR = 0.25
_MOST_FALLS_NAMED = 2


def flags(result: Result) -> Iterator[str]:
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
    for setting in result.main_settings:
        yield from _collapse(result, setting)
        unfamiliar = result.unfamiliar.get(setting.test_set or "")
        if unfamiliar is not None and unfamiliar.mean() > MOST_UNFAMILIAR:
            yield (
                f"Unfamiliar images: {unfamiliar.sum():,} of the {len(unfamiliar):,} {setting.scope} are unlike the "
                "training images. Check that they show the same tissue, captured and saved in the same way."
            )
    for name in SHORTCUTS:
        yield from _shortcut(result, name)
    yield from subgroup_flags(result)
    yield from _mixed_surrounds(result)


def _collapse(result: Result, setting: Setting) -> Iterator[str]:
    worst: dict[str, Collapse] = {}
    for collapse in sorted(result.collapses, key=lambda collapse: collapse.rate != "auc"):
        if collapse.estimate.setting == setting:
            worst.setdefault(result.method_title(collapse.estimate), collapse)
    falls = [
        f"{method}'s {RATE_NAMES[fall.rate]} falls from {number(fall.rate, fall.internal)} "
        f"to {number(fall.rate, fall.estimate.rates[fall.rate])}"
        for method, fall in worst.items()
    ]
    if falls:
        internal = "model's internal estimate" if result.frozen else "estimate from cross-validation"
        yield (
            f"Collapse {setting.scope}: {listing(falls, _MOST_FALLS_NAMED)}. "
            f"The {internal} does not hold there, so do not report it alone."
        )


def _shortcut(result: Result, name: str) -> Iterator[str]:
    places = [
        f"{setting.scope}, with AUC {control.auc:.2f} and p = {control.p:.3g}"
        for setting, controls in result.controls_under.items()
        for control in controls
        if control.name == name and control.flagged
    ]
    if not places:
        return
    evidence = f"tells the classes apart {joined(places, ';')}"
    if name == "metadata":
        yield (
            "Shortcut: what the files say of themselves (size, format, device, pixel spacing, surround) "
            f"{evidence}. The classes were probably captured or saved differently. "
            "Export all images alike, keep matching ones with `where`, "
            "or confirm the result on a test set from another source."
        )
    elif result.config.dataset.mask == "fov" or any(row.has_mask for row in result.cohort.rows):
        yield (
            f"Shortcut: the background alone {evidence}. The mask keeps it out of the features, but whatever "
            "marks it, such as the camera or the compression, may mark the tissue too. Confirm the result on "
            "images in which both classes were captured alike."
        )
    else:
        yield (
            f"Shortcut: the background alone {evidence}. So these scores need not come from the tissue. Set "
            "`mask: fov` under `dataset`, and check whether the classes came from different cameras or settings."
        )


def used_whole(result: Result) -> list[int]:
    """The rows in which `mask: fov` found no surround, and that have no mask of their own."""
    if result.config.dataset.mask != "fov":
        return []
    pairs = zip(result.cohort.rows, result.cohort.images, strict=True)
    return [index for index, (row, image) in enumerate(pairs) if is_used_whole(row, image)]


def _mixed_surrounds(result: Result) -> Iterator[str]:
    cohort, whole = result.cohort, used_whole(result)
    if whole and any(image.surround for image in cohort.images):
        by_class = Counter(cohort.classes[label] for label in cohort.groups.labels[whole])
        counts = listing(f"{count:,} {name}" for name, count in by_class.most_common())
        yield (
            f"Mixed framing: `mask: fov` found no surround in {len(whole):,} of all {len(cohort.rows):,} images "
            f"({counts}), so those were used whole and the others masked. If that follows the class, it is a "
            "shortcut. Frame all images alike, or give masks in the manifest."
        )
