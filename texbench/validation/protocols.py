"""The config's `protocols`, and the settings that they expand to."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from texbench.data.cohort import Unit
from texbench.options import Choice, Many, Options

Mode = Literal["inner", "outer"]
_TITLES = {"loocv": "LOOCV", "lopo": "LOPO", "lofo": "LOFO", "distinct": "distinct sets"}


@dataclass(frozen=True)
class Setting:
    """One way to get an estimate."""

    protocol: str
    mode: Mode
    by: Unit
    #: None in outer mode, which has no inner loop.
    inner_by: Unit | None
    folds: int | None = None
    repeats: int = 1

    @property
    def key(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("protocol", "mode", "by", "inner_by", "folds")}

    @property
    def split_title(self) -> str:
        return _TITLES.get(self.protocol) or f"{self.folds}-fold by {self.by}"

    @property
    def scope(self) -> str:
        """Which rows a claim is about, as the end of a sentence."""
        return "on the test set" if self.protocol == "distinct" else f"in cross-validation ({self.title})"

    @property
    def title(self) -> str:
        return f"{self.split_title}, " + (f"inner by {self.inner_by}" if self.inner_by else "outer")


class Protocol(Options):
    type: str
    inner_by: Many[Choice[Unit]] = ("patient",)

    def settings(self) -> list[Setting]:
        raise NotImplementedError


class Distinct(Protocol):
    """Fit on the train rows, and score the test rows."""

    type: Literal["distinct"] = "distinct"

    def settings(self) -> list[Setting]:
        return [Setting(self.type, "inner", "patient", unit) for unit in self.inner_by]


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

    def settings(self) -> list[Setting]:
        return [Setting(self.type, mode, self.units[self.type], inner_by) for mode, inner_by in self.modes()]


class KFold(CrossValidation):
    """Seeded folds that keep units whole and balance the classes."""

    type: Literal["kfold"] = "kfold"
    folds: Many[Annotated[int, Field(ge=2, le=100_000)]] = (10,)
    by: Choice[Unit] = "patient"
    repeats: int = Field(1, ge=1, le=1000)

    def settings(self) -> list[Setting]:
        return [
            Setting(self.type, mode, self.by, inner_by, folds, self.repeats)
            for mode, inner_by in self.modes()
            for folds in self.folds
        ]


PROTOCOLS: dict[str, type[Protocol]] = {
    **dict.fromkeys(LeaveOneOut.units, LeaveOneOut),
    "kfold": KFold,
    "distinct": Distinct,
}
MOST_PATIENTS_FOR_LOPO = 200


def default_protocols(patients: int, has_test_set: bool) -> tuple[Protocol, ...]:
    cross_validation = LeaveOneOut() if patients <= MOST_PATIENTS_FOR_LOPO else KFold()
    return (cross_validation, Distinct()) if has_test_set else (cross_validation,)
