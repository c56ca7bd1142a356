"""The results of searches and proofs, as users get them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasearch.support.formatting import spell_score, spell_seconds


def html_table(caption: str, rows: Iterable[Sequence[object]]) -> str:
    """Return a table for notebooks to show.

    Everything stays text, and the classes keep MathJax away from dollar signs.
    """
    cell = '<td style="text-align: left">{}</td>'.format
    body = "".join(f"<tr>{''.join(cell(escape(str(x))) for x in row)}</tr>" for row in rows)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(caption)}</b></p>'
        f"<table>{body}</table></div>"
    )


@dataclass(frozen=True, eq=False)
class Subset:
    """A set of chosen features with its score, as in `Result.by_size`.

    Attributes
    ----------
    mask : ndarray of bool of shape (n_features,)
        True for each chosen feature.
    features : list of str
        The names of the chosen features, in the objective's order.
    score : float
        Their score, in the objective's own sign and without any penalty.
    cost : float or None
        The sum of their costs, if `costs` were given.

    Examples
    --------
    >>> import metasearch as ms
    >>> result = ms.search(ms.Function(lambda mask: mask @ [3, -1, 4], 3, "maximize"), budget=7)
    >>> result.by_size[1]
    Subset(features=['x2'], score=4.0)
    """

    mask: NDArray[np.bool_] = field(repr=False)
    features: list[str]
    score: float
    cost: float | None = field(default=None, kw_only=True, repr=False)

    def _facts(self) -> list[tuple[str, str]]:
        """Return the rows of the table that a notebook shows."""
        return [("features", ", ".join(self.features)), ("score", spell_score(self.score))]

    def _repr_html_(self) -> str:
        return html_table(f"{len(self.features)} of {len(self.mask)} features", self._facts())


@dataclass(frozen=True, eq=False)
class Weighted(Subset):
    """One of the best subsets in a result's `top`, with its weight among them.

    Attributes
    ----------
    mask : ndarray of bool of shape (n_features,)
        True for each chosen feature.
    features : list of str
        The names of the chosen features, in the objective's order.
    score : float
        Their score, in the objective's own sign and without any penalty.
    cost : float or None
        The sum of their costs, if `costs` were given.
    weight : float
        Its share of the support for the subsets in `top`; their weights sum to 1. Under an
        information criterion it is proportional to exp(-score / 2), with any penalty added to the
        score. Other scores give no odds, so all weigh alike.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask @ [3, -1, 4], 3, "maximize")
    >>> ms.search(objective, budget=7, top=2).top[1]
    Weighted(features=['x0', 'x1', 'x2'], score=6.0, weight=0.5)
    """

    weight: float


@dataclass(frozen=True, eq=False)
class TopSubsets(Subset):
    """The best subset, with the next best if `top` was asked for."""

    #: Best first.
    top: Sequence[Weighted] = field(default=(), kw_only=True, repr=False)
    #: For each feature, the weight of those in `top` that have it.
    inclusion: dict[str, float] | None = field(default=None, kw_only=True, repr=False)
    #: The weights come from a criterion, and are not simply equal.
    _by_evidence: bool = field(default=False, kw_only=True, repr=False)
    _penalty: float = field(default=0.0, kw_only=True, repr=False)
    #: A score times this is a loss.
    _sign: float = field(default=1.0, kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Result(TopSubsets):
    """The best subset that a search found, with a record of the search.

    `search` and `AskTell.result` return it, and `SearchSelector` keeps it as `result_`. The subset
    was chosen for its score, so that score is too optimistic as an estimate for new rows.

    Attributes
    ----------
    mask : ndarray of bool of shape (n_features,)
        True for each chosen feature.
    features : list of str
        The names of the chosen features, in the objective's order.
    score : float
        Their score, in the objective's own sign and without any penalty.
    cost : float or None
        The sum of their costs, if `costs` were given.
    top : sequence of Weighted
        The best subsets, best first, if `top` was asked for. Otherwise it is empty.
    inclusion : dict of str to float, or None
        For each feature, the total weight of the subsets in `top` that have it. None unless `top`
        was asked for.
    calls : int
        The number of distinct subsets scored, and of importance rankings. `front_calls` come on
        top.
    proposals : int
        The number of subsets that the searcher asked for, free repeats included.
    stop_reason : str
        Why the search ended:

        - "budget": its calls were spent.
        - "exhausted": every valid subset was scored.
        - "finished": the searcher was done, as forward selection is when nothing helps.
        - "stalled": 10,000 proposals in a row, plus 20 for each feature, were repeats.
        - "proposal-cap": it made that many in all, plus 30 for each call of its budget.
        - "timeout", "callback" or "interrupted": the time limit, the callback or Ctrl-C ended it.
        - "running": it has not ended, and this result is from an `AskTell`.
    seconds : float
        The time that the search took.
    failed_calls : int
        The number of calls whose score was NaN or infinite.
    trace : list of (int, float)
        The call and score of each improvement, with the penalty per feature if there is one.
    by_size : dict of int to Subset
        The best subset seen of each size.
    hall_of_fame : list of Subset
        The ten best subsets seen, best first.
    parsimonious : Subset or None
        The smallest subset seen that is as good as the best within its uncertainty. None if the
        objective does not know its uncertainty.
    shares : dict of int to ndarray of shape (n_features,)
        For a genetic search, each feature's share of the population, by generation. Otherwise it
        is empty.
    notes : list of str
        Warnings about the search and its answer.
    front : sequence of Subset
        The subsets seen that no cheaper one beats, cheapest first. Without `costs`, each feature
        costs 1.
    front_calls : int or None
        The number of further calls that traced the front. If None, `front` holds only what the
        search passed on its way.
    route : str
        How the scores were computed and, if that was the slow way, why.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask @ [3, -1, 4, -2], 4, "maximize")
    >>> result = ms.search(objective, budget=15)
    >>> result.features, result.score, result.stop_reason
    (['x0', 'x2'], 7.0, 'exhausted')
    >>> result.mask
    array([ True, False,  True, False])
    >>> [subset.features for subset in result.front]
    [['x2'], ['x0', 'x2']]
    """

    calls: int
    proposals: int
    stop_reason: str
    seconds: float
    failed_calls: int
    trace: list[tuple[int, float]] = field(repr=False)
    by_size: dict[int, Subset] = field(repr=False)
    hall_of_fame: list[Subset] = field(repr=False)
    parsimonious: Subset | None = field(repr=False)
    shares: dict[int, NDArray[np.float32]] = field(repr=False)
    notes: list[str] = field(repr=False)
    _feature_names: tuple[str, ...] = field(repr=False)
    _objective_name: str = field(repr=False)
    _margin_name: str | None = field(repr=False)
    front: Sequence[Subset] = field(default=(), repr=False)
    front_calls: int | None = field(default=None, repr=False)
    route: str = field(default="", repr=False)

    def _facts(self) -> list[tuple[str, str]]:
        return [
            *super()._facts(),
            ("objective", self._objective_name),
            ("calls", f"{total_calls(self):,} in {spell_seconds(self.seconds)}"),
            ("stop reason", self.stop_reason),
            *(("warning", note) for note in self.notes),
        ]


@dataclass(frozen=True, eq=False)
class Baseline(TopSubsets):
    """What `exhaustive` returns: the optimum if `proven`, and otherwise the best known subset.

    Attributes
    ----------
    mask : ndarray of bool of shape (n_features,)
        True for each chosen feature.
    features : list of str
        The names of the chosen features, in the objective's order.
    score : float
        Their score, in the objective's own sign and without any penalty.
    cost : float or None
        The sum of their costs, if `costs` were given.
    top : sequence of Weighted
        The best subsets, best first, if `top` was asked for. Otherwise it is empty.
    inclusion : dict of str to float, or None
        For each feature, the total weight of the subsets in `top` that have it. None unless `top`
        was asked for.
    proven : bool
        Whether it is certain that no valid subset is better.
    bound : float
        No subset scores better than this, counting the penalty per feature. Infinite if unknown.
    nodes : int
        The number of subsets scored by enumeration, or of nodes visited by branch and bound.
    seconds : float
        The time that it took.
    notes : list of str
        Warnings about the answer.
    by_size : dict of int to Subset
        The best subset of each size, if `by_size` was asked for. `proven` then covers them all.
    proven_sizes : list of int
        The sizes in `by_size` at which no subset can be better.

    Examples
    --------
    >>> import metasearch as ms
    >>> best = ms.exhaustive(ms.Function(lambda mask: mask @ [3, -1, 4], 3, "maximize"))
    >>> best.features, best.score, best.proven
    (['x0', 'x2'], 7.0, True)
    """

    proven: bool
    bound: float
    nodes: int
    seconds: float
    notes: list[str] = field(repr=False)
    by_size: dict[int, Subset] = field(default_factory=dict, kw_only=True, repr=False)
    proven_sizes: list[int] = field(default_factory=list, kw_only=True, repr=False)
    #: The objective gave two scores for one subset.
    _noisy: bool = field(default=False, kw_only=True, repr=False)

    def _facts(self) -> list[tuple[str, str]]:
        proof = "yes" if self.proven else f"no; the bound is {spell_score(self.bound)}"
        return [*super()._facts(), ("proven", proof), *(("warning", note) for note in self.notes)]


# What reports need of a result. These are functions, so that they stay out of its public API.


class Details(NamedTuple):
    """What a `Result` remembers of its problem."""

    objective_name: str
    feature_names: tuple[str, ...]
    #: The rule by which `parsimonious` counts as just as good.
    margin_name: str | None
    penalty: float
    #: A score times this is a loss.
    sign: float


def details(result: Result) -> Details:
    """Return what the result remembers of its problem."""
    return Details(
        result._objective_name,
        result._feature_names,
        result._margin_name,
        result._penalty,
        result._sign,
    )


def total_calls(result: Result) -> int:
    """Return the calls of the search and of tracing its front."""
    return result.calls + (result.front_calls or 0)


def cost_or_size(subset: Subset) -> float:
    """Return the subset's cost. Without costs, each feature costs 1."""
    return len(subset.features) if subset.cost is None else subset.cost


def penalised_score(result: TopSubsets, subset: Subset) -> float:
    """Return the score that the result ranks a subset by, which counts the penalty per feature."""
    return subset.score + result._sign * result._penalty * len(subset.features)


def weighted_by_evidence(result: TopSubsets) -> bool:
    """Return whether the weights in `top` come from a criterion, and are not simply equal."""
    return result._by_evidence


def is_noisy(baseline: Baseline) -> bool:
    """Return whether the objective gave two scores for one subset."""
    return baseline._noisy
