"""What a named family makes of the target and of the other options."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.data import targets
from metasearch.data.inputs import as_vector
from metasearch.data.names import listed, own_spelling
from metasearch.models.rates import as_outcomes
from metasearch.objectives.criteria.families import NAMES
from metasearch.support.errors import MetasearchError, unknown
from metasearch.workflow.problem.options import ProblemOptions

_FAMILIES = {"gaussian": "linear"} | NAMES
_YES_AND_NO = {"yes": "no", "y": "n", "true": "false", "t": "f"}


def family_of(options: ProblemOptions) -> str | None:
    family = options.family.lower() if options.family else "cox" if options.event else None
    if family is not None and family not in _FAMILIES:
        raise unknown("family", str(options.family), _FAMILIES)
    if family == "cox" and not options.event:
        raise MetasearchError(
            "--family cox needs --event: the column that is 1 where the time (--target) ended in "
            "the event, and 0 where it was censored."
        )
    if options.event and family != "cox":
        raise MetasearchError(f"--event is for --family cox, not {family}. Leave out one of them.")
    if family == "cox" and options.scoring:
        raise MetasearchError("A Cox model is judged by its own scores. Leave out --scoring.")
    if options.positive is not None and family in ("gaussian", "poisson", "multinomial"):
        raise MetasearchError(f"--positive does not suit --family {family}. Leave out one of them.")
    if family and options.task and options.task.lower() != task_of(family):
        raise MetasearchError(f"--family {family} is a {task_of(family)}. Leave out --task.")
    return family


def check_family(family: Any, classes: bool, has_events: bool, scoring: Any) -> None:
    """As `family_of`, in the words of an estimator's arguments."""
    own = [name for name in _FAMILIES if (task_of(name) == "classification") == classes]
    if family is not None and family not in own:
        raise unknown("family for this estimator", str(family), own)
    if has_events != (family == "cox"):
        raise MetasearchError('family="cox" needs `event` in `fit`, and no other family takes it.')
    if family == "cox" and scoring:
        raise MetasearchError("A Cox model is judged by its own scores. Leave out `scoring`.")


def task_of(family: str) -> str:
    return "classification" if family in ("binomial", "multinomial") else "regression"


def regression_name(family: str | None, classes: bool) -> str:
    return f"{_FAMILIES[family or ('binomial' if classes else 'gaussian')]} regression"


def checked_target(y: NDArray, family: str | None, events: Any, positive: str | None = None) -> Any:
    """For "cox", the outcomes that stand for the times and their events."""
    if family == "binomial" and (count := len(np.unique(y))) != 2:
        raise MetasearchError(
            f"--family binomial needs two classes, and the target has {count}. Name one with "
            "--positive, or use --family multinomial."
        )
    if family == "poisson":
        targets.check_counts(y)
    if family != "cox":
        return y
    happened = _events(as_vector(events, len(y), "The event"), positive)
    if happened.sum() < 2:
        raise MetasearchError(
            f"A Cox model needs at least 2 events, and there are {happened.sum()}. Check --event."
        )
    return as_outcomes(y, happened)


def _events(values: NDArray, positive: str | None) -> NDArray[np.bool_]:
    labels = np.unique(values)
    names = [f"{label:g}" if isinstance(label, float) else str(label) for label in labels]
    if positive is None and len(names) == 2:
        for yes, no in (names, names[::-1]):
            positive = yes if _YES_AND_NO.get(yes.lower()) == no.lower() else positive
    if positive is not None:
        return values == labels[names.index(own_spelling(positive, names, "event"))]
    try:
        return targets.as_events(values)
    except MetasearchError as error:
        raise MetasearchError(f"{error} The column holds {listed(names)}.") from None
