"""The HTML report of a fitted model."""

from metasearch.models.equation import equation_of
from metasearch.models.scores import as_loss, loss_name
from metasearch.records.fitting import Fit
from metasearch.records.selection import RunInfo
from metasearch.report.drawing import non_empty
from metasearch.report.fit import equation as equation_text
from metasearch.report.fit import sentences as fit_sentences
from metasearch.report.front_figure import front_figure
from metasearch.report.rendering import render


def fit_page(fit: Fit, about: RunInfo, path: str) -> str:
    """Render the report of a model that was saved to `path`."""
    estimate, chosen = fit.estimate, fit.chosen
    # A loss from other rows than the front's cannot be set beside it.
    reference = estimate.all_features if estimate.chose_the_size else None
    figure = front_figure(
        [(point.cost, point.held_out_loss, point.features) for point in fit.front],
        (chosen.cost, chosen.held_out_loss),
        by_cost=fit.has_costs,
        title="Loss",
        measure=f"Held-out {loss_name(estimate.metric)}",
        subtitle=fit_sentences.front_caption(fit),
        reference=None if reference is None else as_loss(estimate.metric, reference),
        standard_error=estimate.standard_error if estimate.chose_the_size else None,
    )
    return render(
        "fit.html",
        name=about.table,
        fit=fit,
        about=about,
        path=path,
        fit_sentences=fit_sentences,
        figures=non_empty(front=figure),
        front=fit_sentences.loss_front_table(fit, len(fit.front)),
        equation=equation_of(fit.model),
        equation_text=equation_text,
    )
