"""The validations of one method, as tasks that any worker can run."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from texbench.data.cohort import Groups
from texbench.metrics import Measure
from texbench.stats.resampling import HALVINGS, half, permuted_labels
from texbench.validation.method import Method
from texbench.validation.rounds import measures_of, pooled
from texbench.validation.settings import Setting

#: Labellings that are validated together hold about this many scores for each member.
_MOST_SCORES = 2**23


def halving_tasks(method: Method, setting: Setting, positive: int | None) -> Iterator[Callable[[], object]]:
    for halving in range(HALVINGS):
        for side in range(2):
            yield partial(measures_of_half, method, setting, positive, halving, side)


def measures_of_half(
    method: Method, setting: Setting, positive: int | None, halving: int, side: int
) -> dict[Measure, float]:
    halved = method.take(half(method.train, method.seed, halving, side))
    return measures_of(replace(setting, repeats=1).validate(halved), positive)


def permutation_tasks(method: Method, setting: Setting, count: int) -> Iterator[Callable[[], object]]:
    size = 1
    if method.learner.shares_labellings:
        folds = min(setting.fold_count(method.train), method.learner.most_tuned_folds or len(method.train))
        affordable = _MOST_SCORES // (folds * len(method.train) * method.train.classes)
        size = max(min(affordable, math.ceil(count / 2)), 1)
    for start in range(0, count, size):
        yield partial(permuted_accuracies, method, setting, range(start, min(start + size, count)))


def permuted_accuracies(method: Method, setting: Setting, permutations: Sequence[int]) -> list[float]:
    """The balanced accuracy under each."""
    methods = [permuted(method, permutation) for permutation in permutations]
    by_repeat = [setting.validate_each(methods, repeat) for repeat in range(setting.repeats)]
    return [pooled(rounds).balanced_accuracy for rounds in zip(*by_repeat, strict=True)]


def permuted(method: Method, permutation: int) -> Method:
    def shuffled(groups: Groups, stream: int) -> Groups:
        return replace(groups, labels=next(permuted_labels(groups, method.seed, [2 * permutation + stream])))

    tests = {name: (shuffled(groups, 1), features) for name, (groups, features) in method.tests.items()}
    return replace(method, train=shuffled(method.train, 0), tests=tests)
