"""The config, put together from each part's own options."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, field_validator

from texbench.classifiers import CLASSIFIERS
from texbench.classifiers.classifier import Classifier
from texbench.classifiers.ridge import Ridge
from texbench.config.dataset import Dataset
from texbench.data.cohort import Cohort
from texbench.images.picture import Channel
from texbench.operators import BUILT_IN, operator_types
from texbench.operators.base import FeatureSource
from texbench.operators.fusion import Fusion
from texbench.operators.lbp import Scales
from texbench.operators.table import tables_in
from texbench.options import Choice, ConfigPath, Many, Name, Options, Seed, by_type, listed_or_off
from texbench.stats.options import Statistics
from texbench.text import folded
from texbench.validation.decision import Decision
from texbench.validation.protocols import PROTOCOLS, Protocol
from texbench.validation.selection import SELECTIONS, Selection, Sfs
from texbench.validation.settings import Setting

AnyOperator = Annotated[SerializeAsAny[FeatureSource], by_type(BUILT_IN, lookup=operator_types)]
AnyClassifier = Annotated[SerializeAsAny[Classifier], by_type(CLASSIFIERS, default="knn")]
AnyProtocol = Annotated[SerializeAsAny[Protocol], by_type(PROTOCOLS)]
AnySelection = Annotated[SerializeAsAny[Selection], by_type(SELECTIONS, default="sfs")]


class Expect(Options):
    file: ConfigPath
    tolerance: float = Field(0, ge=0, le=100, description="In percentage points.")


def _as_expect(value: Any) -> Any:
    return {"file": value} if isinstance(value, str) else value


class Report(Options):
    anonymous: bool = Field(False, description="Leave images, file names and patient ids out of the page.")


class Config(Options):
    name: Name = "study"
    seed: Seed = 0
    dataset: Dataset
    channels: Many[Choice[Channel]] | None = Field(None, description="Default: RGB, or gray for grey images.")
    scales: Scales | None = None
    operators: Many[AnyOperator] = Field(default_factory=lambda: (Fusion(),), validate_default=True)
    classifier: Many[AnyClassifier] = Field(default_factory=lambda: (Ridge(),))
    selection: AnySelection | None = Field(None, description="Default: sfs with kNN, none with the others.")
    protocols: Many[AnyProtocol] | None = Field(None, description="Default: nested and patient-wise.")
    decision: Decision = Field(default_factory=Decision)
    statistics: Statistics = Field(default_factory=Statistics)
    papers: Annotated[tuple[Choice[Literal["celiac", "glaucoma"]], ...], BeforeValidator(listed_or_off)] = Field(
        (), description="Adds that paper's tables and published rows."
    )
    report: Report = Field(default_factory=Report)
    expect: Annotated[Expect | None, BeforeValidator(_as_expect)] = None

    @field_validator("operators")
    @classmethod
    def _operators_agree(cls, sources: tuple[FeatureSource, ...]) -> tuple[FeatureSource, ...]:
        _refuse_repeats(
            (folded(source.name) for source in sources), "two operators are called {!r}. Give one a `name`."
        )
        return tuple(source.linked(sources) for source in sources)

    @field_validator("classifier")
    @classmethod
    def _classifiers_differ(cls, classifiers: tuple[Classifier, ...]) -> tuple[Classifier, ...]:
        titles = (folded(classifier.title) for classifier in classifiers)
        _refuse_repeats(titles, "two classifiers are called {!r}. Give one a `name`.")
        return classifiers

    @field_validator("selection", mode="before")
    @classmethod
    def _type_follows_classifier(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, dict) or value.keys() & {"type", "max_blocks"}:
            return value
        defaults = {classifier.selects_by_default for classifier in info.data.get("classifier", ())}
        if len(defaults) > 1:
            raise ValueError("these classifiers differ in whether they select blocks. Add `type: sfs` or `type: none`.")
        return value | {"type": "sfs" if all(defaults) else "none"}

    @field_validator("selection")
    @classmethod
    def _classifiers_can_select(cls, selection: Selection | None, info: ValidationInfo) -> Selection | None:
        for classifier in info.data.get("classifier", ()):
            if isinstance(selection, Sfs) and not classifier.can_select:
                raise ValueError(
                    f"{classifier.type} uses every block, and has no forward selection. "
                    "Set `classifier: knn`, or remove `selection`."
                )
        return selection

    @field_validator("protocols")
    @classmethod
    def _settings_differ(cls, protocols: tuple[Protocol, ...] | None) -> tuple[Protocol, ...] | None:
        titles = (setting.title for protocol in protocols or () for setting in protocol.settings())
        _refuse_repeats(titles, "{!r} is listed twice. Remove one.")
        return protocols

    def source(self, name: str) -> FeatureSource:
        return next(source for source in self.operators if source.name == name)

    def settings(self, cohort: Cohort) -> list[Setting]:
        return [setting for protocol in self.protocols or () for setting in protocol.settings(cohort)]

    def with_shared_options(self, source: FeatureSource) -> FeatureSource:
        """With the config's channels and scales, wherever an operator has none of its own."""
        shared = {name: getattr(self, name) for name in ("channels", "scales") if getattr(self, name)}

        def share(part: FeatureSource) -> FeatureSource:
            unset = type(part).model_fields.keys() - part.model_fields_set
            return part.model_copy(update={name: value for name, value in shared.items() if name in unset})

        return source.with_parts(share)

    @property
    def data_files(self) -> list[Path | None]:
        tables = [table.file for table in tables_in(self.operators)]
        return [self.dataset.manifest, *(outside.manifest for outside in self.dataset.test or ()), *tables]

    @property
    def input_files(self) -> list[Path | None]:
        return [*self.data_files, self.expect.file if self.expect else None]

    def selection_for(self, classifier: Classifier) -> Selection:
        return self.selection or (Sfs() if classifier.selects_by_default else Selection())


def _refuse_repeats(names: Iterable[str], message: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(message.format(name))
