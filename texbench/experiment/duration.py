"""How long a run will take. The constants are for one core of a recent desktop, and hold to within about 3 times."""

from dataclasses import dataclass

from texbench.classifiers.classifier import Classifier, Workload
from texbench.experiment.learning_curve import DRAWS, SHARES
from texbench.experiment.study import Study
from texbench.operators.base import FeatureSource, operators_in
from texbench.stats.intervals import can_be_halved
from texbench.stats.resampling import HALVINGS
from texbench.validation.selection import Sfs
from texbench.validation.settings import Setting

FEATURES, LEARNING_CURVE = "features", "learning curve"
#: A run that will take longer says so first.
LONG_SECONDS = 60
#: Imports, controls and the page; and decoding, for each stored pixel.
_FIXED_SECONDS, _DECODING_SECONDS = 2.5, 6e-9
#: What each further labelling costs a learner that shares its work between them.
_SHARED_LABELLING = 0.05
_MANY_FOLDS = 30


@dataclass(frozen=True)
class Duration:
    #: Seconds by the title of each step.
    steps: dict[str, float]
    faster: str

    @property
    def seconds(self) -> float:
        return _FIXED_SECONDS + sum(self.steps.values())

    def __str__(self) -> str:
        """
        >>> [str(Duration({"all": seconds}, "")) for seconds in (20, 400, 9000)]
        ['22 seconds', '7 minutes', '2.5 hours']
        """
        if self.seconds < 100:
            return f"{self.seconds:.0f} seconds"
        return f"{self.seconds / 60:.0f} minutes" if self.seconds < 6000 else f"{self.seconds / 3600:.1f} hours"


def step_title(source: FeatureSource, classifier: Classifier) -> str:
    return f"{source.name} + {classifier.title}"


def duration(study: Study, jobs: int) -> Duration:
    config, steps = study.config, {FEATURES: _extraction(study), LEARNING_CURVE: 0.0}
    for source in config.operators:
        for classifier in config.classifier:
            steps[step_title(source, classifier)], curve = _validation(study, source, classifier)
            steps[LEARNING_CURVE] += curve / len(config.operators) / len(config.classifier)
    return Duration({title: seconds / jobs for title, seconds in steps.items()}, _faster(study, steps))


def _extraction(study: Study) -> float:
    images, operators = study.cohort.images, operators_in(study.config.operators)
    missing = [operator for operator in operators if not study.extractor.has_cached(images[-1], operator)]
    seconds = sum(_DECODING_SECONDS * image.width * image.height for image in images) if missing else 0
    for image in images:
        layout = image.layout
        pixels = layout.patch_size**2 if layout.patch_size else layout.shape[0] * layout.shape[1]
        seconds += image.feature_rows * sum(operator.seconds(pixels) for operator in missing)
    return seconds


def _validation(study: Study, source: FeatureSource, classifier: Classifier) -> tuple[float, float]:
    """Of the estimates with their intervals and permutations, and of the learning curve."""
    statistics, train, seconds, curve = study.config.statistics, study.cohort.training, 0.0, 0.0
    for setting in study.config.settings(study.cohort):
        once = _seconds(study, source, classifier, setting, 1)
        seconds += setting.repeats * once
        if setting.optimism(train, classifier.optimism):
            continue
        seconds += (
            setting.repeats * once * statistics.permutations * (_SHARED_LABELLING if classifier.is_closed_form else 1)
        )
        if statistics.intervals and setting.can_subsample and can_be_halved(train):
            seconds += 2 * HALVINGS * _seconds(study, source, classifier, setting, 0.5)
        if statistics.learning_curve and setting.can_subsample and not curve:
            curve = DRAWS * sum(_seconds(study, source, classifier, setting, share) for share in SHARES)
    return seconds, curve


def _seconds(study: Study, source: FeatureSource, classifier: Classifier, setting: Setting, share: float) -> float:
    """One validation of a share of the patients."""
    cohort, members = study.cohort, len(source.fused_shares()) or 1
    rows, folds = cohort.training_feature_rows, setting.fold_count(cohort.training)
    workload = Workload(
        rows=share * rows,
        all_rows=rows,
        blocks=len(source.blocks()) / members,
        folds=folds if setting.folds or folds == 1 else share * folds,
        nested=setting.inner_by is not None,
        classes=len(cohort.classes),
        selects=isinstance(study.config.selection_for(classifier), Sfs),
    )
    return members * classifier.seconds(workload)


def _faster(study: Study, steps: dict[str, float]) -> str:
    config, train = study.config, study.cohort.training
    slowest = max(steps, key=steps.__getitem__)
    if slowest == FEATURES:
        return "a smaller `resize`, fewer `patches` or fewer operators"
    if not all(classifier.is_closed_form for classifier in config.classifier):
        return "`classifier: ridge`"
    if slowest == LEARNING_CURVE or config.statistics.permutations:
        return "`statistics` without the learning curve and permutations"
    if any(setting.fold_count(train) > _MANY_FOLDS for setting in config.settings(study.cohort)):
        return "`protocols: kfold`, or `statistics: {intervals: false}`"
    return "`statistics: {intervals: false}`"
