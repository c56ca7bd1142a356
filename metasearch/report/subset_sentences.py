"""Subsets, fronts and a run's settings in words, for the reports of studies, searches and fits."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from metasearch.data import names
from metasearch.records.selection import RunInfo

#: How many of the features that a step adds or drops are named, where there is little room.
NAMES_SHOWN = 5
#: A table's column headings, and the cells of each row.
TextTable = tuple[list[str], list[list[str]]]


def run_facts(about: RunInfo) -> list[tuple[str, str]]:
    """List what a run was asked to do, as pairs of a heading and its text."""
    if about.target is None:
        facts = [("Objective", about.model)]
    else:
        kind = "a number"
        if about.classes:
            kind = f"{len(about.classes)} classes. {base_rate(about.classes)}"
        facts = [("Target", f"{about.target}, {kind}"), ("Model", about.model)]
    if config := about.config:
        searcher = f"{config['searcher']}, budget {config['budget']:,}, seed {about.seed}"
        facts.append(("Searcher", searcher))
    return [*facts, ("Constraints", "; ".join(about.constraints) or "none")]


def spell_cost(cost: float) -> str:
    return f"{cost:,.10g}"


def with_cost_column(table: TextTable, costs: Sequence[float]) -> TextTable:
    """Return the table with each row's cost as its first column."""
    columns, rows = table
    priced = [[spell_cost(cost), *row] for cost, row in zip(costs, rows, strict=True)]
    return ["cost", *columns], priced


def spell_change(before: Sequence[str], after: Sequence[str], most: int | None = None) -> str:
    """Spell the features that were added and those that were dropped, at `most` names of each."""
    added = [name for name in after if name not in before]
    dropped = [name for name in before if name not in after]
    return "  ".join(
        f"{sign} {names.listed(moved, most or len(moved))}"
        for sign, moved in (("+", added), ("\N{MINUS SIGN}", dropped))
        if moved
    )


def spell_changes(subsets: Sequence[Sequence[str]], most: int | None = None) -> list[str]:
    """Spell each subset as its change from the one before."""
    return [spell_change(before, after, most) for before, after in pairwise([[], *subsets])]


def positions_to_show(count: int, most: int, marked: int) -> list[int]:
    """Pick about `most` of `count` positions, the early ones closer together, and `marked` too."""
    spread = (round(count ** (step / (most - 1))) - 1 for step in range(most))
    return sorted({marked, *(range(count) if count <= most else spread)})


def proof_title(proven: bool) -> str:
    """Return what to call the best subset of an exhaustive search."""
    return "Proven optimum" if proven else "Best known subset"


def spell_features(features: Sequence[str]) -> str:
    return ", ".join(features) or "no features"


def base_rate(shares: Mapping[str, float]) -> str:
    """Describe the classes' shares and the accuracy of always naming the commonest.

    Of two classes, the last is the positive one.
    """
    commonest, last = max(shares, key=shares.__getitem__), list(shares)[-1]
    guess = f"always naming {commonest} has an accuracy of {shares[commonest]:.3f}"
    if len(shares) == 2:
        return f"The positive class is {last}, with a base rate of {shares[last]:.1%}; {guess}"
    rates = (f"{name} {share:.1%}" for name, share in shares.items())
    return f"The base rates are {names.listed(rates, 10)}; {guess}"
