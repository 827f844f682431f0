"""What to keep in mind while reading the estimates. No note names a file or a patient."""

import math
from collections.abc import Iterator

from texbench.errors import joined, listing
from texbench.experiment.estimate import WANTED_REACH, Estimate
from texbench.experiment.result import Result
from texbench.metrics import Measure
from texbench.report.flags import MOST_UNFAMILIAR, used_whole
from texbench.report.sentences import capitalised, marked, prevalence_text, rate_words, weight_shares, where
from texbench.validation.decision import TOLERANCE
from texbench.validation.settings import Setting

_FAR_BELOW_CHANCE = 0.35
#: Colour does the work of a fusion if it has this much of the weight, or leads the members and comes this close.
_COLOUR_WEIGHT, _COLOUR_SHORTFALL = 0.5, 0.02
_LEAST_USEFUL_AUC = 0.6
#: The guess at the patients needed is too rough to ask for a tenth more.
_NEARLY_ENOUGH = 1.1


def all_notes(result: Result) -> Iterator[str]:
    yield from cautions(result)
    for setting in result.main_settings:
        yield from setting_notes(result, setting)
        yield from patients_needed(result, setting)
    yield from advice(result)


def cautions(result: Result) -> Iterator[str]:
    """Those that change how the estimates should be read."""
    if len(result.methods) > 1:
        yield (
            f"The {len(result.methods)} methods are listed in the config's order. Report them all: "
            "the best one's score is optimistic if it is picked because of these results."
        )
    for setting in result.sound_settings:
        if setting in result.listed_settings and (reason := result.sound_under(setting)[0].no_interval):
            yield f"{capitalised(where(result, setting))}, there are {reason}."
    if mixed := [setting for setting in result.main_settings if result.under(setting)[0].rounds[0].cases is None]:
        scopes = " or ".join(where(result, setting) for setting in mixed)
        yield (
            f"There are no rates by patient {scopes}: some patients have "
            "images of several classes, and grouping those by class would give the labels away. If each eye, lesion or "
            "slide has one diagnosis, name that column with `columns: {case: NAME}`."
        )
    if result.config.dataset.independent or any(outside.independent for outside in result.config.dataset.test or ()):
        yield "With `independent: true`, images that nothing links were assumed to be from different patients."
    if used_whole(result) and not any(image.surround for image in result.cohort.images):
        yield "`mask: fov` found no surround in any image, so it masked nothing."
    for setting in result.main_settings:
        yield from _below_chance(result, setting)
        yield from _missed_target(result, setting)
    yield from _behind_colour(result)
    yield from _colour_does_the_work(result)


def setting_notes(result: Result, setting: Setting) -> Iterator[str]:
    """Further findings on one set of rows."""
    estimates = result.under(setting)
    # With several methods, a table says this in less room.
    if len(estimates) == 1:
        yield from predictive_values(result, estimates[0])
    yield from against_colour(result, setting)
    unfamiliar = result.unfamiliar.get(setting.test_set or "")
    if unfamiliar is not None and 0 < unfamiliar.mean() <= MOST_UNFAMILIAR:
        yield f"Unlike the training images: {unfamiliar.sum():,} of the {len(unfamiliar):,} {where(result, setting)}."


def predictive_values(result: Result, estimate: Estimate) -> Iterator[str]:
    known = [rate for rate in ("ppv", "npv") if not math.isnan(estimate.measures[Measure(rate)])]
    if known:
        values = joined(f"{rate.upper()} is {rate_words(estimate, Measure(rate))}" for rate in known)
        claim = f"At {prevalence_text(estimate)}, {values} {where(result, estimate.setting)}"
        yield f"{marked(claim, estimate)}."


def against_colour(result: Result, setting: Setting) -> Iterator[str]:
    gaps = [gap for gap in result.baselines if gap.estimate.setting == setting and gap.rate == "auc"]
    if not gaps:
        return
    readings = []
    for gap in gaps:
        direction = "beats" if gap.value > 0 else "is below"
        reading = "is not clearly apart from" if gap.p_holm > 0.05 else direction
        difference = f"{gap.value:+z.2f}, 95% interval {gap.low:+z.2f} to {gap.high:+z.2f}"
        readings.append(f"{result.method_title(gap.estimate)} {reading} it ({difference})")
    colour = result.controls_under[setting][0]
    yield f"Mean {_colour(result)} alone has an AUC of {colour.auc:.2f} {where(result, setting)}; {joined(readings)}."


