"""Which figures a run has."""

from collections.abc import Sequence

from texbench.experiment.result import Result
from texbench.report.figures.chart import Album, Lettering
from texbench.report.figures.confusion import confusion_chart
from texbench.report.figures.decision import decision_chart
from texbench.report.figures.flow import flow_chart
from texbench.report.figures.protocols import protocols_chart
from texbench.report.figures.roc import roc_chart, roc_name
from texbench.report.figures.trends import learning_chart
from texbench.report.supplement import Supplement


def album_of(result: Result, supplements: Sequence[Supplement]) -> Album:
    lettering = _lettering(result)
    charts = {roc_name(result, setting): roc_chart(result, setting, lettering) for setting in result.main_settings}
    charts |= {"confusion": confusion_chart(result, lettering), "flow": flow_chart(result, lettering)}
    if decision := decision_chart(result, lettering):
        charts["decision"] = decision
    if len(result.listed_settings) > 1:
        charts["protocols"] = protocols_chart(result, lettering)
    if learners := [estimate for estimate in result.estimates if estimate.learning_curve]:
        charts["learning_curve"] = learning_chart(result, learners, lettering)
    charts |= {name: lay_out(lettering) for paper in supplements for name, (_, lay_out) in paper.figures.items()}
    return Album(charts, lettering, result.simulated)


def _lettering(result: Result) -> Lettering:
    names = {
        "class": result.cohort.classes,
        "method": [result.method_title(estimate) for estimate in result.under(result.settings[0])],
        "set": list(result.cohort.test_sets),
        "column": [column for setting in result.settings for column in setting.own_subgroups],
    }
    if all(name.isascii() and name.isprintable() for group in names.values() for name in group):
        return Lettering()
    # This loads Matplotlib.
    from texbench.report.figures.fonts import choose_lettering

    return choose_lettering(names)
