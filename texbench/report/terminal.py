"""What the commands print."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from texbench.errors import listing
from texbench.experiment.duration import LONG_SECONDS, duration
from texbench.experiment.result import Result
from texbench.experiment.study import Study
from texbench.experiment.verify import Mismatch
from texbench.report import displays, notes, sentences
from texbench.report.flags import flags
from texbench.report.supplement import Supplement
from texbench.report.table import Display, shown
from texbench.validation.settings import Setting

_WIDTH = 100
_MOST_PATIENTS_LISTED = 200


def run_text(result: Result, supplements: Sequence[Supplement]) -> str:
    """Tables come first and flags last, so that the answer is what stays on the screen."""
    tables = [display for supplement in supplements for display in supplement.displays]
    if any(estimate.optimistic for estimate in result.estimates):
        tables.append(displays.estimates(result))
    tables += displays.sweeps(result)
    parts = [f"== {result.config.name}{' [simulated data]' if result.simulated else ''} =="]
    parts += [labelled(table, result.simulated).text() for table in tables]
    for setting in dict.fromkeys([*result.main_settings, *result.listed_settings]):
        if result.sound_under(setting):
            parts.append(f"{sentences.scope(result, setting)}:\n{_items(_answers(result, setting))}")
    parts += [_items(_remarks(result)), _items(flags(result), "FLAG: ")]
    return "\n\n".join(filter(None, parts))


def _answers(result: Result, setting: Setting) -> Iterator[str]:
    for estimate in result.sound_under(setting):
        wants_point = len(result.methods) == 1 or result.config.decision.target
        point = sentences.operating_point(result, estimate) if wants_point else ""
        yield f"{sentences.verdict(result, estimate)} {point}"


def _remarks(result: Result) -> Iterator[str]:
    """The page has the same of every setting; here the first stands for them."""
    first = result.main_settings[0]
    yield from notes.cautions(result)
    if len(result.methods) == 1:
        yield from notes.predictive_values(result, result.under(first)[0])
        yield from notes.against_colour(result, first)
    yield from notes.patients_needed(result, first)
    yield from notes.advice(result)
    if result.simulated:
        yield sentences.SIMULATED


def study_text(study: Study, jobs: int) -> str:
    cohort, config, settings = study.cohort, study.config, study.config.settings(study.cohort)
    blocks = {source.name: source.blocks() for source in config.operators}
    operators = [[name, str(len(widths)), f"{sum(widths.values()):,}"] for name, widths in blocks.items()]
    of_classifiers = tuple(dict.fromkeys(reason for option in config.classifier for reason in option.optimism))
    protocols = [
        [
            setting.title,
            " and ".join(setting.optimism(cohort.training, of_classifiers)),
            str(setting.fold_count(cohort.training) * setting.repeats),
        ]
        for setting in settings
    ]
    by_patient = Counter(
        (row.split, row.patient, f"{row.split}, {row.label}" if cohort.test_sets else row.label) for row in cohort.rows
    )
    patients = [f"{patient} ({about}) {count}" for (_, patient, about), count in sorted(by_patient.items())]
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
    expected = duration(study, jobs)
    faster = f" It would be faster with {expected.faster}." if expected.seconds > LONG_SECONDS else ""
    return "\n\n".join([*texts, f"No problems. A run will make {size} and about {expected}.{faster}"])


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
    wrapper = textwrap.TextWrapper(_WIDTH, bullet, "  ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, texts))
