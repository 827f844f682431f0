"""What the user has said about a folder, and what is left for them to say."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from texbench.errors import UserError


@dataclass(frozen=True)
class Hints:
    patterns: tuple[str, ...] = ()
    sheets: tuple[Path, ...] = ()
    #: Pairs of a role and a title. A role may have several, and the title `none` turns it off.
    columns: tuple[tuple[str, str], ...] = ()
    excluded: tuple[str, ...] = ()
    only_masked: bool = False
    positive: str | None = None
    independent: bool = False

    def titles(self, role: str) -> list[str]:
        return [title for named, title in self.columns if named == role and title != "none"]

    def ignores(self, role: str) -> bool:
        return (role, "none") in self.columns

    def with_columns(self, role: str, *titles: str) -> "Hints":
        return replace(self, columns=(*self.columns, *((role, title) for title in titles)))

    def with_pattern(self, pattern: str) -> "Hints":
        return replace(self, patterns=(*self.patterns, pattern))

    def command(self, folder: Path, out: Path) -> str:
        """
        >>> Hints(independent=True).with_columns("label", "Final dx").command(Path("scans"), Path())
        "texbench init scans --column 'label=Final dx' --independent"
        """
        words = ["texbench", "init", str(folder)]
        repeated = {
            "--exclude": self.excluded,
            "--sheet": self.sheets,
            "--column": [f"{role}={title}" for role, title in self.columns],
            "--pattern": self.patterns,
        }
        for option, values in repeated.items():
            for value in values:
                words += [option, str(value)]
        if self.only_masked:
            words.append("--only-masked")
        if self.positive is not None:
            words += ["--positive", self.positive]
        if self.independent:
            words.append("--independent")
        if out != Path():
            words += ["--out", str(out)]
        return shlex.join(words)


class Undecided(UserError):
    """The files can be read in several ways. The choices, best first, are yet to be tried."""

    def __init__(self, question: str, choices: Iterable[Hints]) -> None:
        super().__init__(question)
        self.question, self.choices = question, list(choices)
