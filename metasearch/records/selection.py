"""What one selection of features found, and what it is worth on other rows."""

from dataclasses import dataclass
from typing import Any

from metasearch.engine.result import Result
from metasearch.records.base import Record

REGULARISED = "a regularised linear model"


class Scores(Record):
    """One metric on held-out rows, for the chosen features and for two yardsticks.

    These are a regularised linear model on all features, and a constant: the target's mean.
    """

    selected: float | None
    regularised: float | None
    constant: float | None


class Estimate(Record):
    """A held-out estimate: scores on rows that the search never saw."""

    method: str
    metric: str
    selected: float | None
    all_features: float | None
    #: None for a single split of a search, which knows only its score.
    standard_error: float | None = None
    #: The model behind `all_features`. Early studies did not store it.
    comparator: str | None = None
    #: By the name of a scikit-learn scorer, `metric` first.
    scores: dict[str, Scores] = {}
    #: The same folds chose the model's size and settings, so they flatter it a little.
    chose_the_size: bool = False


class RunInfo(Record):
    """What a run was asked to do, for whoever reads its result later."""

    table: str
    #: None for a user's own objective, whose name is then the `model`.
    target: str | None
    #: Each class's share of the rows; of two, the positive one is last. None for a number.
    classes: dict[str, float] | None
    model: str
    constraints: list[str]
    #: The searcher and its budget, as `Config.to_dict` gives them. A proof has none.
    config: dict[str, Any]
    seed: int
    version: str

    def as_json(self) -> dict[str, Any]:
        """Return the fields that a command's JSON holds, with the base rate.

        The base rate is the positive class's share; of more than two, the commonest's.
        """
        shares = list((self.classes or {}).values())
        rate = shares[-1] if len(shares) == 2 else max(shares, default=None)
        return self.model_dump(exclude={"table"}) | {"base_rate": rate}


@dataclass(frozen=True)
class Selection:
    """The result of `select`: the search, and any estimate or stability that was asked for."""

    result: Result
    about: RunInfo
    estimate: Estimate | None = None
    #: Each feature's share of the answers on resampled rows.
    frequencies: dict[str, float] | None = None
