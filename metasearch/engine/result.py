"""What searches return."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasearch.support.spelling import spell_score, spell_seconds


def html_table(caption: str, rows: Iterable[Sequence[object]]) -> str:
    """For notebooks. Everything stays text; the classes keep MathJax away from dollar signs."""
    cell = '<td style="text-align: left">{}</td>'.format
    body = "".join(f"<tr>{''.join(cell(escape(str(x))) for x in row)}</tr>" for row in rows)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(caption)}</b></p>'
        f"<table>{body}</table></div>"
    )


@dataclass(frozen=True, eq=False)
class Subset:
    """Chosen features and their score, in the objective's own sign and without any penalty."""

    mask: NDArray[np.bool_] = field(repr=False)
    features: list[str]
    score: float
    #: The sum of the features' costs, if they were given.
    cost: float | None = field(default=None, kw_only=True, repr=False)

    def _facts(self) -> list[tuple[str, str]]:
        return [("features", ", ".join(self.features)), ("score", spell_score(self.score))]

    def _repr_html_(self) -> str:
        return html_table(f"{len(self.features)} of {len(self.mask)} features", self._facts())


@dataclass(frozen=True, eq=False)
class Weighted(Subset):
    #: Its share of the support for the subsets that it is listed with.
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


@dataclass(frozen=True, eq=False)
class Result(TopSubsets):
    """The best subset of one search. Its score chose it, so it flatters it."""

    #: Distinct subsets scored, and importance rankings. `front_calls` come on top.
    calls: int
    #: Subsets asked for, free repeats included.
    proposals: int
    #: "budget", "exhausted", "finished", "stalled", "proposal-cap", "timeout", "callback" or
    #: "interrupted"; "running" from an `AskTell` that is not over.
    stop_reason: str
    seconds: float
    #: Calls whose score was NaN or infinite.
    failed_calls: int
    #: The call and score of each improvement, with the penalty per feature if there is one.
    trace: list[tuple[int, float]] = field(repr=False)
    #: The best subset seen of each size.
    by_size: dict[int, Subset] = field(repr=False)
    #: The ten best subsets seen, best first.
    hall_of_fame: list[Subset] = field(repr=False)
    #: The smallest subset seen that is as good as the best within its uncertainty, if known.
    parsimonious: Subset | None = field(repr=False)
    #: For a genetic search, each feature's share of the population by generation.
    shares: dict[int, NDArray[np.float32]] = field(repr=False)
    notes: list[str] = field(repr=False)
    _feature_names: tuple[str, ...] = field(repr=False)
    _objective_name: str = field(repr=False)
    _margin_name: str | None = field(repr=False)
    #: The subsets seen that no cheaper one beats, cheapest first. Without costs, no smaller one.
    front: Sequence[Subset] = field(default=(), repr=False)
    #: Further calls that traced the front. If None, it is only what the search passed.
    front_calls: int | None = field(default=None, repr=False)
    #: How the scores were computed and, if that was the slow way, why.
    route: str = field(default="", repr=False)
    _penalty: float = field(default=0.0, repr=False)
    #: A score times this is a loss.
    _sign: float = field(default=1.0, repr=False)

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
    """The optimum if `proven`; otherwise the best known subset."""

    proven: bool
    #: No subset scores better than this, counting the penalty per feature. Infinite if unknown.
    bound: float
    #: Subsets scored by enumeration, or nodes visited by branch and bound.
    nodes: int
    seconds: float
    notes: list[str] = field(repr=False)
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
    return Details(
        result._objective_name,
        result._feature_names,
        result._margin_name,
        result._penalty,
        result._sign,
    )


def total_calls(result: Result) -> int:
    return result.calls + (result.front_calls or 0)


def cost_or_size(subset: Subset) -> float:
    """Return the subset's cost. Without costs, each feature costs 1."""
    return len(subset.features) if subset.cost is None else subset.cost


def weighted_by_evidence(found: TopSubsets) -> bool:
    """Whether the weights in `top` come from a criterion, and are not simply equal."""
    return found._by_evidence


def is_noisy(baseline: Baseline) -> bool:
    """Whether the objective gave two scores for one subset."""
    return baseline._noisy
