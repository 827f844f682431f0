"""What the commands print."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from texbench.errors import listing
from texbench.experiment.result import Result
from texbench.experiment.study import Study
from texbench.experiment.verify import Mismatch
from texbench.report import displays, sentences
from texbench.report.supplement import Supplement
from texbench.report.table import Display, shown

_WIDTH = 100
_MOST_PATIENTS_LISTED = 200


def run_text(result: Result, supplements: Sequence[Supplement]) -> str:
    main = [estimate for setting in result.main_settings for estimate in result.under(setting)]
    tables = [
        displays.cohort_counts(result.cohort, result.findings),
        *(display for supplement in supplements for display in supplement.displays),
        displays.estimates(result),
        *displays.sweeps(result),
        *(table for setting in result.main_settings for table in displays.per_class(result, setting)),
        *(displays.confusion(result, estimate) for estimate in main if len(result.cohort.classes) > 2),
        *displays.controls(result),
    ]
    parts = [f"== {result.config.name} ==", *(labelled(table, result.simulated).text() for table in tables)]
    for setting in (setting for setting in result.sound_settings if setting in result.listed_settings):
        verdicts = (sentences.verdict(result, estimate) for estimate in result.sound_under(setting))
        parts.append(f"{sentences.scope(result, setting)}:\n{_items(verdicts)}")
    notes = [*sentences.cautions(result), *sentences.advice(result), *[sentences.SIMULATED] * result.simulated]
    parts += [_items(notes), _items(sentences.flags(result), "FLAG: ")]
    return "\n\n".join(filter(None, parts))


def study_text(study: Study) -> str:
    cohort, config, settings = study.cohort, study.config, study.config.settings(study.cohort)
    blocks = {source.name: source.blocks() for source in config.operators}
    operators = [[name, str(len(widths)), f"{sum(widths.values()):,}"] for name, widths in blocks.items()]
    of_classifiers = tuple({reason: 0 for classifier in config.classifier for reason in classifier.optimism})
    protocols = [
        [
            setting.title,
            " and ".join(setting.optimism(cohort.training, of_classifiers)),
            str(setting.fold_count(cohort.training) * setting.repeats),
        ]
        for setting in settings
    ]
    by_patient = Counter((sample.split, sample.patient, sample.label) for sample in cohort.rows)
    patients = [
        f"{patient} ({split}, {label}) {count}" for (split, patient, label), count in sorted(by_patient.items())
    ]
    tables = [
        displays.cohort_counts(cohort, study.findings),
        Display("Operators", ["name", "blocks", "values an image"], operators),
        Display("Protocols", ["setting", "optimistic by", "folds"], protocols, 2),
    ]
    texts = [labelled(table, study.findings.simulated).text() for table in tables]
    texts.insert(1, textwrap.fill(f"Images by patient: {listing(patients, _MOST_PATIENTS_LISTED)}.", _WIDTH))
    if config.dataset.patches:
        counts = [image.feature_rows for image in cohort.images]
        texts.insert(2, f"Patches: {sum(counts):,} in all, from {min(counts):,} to {max(counts):,} an image.")
    estimates = len(config.operators) * len(config.classifier) * len(settings)
    size = f"{sentences.plural(estimates, 'estimate')}, in about {study.needed_bytes / 2**30:.1f} GB of memory"
    return "\n\n".join([*texts, f"No problems. A run will make {size}."])


def mismatch_text(mismatches: Sequence[Mismatch], title: str) -> str:
    rows = [
        [
            mismatch.row,
            mismatch.column,
            f"{mismatch.expected:g}",
            "missing" if mismatch.found is None else f"{mismatch.found:g}",
            shown(mismatch.gap, 4, True),
        ]
        for mismatch in mismatches
    ]
    return Display(
        title, ["row", "column", "expected", "found", "gap"], rows, 2, "A rate's gap is in percentage points."
    ).text()


def labelled(display: Display, simulated: bool) -> Display:
    return replace(display, title=f"{display.title} [simulated data]") if simulated else display


def _items(texts: Iterable[str], bullet: str = "- ") -> str:
    return "\n".join(textwrap.fill(text, _WIDTH, initial_indent=bullet, subsequent_indent="  ") for text in texts)
