"""A fitted model in the sentences and tables that its terminal output and its page share."""

import csv
import io
import shlex

from metasearch.models.model import family_of
from metasearch.models.scores import loss_name
from metasearch.records.fitting import Fit, Point
from metasearch.records.selection import Estimate, RunInfo
from metasearch.report.commands import as_argument, command
from metasearch.report.subset_sentences import changes, spell_cost, thinned, verdict
from metasearch.support.spelling import counted, spell_score

Table = tuple[list[str], list[list[str]]]


def headline(found: Fit, about: RunInfo) -> str:
    cost = f", costing {spell_cost(found.chosen.cost)}" * found.has_costs
    features = f"{found.chosen.size} of {len(found.mask)} features"
    target = family_of(found.model).prediction_name(str(about.target))
    return f"The model ({about.model}) predicts {target} from {features}{cost}"


def estimate_line(estimate: Estimate) -> str:
    """The one figure to expect on new rows, and how it compares."""
    score, error = _spell_as_shown(estimate.metric, estimate.selected), estimate.standard_error
    spread = f" (standard error {spell_score(error)})" if error else ""
    expected = f"On new rows, expect {_scorer(estimate.metric)} = {score}{spread}."
    return f"{expected} {verdict(estimate)}".strip()


def front_caption(found: Fit) -> str:
    measure = f"Held-out loss ({loss_name(found.estimate.metric)})"
    if found.estimate.chose_the_size:
        return f"{measure}, estimated from {counted(found.folds, 'fold')}."
    return f"{measure} in the inner folds that chose the size. It is not the estimate for new rows."


def why_this_size(found: Fit) -> list[str]:
    """A sentence, if another row shows less loss than the chosen one."""
    losses = [one.held_out_loss for one in found.front if one.held_out_loss is not None]
    if found.chosen.held_out_loss == min(losses, default=None):
        return []
    return [
        "Another row shows less loss. But these losses are noisy, so the choice goes by a steadier "
        "measure where there is one, and puts a price on each feature."
    ]


def front_table(found: Fit, most: int, most_names: int | None = None) -> tuple[Table, int]:
    """And the row of the chosen subset."""
    chosen = found.front.index(found.chosen)
    places = thinned(len(found.front), most, chosen)
    shown = [found.front[at] for at in places]
    steps = changes([one.features for one in shown], most_names)
    rows = [
        [
            *[spell_cost(one.cost)] * found.has_costs,
            str(one.size),
            spell_score(one.held_out_loss),
            "chosen" * (one == found.chosen),
            step,
        ]
        for one, step in zip(shown, steps, strict=True)
    ]
    columns = [*(["cost"] if found.has_costs else []), "features", "loss", "", "change"]
    return (columns, rows), places.index(chosen)


def flags_for(point: Point) -> str:
    """What makes `fit` take exactly these features."""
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


def scores_table(estimate: Estimate) -> Table:
    rows = [
        [
            _scorer(name),
            *(_spell_as_shown(name, score) for score in scores.model_dump().values()),
            "lower" if name.startswith("neg_") else "higher",
        ]
        for name, scores in estimate.scores.items()
    ]
    return ["", "this model", "regularised, all features", "no features", "better is"], rows


def _scorer(name: str) -> str:
    return name.removeprefix("neg_").replace("_", " ")


def _spell_as_shown(name: str, score: float | None) -> str:
    """scikit-learn negates errors so that higher is better. Here they are shown as errors."""
    return spell_score(-score if score and name.startswith("neg_") else score)


def usage(path: str) -> str:
    return command("predict", as_argument(path), "NEW.csv", "--out", "predictions.csv")
