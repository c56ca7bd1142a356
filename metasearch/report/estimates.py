"""Held-out estimates in plain sentences: what to expect of the chosen features on new rows."""

from collections.abc import Sequence

from metasearch.models.scores import as_loss
from metasearch.records.selection import REGULARISED, Estimate
from metasearch.report.terminal import Screen
from metasearch.support.formatting import spell_score

SELECTION_BIAS = "This score chose the subset, so it flatters it: expect worse on new rows."


def held_out_line(estimate: Estimate) -> str:
    """State the held-out score of the chosen features beside that of all features."""
    error = estimate.standard_error
    spread = f" (standard error {spell_score(error)})" if error else ""
    model = f"{estimate.comparator} on " if estimate.comparator else ""
    line = (
        f"Held-out {estimate.metric} ({estimate.method}): {spell_score(estimate.selected)}{spread} "
        f"with the chosen features, {spell_score(estimate.all_features)} with {model}all features"
    )
    scores = estimate.scores.get(estimate.metric)
    if scores and estimate.comparator != REGULARISED:
        line += f", {spell_score(scores.regularised)} with {REGULARISED} on all features"
    return f"{line}. {comparison_sentences(estimate)}".strip()


def comparison_sentences(estimate: Estimate) -> str:
    """Say how the chosen features compare with all features, and with none."""
    scores, metric = estimate.scores.get(estimate.metric), estimate.metric
    if scores is None or scores.selected is None:
        return ""
    rivals = {REGULARISED: scores.regularised, estimate.comparator: estimate.all_features}
    best = max(((score, name) for name, score in rivals.items() if score is not None), default=None)
    sentences, error = [], estimate.standard_error or 0
    if best:
        sentences.append(_compare_with_all_features(metric, scores.selected, *best, error))
    if scores.constant is not None and scores.selected < scores.constant:
        sentences.append("It is worse than a guess without features.")
    elif scores.constant is not None and scores.selected <= scores.constant + error:
        sentences.append("It does not clearly beat a guess without features.")
    return " ".join(sentences)


def _compare_with_all_features(
    metric: str, score: float, their_score: float, name: str | None, error: float
) -> str:
    """Say how the subset's score compares with that of the model `name` on all features."""
    loss, their_loss = as_loss(metric, score), as_loss(metric, their_score)
    if abs(loss - their_loss) <= 0.0005 * abs(their_loss):
        return f"The subset does as well as {name} on all features."
    way, change = ("better", "less") if score > their_score else ("worse", "more")
    amount = f"by {spell_score(abs(score - their_score))}"
    if min(loss, their_loss) >= 0 and their_loss > 0:
        amount = f"with {abs(loss / their_loss - 1):.1%} {change} loss"
    degree = "slightly " if abs(loss - their_loss) < 0.02 * abs(their_loss) else ""
    noise = "; that is within one standard error" if abs(score - their_score) < error else ""
    return f"The subset is {degree}{way} than {name} on all features, {amount}{noise}."


def print_estimate_and_warnings(
    screen: Screen, estimate: Estimate | None, notes: Sequence[str], has_rows: bool
) -> None:
    """Print the held-out estimate, or how to get one if the data `has_rows`; then the warnings."""
    if estimate:
        screen.say(SELECTION_BIAS)
        screen.say(held_out_line(estimate), style="bold")
    elif has_rows:
        screen.say(f"{SELECTION_BIAS} To estimate that, pass --test-size 0.2 or --outer-folds 5.")
    for note in notes:
        screen.say(f"Warning: {note}", style="yellow")
