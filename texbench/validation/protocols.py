"""The config's `protocols`, and the settings that they expand to."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from texbench.data.cohort import Cohort, Unit
from texbench.data.rows import TEST
from texbench.options import Choice, Many, Options
from texbench.validation.settings import Mode, Setting, TestSetting
from texbench.validation.sites import SiteSetting


class Protocol(Options):
    type: str
    inner_by: Many[Choice[Unit]] = ("patient",)

    def settings(self, cohort: Cohort | None = None) -> list[Setting]:
        raise NotImplementedError


class Distinct(Protocol):
    """Fit on the train rows, and score the test rows."""

    type: Literal["distinct"] = "distinct"

    def settings(self, cohort: Cohort | None = None) -> list[Setting]:
        names = cohort.test_sets if cohort and cohort.test_sets else [TEST]
        return [
            TestSetting(self.type, "inner", "patient", unit, test_set=name) for name in names for unit in self.inner_by
        ]


class LeaveOut(Protocol):
    """Hold out each value of a manifest column in turn."""

    type: Literal["leave_out"] = "leave_out"
    column: Annotated[str, Field(min_length=1)]

    def settings(self, cohort: Cohort | None = None) -> list[Setting]:
        sites = cohort.column(self.column, cohort.train) if cohort else ()
        return [
            SiteSetting(self.type, "inner", "patient", unit, column=self.column, sites=sites) for unit in self.inner_by
        ]


class CrossValidation(Protocol):
    mode: Many[Choice[Mode]] = ("inner",)

    @model_validator(mode="after")
    def _inner_by_has_a_use(self) -> Self:
        if "inner" not in self.mode and self.inner_by != ("patient",):
            raise ValueError("`inner_by` does nothing in outer mode. Remove it, or use `mode: [inner, outer]`.")
        return self

    def modes(self) -> list[tuple[Mode, Unit | None]]:
        return [(mode, unit) for mode in self.mode for unit in (self.inner_by if mode == "inner" else [None])]


class LeaveOneOut(CrossValidation):
    """Hold out each image (loocv), patient (lopo) or parent frame (lofo) in turn."""

    type: Literal["loocv", "lopo", "lofo"] = "lopo"
    units: ClassVar[dict[str, Unit]] = {"loocv": "image", "lopo": "patient", "lofo": "frame"}

    def settings(self, cohort: Cohort | None = None) -> list[Setting]:
        return [Setting(self.type, mode, self.units[self.type], inner_by) for mode, inner_by in self.modes()]


class KFold(CrossValidation):
    """Seeded folds that keep units whole and balance the classes."""

    type: Literal["kfold"] = "kfold"
    folds: Many[Annotated[int, Field(ge=2, le=100_000)]] = (10,)
    by: Choice[Unit] = "patient"
    repeats: int = Field(1, ge=1, le=1000)

    def settings(self, cohort: Cohort | None = None) -> list[Setting]:
        return [
            Setting(self.type, mode, self.by, inner_by, folds, self.repeats)
            for mode, inner_by in self.modes()
            for folds in self.folds
        ]


PROTOCOLS: dict[str, type[Protocol]] = {
    **dict.fromkeys(LeaveOneOut.units, LeaveOneOut),
    "kfold": KFold,
    "leave_out": LeaveOut,
    "distinct": Distinct,
}
MOST_PATIENTS_FOR_LOPO = 200


def default_protocols(patients: int, has_test_set: bool) -> tuple[Protocol, ...]:
    cross_validation = LeaveOneOut() if patients <= MOST_PATIENTS_FOR_LOPO else KFold()
    return (cross_validation, Distinct()) if has_test_set else (cross_validation,)