def patients_needed(result: Result, setting: Setting) -> Iterator[str]:
    estimates = result.sound_under(setting)
    if not (needed := [count for estimate in estimates if (count := estimate.patients_needed())]):
        return
    patients, reach = estimates[0].patients, f"{100 * WANTED_REACH:g} points either way"
    scope = where(result, setting)
    if max(needed) <= patients:
        yield f"The {patients:,} patients {scope} give the balanced accuracy an interval within {reach}."
        return
    if max(needed) <= _NEARLY_ENOUGH * patients:
        yield f"The {patients:,} patients {scope} give the balanced accuracy an interval of about {reach}."
        return
    # Two digits are more than such a guess can promise.
    rounded = [int(float(f"{count:.2g}")) for count in (min(needed), max(needed))]
    counts = dict.fromkeys(f"{max(count, patients + 1):,}" for count in rounded)
    yield (
        f"An interval of {reach} on the balanced accuracy {scope} would take about {' to '.join(counts)} "
        f"patients, not {patients:,}, if the rate, the mix of classes and the images a patient stay the same."
    )


def advice(result: Result) -> Iterator[str]:
    if result.frozen:
        return
    classifiers = {classifier.title: classifier for classifier in result.config.classifier}
    for estimate in result.under(result.main_settings[-1]):
        models = [model for repeat in estimate.rounds for model in repeat.models]
        yield from classifiers[estimate.classifier].advice(result.method_title(estimate), models)


def _colour(result: Result) -> str:
    return "grey level" if any(image.stored_grey for image in result.cohort.images) else "colour"


def _behind_colour(result: Result) -> Iterator[str]:
    for setting, (colour, *_) in result.controls_under.items():
        behind = [estimate for estimate in result.under(setting) if estimate.rates["auc"] <= colour.auc]
        if behind:
            yield (
                f"Mean {_colour(result)} alone has an AUC of {colour.auc:.2f} {where(result, setting)}, "
                f"which {joined(map(result.method_title, behind))} did not beat."
            )


def _colour_does_the_work(result: Result) -> Iterator[str]:
    by_claim: dict[str, list[str]] = {}
    for estimate in (estimate for setting in result.main_settings for estimate in result.under(setting)):
        parts = result.config.source(estimate.operator).parts().values()
        histograms, members = {part.name for part in parts if part.type == "histogram"}, estimate.member_rates
        colours = [name for name in members if name.rpartition("/")[2] in histograms]
        if not colours or estimate.rates["auc"] < _LEAST_USEFUL_AUC:
            continue
        weight = sum(weight_shares(estimate)[name] for name in colours)
        auc = max(members[name]["auc"] for name in colours)
        leads = auc == max(rates["auc"] for rates in members.values())
        evidence = f"an AUC of {auc:.2f} alone {where(result, estimate.setting)}"
        if weight >= _COLOUR_WEIGHT:
            claim, evidence = "does the work in", f"{weight:.0%} of the weight and {evidence}"
        elif leads and auc >= estimate.rates["auc"] - _COLOUR_SHORTFALL:
            claim = "alone does about as well as"
        else:
            continue
        by_claim.setdefault(f"{claim} {result.method_title(estimate)}", []).append(marked(evidence, estimate))
    for claim, evidences in by_claim.items():
        yield (
            f"{capitalised(_colour(result))} {claim}: its `histogram` member has {joined(evidences, ';')}. "
            "Stain, lighting or the device can change that without any change in the tissue."
        )


def _missed_target(result: Result, setting: Setting) -> Iterator[str]:
    if not (target := result.config.decision.target):
        return
    rate, wanted = target
    short = [
        f"{marked(result.method_title(estimate), estimate)} reached {estimate.rates[rate]:.1%}"
        for estimate in result.under(setting)
        if estimate.rates[rate] < wanted - TOLERANCE
    ]
    if short:
        yield f"The target {rate} of {100 * wanted:g}% was missed {where(result, setting)}: {listing(short)}."


def _below_chance(result: Result, setting: Setting) -> Iterator[str]:
    low = [result.method_title(estimate) for estimate in result.sound_under(setting) if _is_far_below(estimate)]
    scope = where(result, setting)
    if low and setting.is_test:
        yield f"{joined(low)} scored far below chance {scope}. Check that its labels mean the same there."
    elif low:
        yield (
            f"{joined(low)} scored far below chance {scope}. That is no inverted signal, and must not be "
            "flipped: with nothing to learn, each fold can lean away from the class that it holds out."
        )


def _is_far_below(estimate: Estimate) -> bool:
    return estimate.rates["auc"] < _FAR_BELOW_CHANCE or estimate.intervals.get("auc", (0, 1))[1] < 0.5
