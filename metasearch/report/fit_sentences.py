"""A fitted model in the sentences and tables that its terminal output and its page share."""

import shlex

from metasearch.records.fitting import Fit
from metasearch.records.selection import About, Estimate
from metasearch.report.subset_sentences import changes, spell_cost, thinned
from metasearch.support.spelling import spell_score

Table = tuple[list[str], list[list[str]]]


def headline(found: Fit, about: About) -> str:
    cost = f", costing {spell_cost(found.chosen.cost)}" * found.has_costs
    features = f"{found.chosen.size} of {len(found.mask)} features"
    target = "the event's relative risk" if found.model.family == "cox" else about.target
    return f"The model ({about.model}) predicts {target} from {features}{cost}"


def front_caption(found: Fit) -> str:
    return f"The {found.loss_name} to expect on new rows, estimated from {found.folds} folds."


def front_table(found: Fit, most: int) -> tuple[Table, int]:
    """And the row of the chosen subset."""
    chosen = found.front.index(found.chosen)
    places = thinned(len(found.front), most, chosen)
    shown = [found.front[at] for at in places]
    rows = [
        [
            *[spell_cost(one.cost)] * found.has_costs,
            str(one.size),
            spell_score(one.loss),
            "chosen" * (one == found.chosen),
            step,
        ]
        for one, step in zip(shown, changes([one.features for one in shown]), strict=True)
    ]
    return ([*["cost"] * found.has_costs, "features", "loss", "", "change"], rows), places.index(
        chosen
    )


def scores_caption(estimate: Estimate) -> str:
    caption = f"On held-out rows ({estimate.method})"
    if estimate.chose_the_size:
        caption += (
            ". These folds also chose the size, which flatters it a little; --test-size 0.2 or "
            "--outer-folds 5 does not"
        )
    return caption


def scores_table(estimate: Estimate) -> Table:
    """scikit-learn negates errors so that higher is better. Here they are shown as errors."""
    rows = []
    for name, scores in estimate.scores.items():
        sign, better = (-1, "lower") if name.startswith("neg_") else (1, "higher")
        cells = [spell_score(score and sign * score) for score in scores.model_dump().values()]
        rows.append([name.removeprefix("neg_").replace("_", " "), *cells, better])
    return ["", "this model", "regularised, all features", "no features", "better is"], rows


def usage(path: str) -> str:
    path = f"./{path}" if path.startswith("-") else path
    return shlex.join(["metasearch", "predict", path, "NEW.csv", "--out", "predictions.csv"])
