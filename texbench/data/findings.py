"""What checking a study has turned up."""

from collections import defaultdict
from dataclasses import dataclass, field

from texbench.data.rows import ManifestRow

#: A column in which `texbench simulate` says what it wrote, so that results can say it too.
ORIGIN_COLUMN, SIMULATED = "data", "simulated"


@dataclass(frozen=True)
class Copy:
    row: ManifestRow
    original: ManifestRow
    #: 1 for the same pixels.
    similarity: float


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: Rows that were left out, by reason.
    left_out: dict[str, list[ManifestRow]] = field(default_factory=lambda: defaultdict(list))
    copies: list[Copy] = field(default_factory=list)
    simulated: bool = False

    @property
    def origin(self) -> str:
        return SIMULATED if self.simulated else "user"
