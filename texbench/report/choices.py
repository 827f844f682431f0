"""The tables of what each fold chose: blocks, parameters and the weights of members."""

from collections.abc import Iterator

from texbench.experiment.estimate import KEY_COLUMNS
from texbench.experiment.result import Result
from texbench.report.keyed import key_of
from texbench.report.table import Row, Table


def selections(result: Result) -> Table:
    rows = [
        {
            **estimate.key,
            "repeat": repeat,
            "fold": fold,
            "blocks": " ".join(estimate.blocks[block] for block in model.blocks),
            estimate.parameter: model.parameter,
            "inner_score": model.inner_score,
        }
        for estimate in result.estimates
        for repeat, round_ in enumerate(estimate.rounds)
        for fold, model in enumerate(round_.models)
    ]
    parameters = dict.fromkeys(estimate.parameter for estimate in result.estimates)
    return Table([*KEY_COLUMNS, "repeat", "fold", "blocks", *parameters, "inner_score"], rows)


def members(result: Result) -> Iterator[Row]:
    for estimate in result.estimates:
        yield from ({**key_of(estimate), "member": name, **rates} for name, rates in estimate.member_rates.items())
