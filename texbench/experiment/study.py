"""From a config to checked samples and their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from texbench.arrays import numbered
from texbench.config import Config
from texbench.data.cohort import Cohort
from texbench.data.copies import near_copies
from texbench.data.findings import Findings
from texbench.data.identity import identify
from texbench.data.rows import ManifestRow
from texbench.data.spellings import label_key, usual_spellings
from texbench.errors import UserError, refuse
from texbench.experiment import checks, likeness
from texbench.experiment.footprint import memory_problems, needed_bytes
from texbench.experiment.likeness import training_of
from texbench.experiment.runtime import Runtime
from texbench.experiment.survey import read_samples
from texbench.features.extraction import Examined, Extractor, histograms
from texbench.features.matrices import Features, Histograms, Measurements
from texbench.features.tables import read_table
from texbench.images.info import ImageInfo
from texbench.images.preparation import Preparation
from texbench.operators.background import BACKGROUND
from texbench.operators.base import FeatureSource, Operator
from texbench.operators.composite import Table, Union
from texbench.stats.controls import has_background
from texbench.text import folded
from texbench.validation.protocols import Setting, default_protocols
from texbench.validation.splits import draw_distinct_sets


@dataclass(frozen=True)
class Plan:
    """A study that has passed every check. Its config has each default and fitted constant filled in."""

    config: Config
    cohort: Cohort
    findings: Findings
    needed_bytes: int
    images: Sequence[Examined]
    tables: dict[str, Measurements]

    @property
    def settings(self) -> list[Setting]:
        return _settings(self.config)

    @property
    def operators(self) -> list[Operator]:
        return _image_operators(self.config.operators)


@dataclass(frozen=True)
class Study:
    config: Config
    cohort: Cohort
    findings: Findings
    features: dict[str, Features]
    background: Histograms | None

    @property
    def settings(self) -> list[Setting]:
        return _settings(self.config)


def prepare(config: Config, runtime: Runtime, validating: bool = True) -> Study:
    """Check everything, then extract what the check has not already."""
    plan = check(config, runtime, validating, extract_early=True)
    config, operators = plan.config, plan.operators
    with_background = validating and config.statistics.controls and has_background(plan.cohort.images)
    images = extractor(config, runtime).examine(plan.images, operators + [BACKGROUND] * with_background, "features")
    refuse(image.problem for image in images if image.problem)
    features = gather_features(config.operators, images, plan.tables)
    for operator in operators:
        plan.findings.warnings += checks.empty_block_warnings(operator.name, features[operator.name], plan.cohort.rows)
    return Study(
        config, plan.cohort, plan.findings, features, histograms(images, BACKGROUND) if with_background else None
    )


def gather_features(
    sources: Sequence[FeatureSource], images: Sequence[Examined], tables: dict[str, Measurements]
) -> dict[str, Features]:
    counted = {
        folded(operator.name): (operator.name, histograms(images, operator)) for operator in _image_operators(sources)
    }
    features: dict[str, Features] = {}
    for source in sources:
        if isinstance(source, Union):
            members = [counted[folded(name)] for name in source.of]
            features[source.name] = Histograms(
                {f"{name}/{block}": counts for name, each in members for block, counts in each.blocks.items()}
            )
        else:
            features[source.name] = (
                tables[source.name] if isinstance(source, Table) else counted[folded(source.name)][1]
            )
    return features


def extractor(config: Config, runtime: Runtime) -> Extractor:
    return Extractor(Preparation(config.dataset.resize, config.dataset.mask == "fov"), runtime.cache, runtime.workers)


def check(config: Config, runtime: Runtime, validating: bool = True, extract_early: bool = False) -> Plan:
    """Raise every problem at once, or return the plan."""
    findings = Findings()
    samples = read_samples(config.dataset, findings)
    sound = not findings.problems and not any(checks.class_problems(samples, config))
    sources = [config.with_shared_options(source) for source in config.operators]
    images = _survey(samples, sources, config, runtime, extract_early and sound, validating)
    findings.problems += checks.missing_folder_problems(samples, "`root` under `dataset`")
    findings.problems += [image.problem for image in images if image.problem]
    # Rows with unreadable images still count here, or a wrong folder would also be reported as a lack of patients.
    unreadable = [image.sample for image in images if image.problem]
    images = _shaped([image for image in images if image.facts], config, runtime, findings)
    samples, facts = [image.sample for image in images], [image.facts for image in images if image.facts]
    findings.problems += checks.class_problems(samples + unreadable, config)
    if not samples and not findings.problems:
        findings.problems.append(f"{checks.source_name(config)}: every image is below `min_size`. Lower it.")
    if not any(not sample.test for sample in samples):
        refuse(findings.problems)
    training = training_of([each for each, sample in zip(facts, samples, strict=True) if not sample.test], config)
    # Channels first: constants can be fitted only on channels that every image has.
    unfitted = [Operator.fitted(operator, training) for operator in _image_operators(sources)]
    findings.problems += [
        *likeness.image_problems(samples, facts, unfitted),
        *likeness.mixture_problems(samples, facts, unfitted),
        *checks.operator_problems(unfitted),
    ]
    tables = _tables(sources, samples, config, findings)
    cohort = _cohort(samples, facts, config)
    patients = len(np.unique(cohort.groups.patients[cohort.train]))
    config = config.model_copy(
        update={"protocols": config.protocols or default_protocols(patients, len(cohort.test) > 0)}
    )
    settings = _settings(config) if validating else []
    if sound and not unreadable:
        findings.problems += checks.fold_problems(cohort, settings, config)
    refuse(findings.problems)
    fitted = tuple(source.fitted(training) if isinstance(source, Operator) else source for source in sources)
    needed = needed_bytes(
        config, _image_operators(fitted), settings, len(samples), patients, len(cohort.classes), runtime.workers.jobs
    )
    refuse(memory_problems(needed, checks.source_name(config)))
    findings.warnings += [
        *checks.size_warnings(cohort, config),
        *checks.blank_warnings(cohort),
        *checks.surround_warnings(cohort, config),
    ]
    return Plan(config.model_copy(update={"operators": fitted}), cohort, findings, needed, images, tables)


def _survey(
    samples: Sequence[ManifestRow],
    sources: Sequence[FeatureSource],
    config: Config,
    runtime: Runtime,
    extract: bool,
    validating: bool,
) -> list[Examined]:
    """Look at every image. To save decoding it again, count what the first image suggests will be needed."""
    reader, images = extractor(config, runtime), [Examined(sample) for sample in samples]
    early: list[Operator] = []
    if extract and images:
        images[:1] = reader.examine(images[:1], [], "images", keep=True)
    if extract and images and (first := images[0].facts):
        guess = training_of([first], config)
        operators = _image_operators(sources)
        early = [operator.fitted(guess) for operator in operators if not operator.needs_training(first.depth)]
        refuse(checks.operator_problems(early))
        # A job that is plainly too large is refused before its images are read.
        training = [sample for sample in samples if not sample.test]
        settings = [
            setting for protocol in config.protocols or default_protocols(0, False) for setting in protocol.settings()
        ]
        sized = [Operator.fitted(operator, guess) for operator in operators]
        needed = needed_bytes(config, sized, settings * validating, len(training), 1, 2, runtime.workers.jobs)
        refuse(memory_problems(needed, checks.source_name(config)))
        early += [BACKGROUND] * (validating and config.statistics.controls and first.background)
    return reader.examine(images, early, "images", keep=extract)


def _shaped(images: Sequence[Examined], config: Config, runtime: Runtime, findings: Findings) -> list[Examined]:
    """Without small images and copies, split if the config says so, and in the order of their content."""
    large = []
    for image in images:
        assert image.facts
        if min(image.facts.width, image.facts.height) < (config.dataset.min_size or 0):
            findings.left_out["min_size"].append(image.sample)
        else:
            large.append((image.facts, image))
    # Only blank tiles tie. Labels stay out of the order, so that they cannot steer a tie between neighbours.
    large.sort(key=lambda pair: (pair[0].content, pair[1].sample.person, pair[1].sample.path))
    evidence = config.dataset.same_patient
    matches = (
        near_copies([image.thumbnail for _, image in large], runtime.workers.within_task)
        if evidence.near_copies
        else []
    )
    kept = identify([image.sample for _, image in large], [facts for facts, _ in large], matches, evidence, findings)
    images = [replace(large[index][1], sample=sample) for index, sample in kept.items()]
    if not (config.dataset.split and images):
        return images
    patients, labels = (
        numbered(each.sample.patient for each in images),
        numbered(label_key(each.sample.label) for each in images),
    )
    test, balanced = draw_distinct_sets(patients, labels, config.dataset.split.test, config.seed)
    images = [
        replace(image, sample=replace(image.sample, test=bool(held))) for image, held in zip(images, test, strict=True)
    ]
    findings.left_out["split"] += [image.sample for image, keep in zip(images, balanced, strict=True) if not keep]
    return [image for image, keep in zip(images, balanced, strict=True) if keep]


def _cohort(samples: Sequence[ManifestRow], facts: Sequence[ImageInfo], config: Config) -> Cohort:
    names, positive = usual_spellings(sample.label for sample in samples), label_key(config.dataset.positive or "")
    keys = sorted(names, key=lambda key: (len(names) == 2 and key == positive, key))
    return Cohort(samples, facts, tuple(names[key] for key in keys), keys.index(positive) if positive in keys else None)


def _tables(
    sources: Sequence[FeatureSource], samples: Sequence[ManifestRow], config: Config, findings: Findings
) -> dict[str, Measurements]:
    tables, roles = {}, [name for _, name in config.dataset.columns if name]
    for source in sources:
        if isinstance(source, Table):
            try:
                tables[source.name] = read_table(source, samples, findings, roles)
            except UserError as error:
                findings.problems += error.problems
    return tables


def _image_operators(sources: Sequence[FeatureSource]) -> list[Operator]:
    return [source for source in sources if isinstance(source, Operator)]


def _settings(config: Config) -> list[Setting]:
    return [setting for protocol in config.protocols or () for setting in protocol.settings()]
