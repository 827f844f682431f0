"""A run's tables as people read them, in the terminal and on the page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, median, stdev

from texbench.data.cohort import Cohort
from texbench.data.findings import Findings
from texbench.experiment.estimate import FURTHER_MEASURES, Estimate
from texbench.experiment.result import Result
from texbench.metrics import CLASS_RATES, RATES, Level, Measure
from texbench.report.records import block_counts, counts
from texbench.report.sentences import RATE_NAMES, cell, plural, prevalence_text, rate_text, weight_shares
from texbench.report.table import STAR_NOTE, Display, Span, shown
from texbench.stats.controls import SHORTCUTS, Control
from texbench.validation.selection import Sfs
from texbench.validation.settings import Setting

_MOST_BLOCKS_SHOWN = 10


def cohort_counts(cohort: Cohort, findings: Findings) -> Display:
    rows = [[str(cell) for cell in row.values()] for row in counts(cohort, findings).rows]
    sizes = sorted(Counter(cohort.groups.patients.tolist()).values())
    note = f"{len(sizes)} patients, with {sizes[0]} to {sizes[-1]} images each (median {median(sizes):g})."
    if sizes[0] == sizes[-1]:
        note = f"{len(sizes)} patients, with {plural(sizes[0], 'image')} each."
    return Display("Images and patients", ["set", "class", "images", "patients"], rows, 2, note)


def estimates(result: Result) -> Display:
    """Under every protocol."""
    listed = [estimate for setting in result.listed_settings for estimate in result.under(setting)]
    listed.sort(key=lambda estimate: len(estimate.optimistic))
    names = _known(listed, RATES)
    rows = [
        [estimate.setting.title, result.method_title(estimate), *(rate_text(estimate, Measure(rate)) for rate in names)]
        for estimate in listed
    ]
    header = ["protocol", "method", *_headings(names)]
    return Display("Rates (%) and AUC by image", header, rows, 2, _legend(listed), grouped=True)


def rates(result: Result, setting: Setting) -> Iterator[Display]:
    """By image and, where that is another thing, by patient."""
    listed = result.under(setting)
    names, cases = _known(listed, RATES), listed[0].rounds[0].cases
    levels: list[Level] = ["image", "patient"] if cases and len(cases.labels) < len(listed[0].rows) else ["image"]
    rows = [
        [f"by {level}", result.method_title(estimate), *(rate_text(estimate, Measure(rate, level)) for rate in names)]
        for level in levels
        for estimate in listed
    ]
    note = _legend(listed)
    if "patient" in levels:
        note += " By patient, each patient, or each case of a patient, counts once, by its mean score."
    header = ["level", "method", *_headings(names)]
    yield Display(f"Rates (%) and AUC {setting.scope}", header, rows, 2, note, grouped=True)


def further_measures(result: Result, setting: Setting) -> Iterator[Display]:
    listed = result.under(setting)
    names = _known(listed, FURTHER_MEASURES)
    rows = [
        [result.method_title(estimate), *(rate_text(estimate, Measure(name)) for name in names)] for estimate in listed
    ]
    note = _legend(listed)
    if result.cohort.positive is not None:
        note += f" PPV and NPV are in %, at {prevalence_text(listed[0])}. The others are of the images as scored."
    yield Display(f"Further measures {setting.scope}", ["method", *_headings(names)], rows, 1, note)


def members(result: Result, setting: Setting) -> Iterator[Display]:
    for estimate in (estimate for estimate in result.under(setting) if estimate.members):
        star, names = "*" if estimate.optimistic else "", ("balanced_accuracy", "auc")
        shares = weight_shares(estimate)
        rows = [
            [member, *(cell(name, alone[name]) + star for name in names), f"{shares[member]:.0%}"]
            for member, alone in estimate.member_rates.items()
        ]
        spans = [Span(share, 0, share) for share in shares.values()]
        note = f"Each member's rates alone, and its share of the mean weights. {STAR_NOTE if star else ''}"
        title = f"Members of {result.method_title(estimate)} {setting.scope}"
        yield Display(title, ["member", *_headings(names), "weight"], rows, 1, note, spans=spans)


def blocks_chosen(result: Result, setting: Setting) -> Iterator[Display]:
    """For each method that left some block out of some model."""
    config = result.config
    selecting = {option.title for option in config.classifier if isinstance(config.selection_for(option), Sfs)}
    for estimate in (estimate for estimate in result.under(setting) if estimate.classifier in selecting):
        chosen, models = block_counts(estimate)
        if chosen.total() == models * len(estimate.blocks):
            continue
        shares = {estimate.blocks[block]: count / models for block, count in chosen.most_common(_MOST_BLOCKS_SHOWN)}
        note = f"The share of {plural(models, 'model')}. A choice that changes from fold to fold is not a finding."
        if rarer := len(chosen) - len(shares):
            note += f" Left out here: {plural(rarer, 'rarer block')}."
        yield Display(
            f"Blocks chosen by {result.method_title(estimate)} {setting.scope}",
            ["block", "chosen"],
            [[block, f"{share:.0%}"] for block, share in shares.items()],
            note=note,
            spans=[Span(share, 0, share) for share in shares.values()],
        )


def sweeps(result: Result) -> Iterator[Display]:
    rows = []
    for sweep in (sweep for sweep in result.sweeps if not set(sweep) <= set(result.listed_settings)):
        for series in zip(*map(result.under, sweep), strict=True):
            first, scores = series[0], [100 * estimate.rates["accuracy"] for estimate in series]
            title = first.setting.title.replace(
                f"{first.setting.folds}-fold", f"{sweep[0].folds}- to {sweep[-1].folds}-fold"
            )
            mean, highest = (shown(rate) + ("*" if first.optimistic else "") for rate in (fmean(scores), max(scores)))
            rows.append([title, result.method_title(first), mean, shown(stdev(scores)), highest])
    if rows:
        note = STAR_NOTE if any(row[2].endswith("*") for row in rows) else ""
        header = ["protocol", "method", "mean", "sd", "max"]
        yield Display("Accuracy over the k-fold sweep (%)", header, rows, 2, note, grouped=True)


def per_class(result: Result, setting: Setting) -> Iterator[Display]:
    classes, listed = result.cohort.classes, result.under(setting)
    if len(classes) > 2:
        rows = []
        for estimate in listed:
            for label, name in enumerate(classes):
                cells = [rate_text(estimate, Measure(rate, label=label)) for rate in CLASS_RATES]
                rows.append([result.method_title(estimate), name, *cells])
        title, header = f"Each class against the rest (%) {setting.scope}", ["method", "class", *_headings(CLASS_RATES)]
        yield Display(title, header, rows, 2, _legend(listed), grouped=True)


def comparisons(result: Result, setting: Setting) -> Iterator[Display]:
    cells: dict[str, list[str]] = {}
    for comparison in result.comparisons:
        if (gap := comparison.difference).first.setting == setting:
            scale, decimals = (1, 2) if comparison.rate == "auc" else (100, 1)
            value, low, high = (shown(scale * float(end), decimals, True) for end in (gap.value, gap.low, gap.high))
            pair = f"{result.method_title(gap.first)} minus {result.method_title(gap.second)}"
            cells.setdefault(pair, []).extend([f"{value} ({low} to {high})", shown(gap.p_holm, 3)])
    if cells:
        title = f"Paired differences {setting.scope}"
        header = ["methods", "balanced accuracy\n(points)", "p", "AUC", "p"]
        note = "Each 95% interval is for its pair alone. p has Holm's correction for all pairs."
        yield Display(title, header, [[pair, *row] for pair, row in cells.items()], 1, note)


def controls(result: Result, setting: Setting) -> Iterator[Display]:
    rows = [
        [
            control.name,
            _reading(control),
            cell("balanced_accuracy", control.balanced_accuracy),
            cell("auc", control.auc),
            shown(control.p, 4),
        ]
        for control in result.controls_under.get(setting, ())
    ]
    if rows:
        header = ["control", "reading", "balanced\naccuracy (%)", "AUC", "p"]
        note = "Texture should beat mean colour. The others are shortcuts: they see no tissue, so should tell nothing."
        yield Display(f"Controls {setting.scope}", header, rows, 2, note)


def _reading(control: Control) -> str:
    if control.name not in SHORTCUTS:
        return "baseline"
    if control.flagged:
        return "FLAGGED"
    return "never varies" if control.p is None else "not flagged"


def _known(listed: Sequence[Estimate], names: Iterable[str]) -> list[str]:
    """Those that mean something for at least one of the estimates."""
    return [name for name in names if any(name in estimate.numbers for estimate in listed)]


def _headings(names: Iterable[str]) -> list[str]:
    return [RATE_NAMES[name].replace(" ", "\n") for name in names]


def _legend(listed: Sequence[Estimate]) -> str:
    notes = ["95% intervals are in brackets."] if any(estimate.bounds for estimate in listed) else []
    if any(estimate.optimistic for estimate in listed):
        notes.append(STAR_NOTE)
    return " ".join(notes)
