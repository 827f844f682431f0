"""Comparing a run with pinned or published numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from texbench.config import Config
from texbench.data.findings import ORIGIN_COLUMN
from texbench.data.sheets import Sheet, read_sheet
from texbench.errors import UserError, refuse, suggest
from texbench.experiment.estimate import COUNT_COLUMNS, DECIMALS, KEY_COLUMNS, NUMBER_COLUMNS, Estimate
from texbench.experiment.result import Result
from texbench.experiment.run import run_experiment
from texbench.experiment.runtime import Runtime
from texbench.metrics import RATES
from texbench.stats.intervals import UNBOUNDED
from texbench.stats.options import Statistics
from texbench.text import folded

PINNED_COLUMNS = (*KEY_COLUMNS, *COUNT_COLUMNS, *RATES, "optimistic")
#: A config key, its column of results.csv, its default in texbench 0.1, and how to ask for that.
_EARLIER_DEFAULTS = (
    ("operators", "operator", "lbp", "`operators: [lbp]`"),
    ("classifier", "classifier", "knn", "`classifier: knn`"),
)
_REMARKS = ("", "optimistic", "note", ORIGIN_COLUMN)


@dataclass(frozen=True)
class Expectation:
    #: The key cells that the file fills in. The others match any row.
    key: dict[str, str]
    column: str
    value: float

    def applies_to(self, estimate: Estimate) -> bool:
        return all(folded(str(estimate.key[name])) == folded(cell) for name, cell in self.key.items())


@dataclass(frozen=True)
class Mismatch:
    row: str
    column: str
    expected: float
    #: None where the run did not produce the number.
    found: float | None

    @property
    def gap(self) -> float | None:
        """In percentage points, or in images or patients."""
        if self.found is None:
            return None
        return round((self.found - self.expected) * (1 if self.column in COUNT_COLUMNS else 100), DECIMALS)


def read_expectations(file: Path) -> list[Expectation]:
    fix = "Use the columns of results.csv, or write the file with `texbench verify --update`."
    sheet = read_sheet(file, [*KEY_COLUMNS, *NUMBER_COLUMNS], "file of expected results", fix)
    refuse(
        f"{file}: results.csv has no column {name!r}. {suggest(name, [*KEY_COLUMNS, *NUMBER_COLUMNS])}"
        for name in sheet.header
        if folded(name) not in (*KEY_COLUMNS, *NUMBER_COLUMNS, *_REMARKS)
    )
    problems: list[str] = []
    expectations = list(_expectations(sheet, problems))
    if not expectations and not problems:
        problems.append(f"{file}: it holds no number to compare. {fix}")
    refuse(problems)
    return expectations


def _expectations(sheet: Sheet, problems: list[str]) -> Iterator[Expectation]:
    keys = {name: sheet.column(name) for name in KEY_COLUMNS if sheet.has(name)}
    if "folds" in keys:
        # pandas saves a column of whole numbers with gaps as 10.0.
        keys["folds"] = [cell.removesuffix(".0") for cell in keys["folds"]]
    cells = {name: sheet.column(name) for name in NUMBER_COLUMNS if sheet.has(name)}
    numbers = {name: sheet.as_numbers(name) for name in cells}
    for row in range(len(sheet.rows)):
        key = {name: column[row] for name, column in keys.items() if column[row]}
        for name in (name for name in cells if cells[name][row]):
            value = numbers[name][row]
            if value is not None and (name.startswith((*COUNT_COLUMNS, *UNBOUNDED)) or 0 <= value <= 1):
                yield Expectation(key, name, value)
            else:
                form = "a count, such as 312" if name in COUNT_COLUMNS else "a fraction, such as 0.8622"
                problems.append(f"{sheet.place(row)}: {name} is {cells[name][row]!r}. Write it as {form}.")


def rerun(config: Config, runtime: Runtime, expectations: Sequence[Expectation] = ()) -> Result:
    """Run without the feature cache, and with only the statistics that are to be compared."""
    columns = {expectation.column for expectation in expectations}
    statistics = Statistics(
        intervals=config.statistics.intervals and any(name.endswith(("_low", "_high")) for name in columns),
        permutations=config.statistics.permutations if "p_permutation" in columns else 0,
        controls=False,
    )
    dataset = config.dataset.model_copy(update={"subgroups": ()})
    config = config.model_copy(update={"statistics": statistics, "dataset": dataset})
    return run_experiment(config, Runtime(runtime.workers, cache=None))


def mismatches(expectations: Sequence[Expectation], result: Result, tolerance: float) -> Iterator[Mismatch]:
    for expected in expectations:
        matching = list(filter(expected.applies_to, result.estimates))
        if not matching:
            yield Mismatch(" ".join(expected.key.values()), expected.column, expected.value, None)
        for estimate in matching:
            found = estimate.numbers.get(expected.column)
            title = f"{result.method_title(estimate)}, {estimate.setting.title}"
            mismatch = Mismatch(
                title, expected.column, expected.value, None if found is None else round(found, DECIMALS)
            )
            if mismatch.gap is None or abs(mismatch.gap) > (0 if expected.column in COUNT_COLUMNS else tolerance):
                yield mismatch


def expected_file(config: Config, source: Path, against: Path | None, update: bool) -> Path:
    if against is None:
        if config.expect is None:
            raise UserError(f"{source}: it names no expected results. Add `expect: {{file: FILE}}`, or use --against.")
        return config.expect.file
    if update and against.exists():
        raise UserError(f"{against}: --update replaces only the config's own `expect` file. Give a new file name.")
    return against


def upgrade_hint(expectations: Sequence[Expectation], config: Config) -> str:
    """For pins that were made under the first release's defaults."""
    steps = [
        step
        for key, column, earlier, step in _EARLIER_DEFAULTS
        if key not in config.model_fields_set
        # A pin that does not say what it is for may be of the earlier default too.
        and any(folded(expected.key.get(column, earlier)) == earlier for expected in expectations)
    ]
    if not steps:
        return ""
    return (
        f"The defaults were lbp and knn in texbench 0.1, and are fusion and ridge. To keep the numbers of 0.1, add "
        f"{' and '.join(steps)} to the config; or pin the new ones with --update."
    )
