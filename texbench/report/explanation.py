"""Maps of a few right and wrong cases for the page, each by the model that held it out."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from texbench.arrays import Array
from texbench.classifiers.folds import Folds
from texbench.errors import UserError, joined
from texbench.experiment.estimate import Estimate
from texbench.experiment.result import Result
from texbench.models.explain import Explainer, Explanation, explainer_of
from texbench.models.explain_scores import scores_by_votes, without_ties
from texbench.models.file import FittedModel
from texbench.operators.base import Operator, operators_in
from texbench.report.explanation_panels import panels
from texbench.validation.binding import bind
from texbench.validation.settings import Setting
from texbench.validation.sites import SiteSetting, training_rows_without
from texbench.workers import SERIAL, Workers

#: Each fold costs a fit, and each window a pass over the image, so the page has few of both.
_CELLS_A_SIDE = 5
_SIDE, _GAP = 192, 4
_MOST_REFITTED_ROWS = 4000


def explained_cases(
    result: Result, setting: Setting, frozen: FittedModel | None = None, workers: Workers = SERIAL
) -> list[tuple[str, bytes]]:
    """A caption and a JPEG for each: the image, beside the evidence for the class that it was called.

    They are of the first method that reads images. A result of `evaluate` needs the model that it scored.
    """
    estimates = [*result.sound_under(setting), *result.under(setting)]
    estimate = next((own for own in estimates if operators_in([result.config.source(own.operator)])), None)
    if estimate is None or (result.frozen and not frozen):
        return []
    # Fitting so large a model again would cost more than a few maps are worth. `texbench explain` still draws them.
    if result.cohort.training_feature_rows > _MOST_REFITTED_ROWS:
        return []
    features, cases = result.study.features[estimate.operator], []
    explainer_for = (lambda _: explainer_of(frozen, workers)) if frozen else _fold_explainers(result, estimate, workers)
    for fold, scored in _chosen(estimate).items():
        explainer = replace(explainer_for(fold), cells_a_side=_CELLS_A_SIDE, affords=_is_quick)
        if not explainer.operators:
            continue
        rows = estimate.rows[scored]
        own = features.take(rows).only(list(frozen.record.blocks) if frozen else features.names)
        try:
            found = explainer.explain([result.cohort.rows[row] for row in rows], own)
        except UserError:
            # An image has gone since it was scored. The results are worth more than its map.
            continue
        cases += [_case(result, estimate, *pair, explainer.held_fixed) for pair in zip(scored, found, strict=True)]
    return cases


def _is_quick(operator: Operator) -> bool:
    return operator.type != "network"


def _chosen(estimate: Estimate) -> dict[int, list[int]]:
    """By fold: the surest wrong call, and the surest right call of up to two classes. One fold, if one has both."""
    outcomes, fold_of_row = estimate.rounds[0].outcomes, estimate.rounds[0].fold_of_row
    called, is_right = outcomes.predicted, outcomes.predicted == outcomes.labels
    rows = np.argsort(-outcomes.scores[np.arange(len(called)), called], kind="stable")
    if has_both := [*rows[~is_right[rows] & np.isin(fold_of_row[rows], fold_of_row[is_right])]]:
        rows = rows[fold_of_row[rows] == fold_of_row[has_both[0]]]
    right, wrong = rows[is_right[rows]], rows[~is_right[rows]]
    chosen = defaultdict(list)
    for row in (*right[:1], *right[called[right] != called[right[:1]]][:1], *wrong[:1]):
        chosen[int(fold_of_row[row])].append(int(row))
    return chosen


def _fold_explainers(result: Result, estimate: Estimate, workers: Workers) -> Callable[[int], Explainer]:
    config, train, first = result.config, result.cohort.training, estimate.rounds[0]
    source, features = config.source(estimate.operator), result.study.features[estimate.operator]
    [classifier] = (option for option in config.classifier if option.title == estimate.classifier)
    # On all the training rows, as in the run: ridge's kernel takes its width from them.
    learner = bind(source, without_ties(classifier), features.take(result.cohort.train), workers)
    by_votes = scores_by_votes(classifier, train.classes)

    def explainer(fold: int) -> Explainer:
        rows, model = _trained_on(result, estimate, fold), first.models[fold]
        training, blocks = Folds.whole(train.labels[rows], train.classes), [estimate.blocks[at] for at in model.blocks]
        return Explainer(source, learner.take(rows), training, model, blocks, config.dataset.preparation, by_votes)

    return explainer


def _trained_on(result: Result, estimate: Estimate, fold: int) -> Array:
    train, held_out = result.cohort.training, estimate.rounds[0].fold_of_row == fold
    if estimate.setting.is_test:
        return np.arange(len(train))
    if isinstance(estimate.setting, SiteSetting):
        return training_rows_without(train, np.flatnonzero(held_out))
    return np.flatnonzero(~held_out)


def _case(result: Result, estimate: Estimate, scored: int, found: Explanation, fixed: list[str]) -> tuple[str, bytes]:
    outcomes, classes = estimate.rounds[0].outcomes, result.cohort.classes
    label, called = outcomes.labels[scored], outcomes.predicted[scored]
    verdict = f"rightly called {classes[label]}" if called == label else f"{classes[label]}, called {classes[called]}"
    caption = f"{result.cohort.rows[estimate.rows[scored]].path}: {verdict} by {result.method_title(estimate)}."
    caption += f" Orange is evidence for {classes[called]}, and blue against."
    if fixed:
        caption += f" The map leaves out {joined(fixed)}."
    (image, overlay), _ = panels(replace(found, falls=found.falls[:, [called]]), _SIDE)
    both = np.hstack([image, np.full((len(image), _GAP, 3), 255, np.uint8), overlay])
    return caption, cv2.imencode(".jpg", both[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
