"""Chosen subsets and their estimates in plain sentences."""

from collections.abc import Mapping, Sequence

from metasearch.data import names
from metasearch.engine.result import Result, Subset, details
from metasearch.models.scores import as_loss
from metasearch.records.selection import REGULARISED, Estimate, RunInfo
from metasearch.support.spelling import counted, spell_score

#: Of the features that one step adds or drops, where there is little room.
NAMES_SHOWN = 5


def estimate_line(estimate: Estimate) -> str:
    error = estimate.standard_error
    spread = f" (standard error {spell_score(error)})" if error else ""
    model = f"{estimate.comparator} on " if estimate.comparator else ""
    line = (
        f"Held-out {estimate.metric} ({estimate.method}): {spell_score(estimate.selected)}{spread} "
        f"with the chosen features, {spell_score(estimate.all_features)} with {model}all features"
    )
    own = estimate.scores.get(estimate.metric)
    if own and estimate.comparator != REGULARISED:
        line += f", {spell_score(own.regularised)} with {REGULARISED} on all features"
    return f"{line}. {verdict(estimate)}".strip()


def verdict(estimate: Estimate) -> str:
    """How the chosen features compare with doing without a selection."""
    own, metric = estimate.scores.get(estimate.metric), estimate.metric
    if own is None or own.selected is None:
        return ""
    rivals = {REGULARISED: own.regularised, estimate.comparator: estimate.all_features}
    best = max(((score, name) for name, score in rivals.items() if score is not None), default=None)
    said, error = [], estimate.standard_error or 0
    if best:
        said.append(_beside_all_features(metric, own.selected, *best, error))
    if own.constant is not None and own.selected < own.constant:
        said.append("It is worse than a guess without features.")
    elif own.constant is not None and own.selected <= own.constant + error:
        said.append("It does not clearly beat a guess without features.")
    return " ".join(said)


def _beside_all_features(
    metric: str, own: float, other: float, name: str | None, error: float
) -> str:
    loss, their_loss = as_loss(metric, own), as_loss(metric, other)
    if abs(loss - their_loss) <= 0.0005 * abs(their_loss):
        return f"The subset does as well as {name} on all features."
    way, change = ("better", "less") if own > other else ("worse", "more")
    amount = f"by {spell_score(abs(own - other))}"
    if min(loss, their_loss) >= 0 and their_loss > 0:
        amount = f"with {abs(loss / their_loss - 1):.1%} {change} loss"
    degree = "slightly " if abs(loss - their_loss) < 0.02 * abs(their_loss) else ""
    noise = "; that is within one standard error" if abs(own - other) < error else ""
    return f"The subset is {degree}{way} than {name} on all features, {amount}{noise}."


def facts(about: RunInfo) -> list[tuple[str, str]]:
    """What was asked, under headings."""
    kind = (
        f"{len(about.classes)} classes. {base_rate(about.classes)}" if about.classes else "a number"
    )
    config = about.config
    searcher = config and f"{config['searcher']}, budget {config['budget']:,}, seed {about.seed}"
    scored = [("Target", f"{about.target}, {kind}"), ("Model", about.model)]
    return [
        *([("Objective", about.model)] if about.target is None else scored),
        *([("Searcher", searcher)] if searcher else []),
        ("Constraints", "; ".join(about.constraints) or "none"),
    ]


def two_scores(result: Result) -> str:
    """Under a penalty, the search does not go by the score that it reports."""
    penalty, sign = details(result).penalty, details(result).sign
    if not penalty:
        return ""
    size = len(result.features)
    penalised = result.score + sign * penalty * size
    return (
        f"The score {spell_score(result.score)} is without the penalty. With {penalty:g} "
        f"for each of {counted(size, 'feature')} it is {spell_score(penalised)}, which is "
        "what the search compared and what its progress shows."
    )


def front_origin(result: Result) -> str:
    if result.front_calls is None:
        return "The best that this search passed. A search of each (--front) may do better."
    if result.stop_reason == "exhausted":
        return "Every subset was scored."
    further = counted(result.front_calls, "further call")
    return f"The best of the search and of {further} along the front."


def spell_cost(cost: float) -> str:
    return f"{cost:,.10g}"


def changes(subsets: Sequence[Sequence[str]], most: int | None = None) -> list[str]:
    """Each subset as what it adds to the one before and takes from it, `most` names of each."""
    steps = []
    for before, now in zip([[], *subsets], subsets, strict=False):
        parts = ("+", before, now), ("\N{MINUS SIGN}", now, before)
        moved = [(sign, [f for f in new if f not in old]) for sign, old, new in parts]
        spelled = (f"{sign} {names.listed(own, most or len(own))}" for sign, own in moved if own)
        steps.append("  ".join(spelled))
    return steps


def thinned(count: int, most: int, marked: int) -> list[int]:
    """Places in a list, the early ones closer together, with `marked` among them."""
    spread = (round(count ** (step / (most - 1))) - 1 for step in range(most))
    return sorted({marked, *(range(count) if count <= most else spread)})


def smaller(result: Result) -> Subset | None:
    """The parsimonious subset, unless it is the chosen one."""
    other = result.parsimonious
    return other if other and len(other.features) < len(result.features) else None


def title(proven: bool) -> str:
    return "Proven optimum" if proven else "Best known subset"


def listed(features: Sequence[str]) -> str:
    return ", ".join(features) or "no features"


def base_rate(shares: Mapping[str, float]) -> str:
    """Of two classes, the last is the positive one."""
    commonest, last = max(shares, key=shares.__getitem__), list(shares)[-1]
    guess = f"always naming {commonest} has an accuracy of {shares[commonest]:.3f}"
    if len(shares) == 2:
        return f"The positive class is {last}, with a base rate of {shares[last]:.1%}; {guess}"
    rates = (f"{name} {share:.1%}" for name, share in shares.items())
    return f"The base rates are {names.listed(rates, 10)}; {guess}"
