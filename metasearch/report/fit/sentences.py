"""A fitted model in the sentences and tables that its terminal output and its page share."""

import csv
import io
import shlex

from metasearch.models.model import family_of
from metasearch.models.scores import loss_name
from metasearch.records.fitting import Fit, Point
from metasearch.records.selection import Estimate, RunInfo
from metasearch.report.commands import as_argument, command
from metasearch.report.estimates import comparison_sentences
from metasearch.report.subset_sentences import (
    TextTable,
    positions_to_show,
    spell_changes,
    spell_cost,
    with_cost_column,
)
from metasearch.support.formatting import counted, spell_score


def headline(found: Fit, about: RunInfo) -> str:
    """Say what the model predicts, and from how many features."""
    cost = f", costing {spell_cost(found.chosen.cost)}" if found.has_costs else ""
    features = f"{found.chosen.size} of {len(found.mask)} features"
    target = family_of(found.model).prediction_name(str(about.target))
    return f"The model ({about.model}) predicts {target} from {features}{cost}"


def expectation_line(estimate: Estimate) -> str:
    """State the one score to expect on new rows, and how it compares with other models'."""
    score, error = _spell_as_shown(estimate.metric, estimate.selected), estimate.standard_error
    spread = f" (standard error {spell_score(error)})" if error else ""
    expected = f"On new rows, expect {_spell_scorer(estimate.metric)} = {score}{spread}."
    return f"{expected} {comparison_sentences(estimate)}".strip()


def front_caption(fit: Fit) -> str:
    """Say what the front's losses are, and whether they hold for new rows."""
    measure = f"Held-out loss ({loss_name(fit.estimate.metric)})"
    if fit.estimate.chose_the_size:
        return f"{measure}, estimated from {counted(fit.folds, 'fold')}."
    return f"{measure} in the inner folds that chose the size. It is not the estimate for new rows."


def why_this_size(fit: Fit) -> list[str]:
    """Explain the choice if another row shows less loss. Otherwise return no sentence."""
    losses = [point.held_out_loss for point in fit.front if point.held_out_loss is not None]
    if fit.chosen.held_out_loss == min(losses, default=None):
        return []
    return [
        "Another row shows less loss. But these losses are noisy, so the choice goes by a steadier "
        "measure where there is one, and puts a price on each feature."
    ]


def loss_front_table(fit: Fit, most: int, most_names: int | None = None) -> tuple[TextTable, int]:
    """Tabulate about `most` subsets of the front. Return the table and the chosen subset's row."""
    chosen = fit.front.index(fit.chosen)
    positions = positions_to_show(len(fit.front), most, chosen)
    shown = [fit.front[position] for position in positions]
    steps = spell_changes([point.features for point in shown], most_names)
    rows = []
    for point, step in zip(shown, steps, strict=True):
        mark = "chosen" if point == fit.chosen else ""
        rows.append([str(point.size), spell_score(point.held_out_loss), mark, step])
    table = ["features", "loss", "", "change"], rows
    if fit.has_costs:
        table = with_cost_column(table, [point.cost for point in shown])
    return table, positions.index(chosen)


def flags_for(point: Point) -> str:
    """Return the flags that make `fit` take exactly this point's features."""
    typed = io.StringIO()
    csv.writer(typed, lineterminator="").writerow(point.features)
    return shlex.join(["--keep", typed.getvalue(), "--max-features", str(point.size)])


def scores_caption(estimate: Estimate) -> str:
    caption = f"On held-out rows ({estimate.method})"
    if estimate.chose_the_size:
        caption += (
            ". These folds also chose the size, which flatters it a little; --test-size 0.2 or "
            "--outer-folds 5 does not"
        )
    return caption


def scores_table(estimate: Estimate) -> TextTable:
    """Tabulate each held-out metric for the model, the regularised reference and no features."""
    rows = [
        [
            _spell_scorer(name),
            *(_spell_as_shown(name, score) for score in scores.model_dump().values()),
            "lower" if name.startswith("neg_") else "higher",
        ]
        for name, scores in estimate.scores.items()
    ]
    return ["", "this model", "regularised, all features", "no features", "better is"], rows


def _spell_scorer(name: str) -> str:
    return name.removeprefix("neg_").replace("_", " ")


def _spell_as_shown(name: str, score: float | None) -> str:
    """Spell a score, undoing the negation that scikit-learn applies to errors."""
    return spell_score(-score if score and name.startswith("neg_") else score)


def predict_command(path: str) -> str:
    return command("predict", as_argument(path), "NEW.csv", "--out", "predictions.csv")
