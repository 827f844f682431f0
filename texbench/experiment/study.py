"""From a config to features, in a straight line: survey, check, fit constants, extract."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from texbench.config import Config
from texbench.data.cohort import Cohort
from texbench.data.findings import Findings
from texbench.data.rows import ManifestRow
from texbench.errors import UserError, refuse
from texbench.experiment import checks, likeness
from texbench.experiment.footprint import memory_problems, needed_bytes
from texbench.experiment.runtime import Runtime
from texbench.experiment.survey import form_cohort, read_rows
from texbench.features.blocks import Features
from texbench.features.extraction import Extractor
from texbench.features.tables import read_table
from texbench.operators.background import BACKGROUND
from texbench.operators.base import FeatureSource, operators_in
from texbench.operators.table import tables_in
from texbench.stats.controls import has_background
from texbench.validation.protocols import default_protocols


@dataclass(frozen=True)
class Study:
    """It has passed every check. Its config has each default and fitted constant filled in."""

    config: Config
    cohort: Cohort
    findings: Findings
    needed_bytes: int
    extractor: Extractor
    tables: dict[str, Features]
    #: What the controls and the test for unfamiliar images measure, in the same pass as the operators.
    extras: tuple[FeatureSource, ...]

    def also_measuring(self, source: FeatureSource) -> "Study":
        return replace(self, extras=(*self.extras, source))

    @cached_property
    def features(self) -> dict[str, Features]:
        """By operator, and for each of the extras. They are extracted on first use."""
        sources, cohort = self.config.operators, self.cohort
        found = self.extractor.extract(cohort.rows, cohort.images, [*sources, *self.extras], self.tables)
        for source in sources:
            self.findings.warnings += checks.empty_block_warnings(source.name, found[source.name], cohort.rows)
        return found


def check(config: Config, runtime: Runtime, validating: bool = True) -> Study:
    """Raise every problem at once, or return the study. Every command that takes a config starts here."""
    findings = Findings()
    extractor = Extractor(config.dataset.preparation, runtime.cache, runtime.workers)
    cohort = _survey(config, extractor, findings)
    rows_are_sound = not findings.problems
    config = _with_defaults(config, cohort)
    tables = _read_tables(config, cohort.rows, findings)
    findings.problems += checks.method_problems(config, cohort)
    if rows_are_sound:
        findings.problems += checks.decision_problems(config, cohort)
    if validating and rows_are_sound:
        findings.problems += checks.setting_problems(config, cohort)
    refuse(findings.problems)
    config = _with_constants(config, cohort, tables)
    needed = needed_bytes(config, cohort, validating, runtime.workers.jobs)
    refuse(memory_problems(needed, config.dataset.title))
    findings.warnings += checks.cohort_warnings(config, cohort)
    extras = control_sources(config, cohort) if validating else ()
    return Study(config, cohort, findings, needed, extractor, tables, extras)


def control_sources(config: Config, cohort: Cohort) -> tuple[FeatureSource, ...]:
    return (BACKGROUND,) if config.statistics.controls and has_background(cohort.images) else ()


def _survey(config: Config, extractor: Extractor, findings: Findings) -> Cohort:
    rows = read_rows(config.dataset, findings)
    survey = extractor.survey(rows)
    findings.problems += [*checks.missing_folder_problems(rows, "`root` under `dataset`"), *survey.problems]
    cohort = form_cohort(survey, config, extractor.workers.within_task, findings)
    # Rows with unreadable images still count here, or a wrong folder would also be reported as a lack of patients.
    findings.problems += checks.class_problems([*cohort.rows, *survey.unreadable], config)
    if not len(cohort.train):
        refuse(findings.problems or [f"{config.dataset.title}: every image is below `min_size`. Lower it."])
    return cohort


def _with_defaults(config: Config, cohort: Cohort) -> Config:
    """Channels come before the checks, and constants after: those need channels that every image has."""
    training = likeness.training_of(cohort.training_images, config)
    patients = int(cohort.training.units("patient").max()) + 1
    return config.model_copy(
        update={
            "operators": tuple(config.with_shared_options(source).suited(training) for source in config.operators),
            "protocols": config.protocols or default_protocols(patients, len(cohort.test) > 0),
        }
    )


def _with_constants(config: Config, cohort: Cohort, tables: dict[str, Features]) -> Config:
    training = likeness.training_of(cohort.training_images, config)

    def fitted(part: FeatureSource) -> FeatureSource:
        if part.name in tables and not operators_in([part]):
            return part.model_copy(update={"columns": tuple(tables[part.name][0].titles)})
        return part.fitted(training)

    return config.model_copy(update={"operators": tuple(source.with_parts(fitted) for source in config.operators)})


def _read_tables(config: Config, rows: Sequence[ManifestRow], findings: Findings) -> dict[str, Features]:
    tables, roles = {}, [name for _, name in config.dataset.columns if name]
    for table in tables_in(config.operators):
        try:
            tables[table.name] = read_table(table, rows, findings, roles)
        except UserError as error:
            findings.problems += error.problems
    return tables
