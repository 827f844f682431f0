"""The validations of one method, as tasks that any worker can run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from texbench.data.cohort import Groups
from texbench.metrics import Measure
from texbench.stats.resampling import half, permuted_labels
from texbench.validation.method import Method
from texbench.validation.rounds import Round, pooled
from texbench.validation.settings import Setting


@dataclass(frozen=True)
class Task:
    """The validation itself, or the same again on one of the halves or with one permutation of the labels."""

    method: Method
    setting: Setting
    positive: int | None
    kind: Literal["estimate", "half", "permutation"]
    index: int = 0

    def run(self) -> Sequence[Round] | dict[Measure, float]:
        method, setting = self.method, self.setting
        if self.kind == "estimate":
            return setting.validate(method)
        if self.kind == "half":
            method = method.take(half(method.train, method.seed, *divmod(self.index, 2)))
            setting = replace(setting, repeats=1)
        else:
            method = permuted(method, self.index)
        return pooled(setting.validate(method)).measures(self.positive)


def permuted(method: Method, permutation: int) -> Method:
    def shuffled(groups: Groups, stream: int) -> Groups:
        return replace(groups, labels=permuted_labels(groups, method.seed, 2 * permutation + stream))

    tests = {name: (shuffled(groups, 1), features) for name, (groups, features) in method.tests.items()}
    return replace(method, train=shuffled(method.train, 0), tests=tests)
