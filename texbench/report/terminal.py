"""What the commands print."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from texbench.errors import listing
from texbench.experiment.result import Result
from texbench.experiment.study import Plan
from texbench.experiment.validating import optimism
from texbench.experiment.verify import Mismatch
from texbench.report import displays, sentences
from texbench.report.papers import paper_displays
from texbench.report.table import Display, shown

_WIDTH = 100
_MOST_PATIENTS_LISTED = 200


def run_text(result: Result) -> str:
    main = [estimate for setting in result.main_settings for estimate in result.under(setting)]
    tables = [
        displays.cohort_counts(result.cohort, result.findings),
        *paper_displays(result),
        displays.estimates(result),
        *displays.sweeps(result),
        *(table for setting in result.main_settings for table in displays.per_class(result, setting)),
        *(displays.confusion(result, each) for each in main if len(result.cohort.classes) > 2),
        *displays.controls(result),
    ]
    parts = [f"== {result.config.name} ==", *(labelled(each, result.simulated).text() for each in tables)]
    for setting in (each for each in result.sound_settings if each in result.listed_settings):
        verdicts = (sentences.verdict(result, each) for each in result.sound_under(setting))
        parts.append(f"{sentences.scope(result, setting)}:\n{_items(verdicts)}")
    notes = [*sentences.cautions(result), *sentences.coarse_curves(result), *[sentences.SIMULATED] * result.simulated]
    parts += [_items(notes), _items(sentences.flags(result), "FLAG: ")]
    return "\n\n".join(filter(None, parts))


def plan_text(plan: Plan) -> str:
    cohort, config = plan.cohort, plan.config
    train = cohort.groups.take(cohort.train)
    blocks = {each.name: each.blocks() for each in plan.operators}
    operators = [[name, str(len(each)), f"{sum(each.values()):,}"] for name, each in blocks.items()]
    operators += [[name, "1", f"{len(each.columns):,}"] for name, each in plan.tables.items()]
    folds = {
        each: 1 if each.protocol == "distinct" else each.folds or train.units(each.by).max() + 1
        for each in plan.settings
    }
    protocols = [
        [
            each.title,
            " and ".join(
                dict.fromkeys(
                    reason for classifier in config.classifier for reason in optimism(each, train, classifier)
                )
            ),
            str(count * each.repeats),
        ]
        for each, count in folds.items()
    ]
    by_patient = Counter((sample.split, sample.patient, sample.label) for sample in cohort.rows)
    patients = [
        f"{patient} ({split}, {label}) {count}" for (split, patient, label), count in sorted(by_patient.items())
    ]
    tables = [
        displays.cohort_counts(cohort, plan.findings),
        Display("Operators", ["name", "blocks", "values an image"], operators),
        Display("Protocols", ["setting", "optimistic by", "folds"], protocols, 2),
    ]
    texts = [labelled(each, plan.findings.simulated).text() for each in tables]
    texts.insert(1, textwrap.fill(f"Images by patient: {listing(patients, _MOST_PATIENTS_LISTED)}.", _WIDTH))
    estimates = len(config.operators) * len(config.classifier) * len(plan.settings)
    size = f"{sentences.plural(estimates, 'estimate')}, in about {plan.needed_bytes / 2**30:.1f} GB of memory"
    return "\n\n".join([*texts, f"No problems. A run will make {size}."])


def mismatch_text(mismatches: Sequence[Mismatch], title: str) -> str:
    rows = [
        [
            each.row,
            each.column,
            f"{each.expected:g}",
            "missing" if each.found is None else f"{each.found:g}",
            shown(each.gap, 4, True),
        ]
        for each in mismatches
    ]
    return Display(
        title, ["row", "column", "expected", "found", "gap"], rows, 2, "A rate's gap is in percentage points."
    ).text()


def labelled(display: Display, simulated: bool) -> Display:
    return replace(display, title=f"{display.title} [simulated data]") if simulated else display


def _items(texts: Iterable[str], bullet: str = "- ") -> str:
    return "\n".join(textwrap.fill(text, _WIDTH, initial_indent=bullet, subsequent_indent="  ") for text in texts)
