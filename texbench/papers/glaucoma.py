"""Table I of Mohammad and Morris."""

from texbench.experiment.result import Result
from texbench.papers.published import beside_published, percent
from texbench.report.supplement import Supplement
from texbench.report.table import Table

_RATES = ("balanced_accuracy", "auc")


def supplement(result: Result) -> Supplement:
    setting = result.main_settings[-1]
    rows = [
        {**estimate.key, **{rate: percent(estimate, estimate.rates[rate]) for rate in _RATES}}
        for estimate in result.under(setting)
    ]
    title = f"Table I. Balanced accuracy and AUC (%) under {setting.title}"
    table = Table(["operator", "classifier", *_RATES], rows, 1)
    return Supplement("glaucoma", [beside_published(result, title, table, ["operator"], "glaucoma_table1.csv", "svm")])
