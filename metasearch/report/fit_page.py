"""The report of a fitted model."""

from metasearch.models.model import Model
from metasearch.models.penalised import Line
from metasearch.records.fitting import Fit
from metasearch.records.selection import About
from metasearch.report import fit_sentences
from metasearch.report.drawing import present
from metasearch.report.front_figure import front
from metasearch.report.page import render

_ROWS_OF_THE_FRONT = 40


def fit_page(found: Fit, about: About, path: str) -> str:
    figure = front(
        [(one.cost, one.loss, one.features) for one in found.front],
        (found.chosen.cost, found.chosen.loss),
        by_cost=found.has_costs,
        measure=found.loss_name.capitalize(),
        subtitle=fit_sentences.front_caption(found),
        reference=found.reference_loss,
    )
    return render(
        "fit.html",
        name=about.table,
        found=found,
        about=about,
        path=path,
        fit_sentences=fit_sentences,
        figures=present(front=figure),
        front=fit_sentences.front_table(found, _ROWS_OF_THE_FRONT),
        coefficients=_coefficients(found.model),
    )


def _coefficients(model: Model) -> fit_sentences.Table | None:
    if not isinstance(line := model._predictor, Line):
        return None
    names = ["(intercept)", *model._labels()]
    if model.family:
        outputs = [
            "log of the relative risk" if model.family == "cox" else f"log of mean {model.target}"
        ]
    elif model.classes is None:
        outputs = [model.target]
    else:
        outputs = [f"log odds of {label}" for label in model.classes[-len(line.intercept) :]]
    values = zip(names, [line.intercept, *line.coef], strict=True)
    return ["term", *outputs], [[name, *(f"{x:.5g}" for x in row)] for name, row in values]
