"""One algorithm a file. Searchers see only masks and losses."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType

from metasearch.searchers.anneal import Anneal
from metasearch.searchers.base import DEFINED, Searcher, Tune
from metasearch.searchers.bayesian import Bayesian
from metasearch.searchers.cma_es import CMAES
from metasearch.searchers.genetic import Genetic
from metasearch.searchers.hill_climb import HillClimb
from metasearch.searchers.linkage import Linkage
from metasearch.searchers.random_search import RandomSearch
from metasearch.searchers.rfe import RFE
from metasearch.searchers.sequential import Backward, Forward
from metasearch.support.errors import MetasearchError, unknown

__all__ = ["PRESETS", "SEARCHERS", "Searcher", "Tune", "kind_named", "named"]

SEARCHERS: dict[str, type[Searcher]] = {
    kind.name: kind
    for kind in (
        Anneal,
        HillClimb,
        Genetic,
        Bayesian,
        Linkage,
        CMAES,
        Forward,
        Backward,
        RFE,
        RandomSearch,
    )
}

#: Settings from published tutorials; docs/searchers.md gives the sources.
PRESETS: Mapping[str, Searcher] = MappingProxyType(
    {
        "textbook-ga": Genetic(
            population_size=300,
            crossover_probability=0.5,
            mutation_probability=0.2,
            p_mutate=0.05,
            tournament_size=3,
            crossover="two-point",
            elitism=0,
            initial_density=0.5,
        ),
        "textbook-hill-climb": HillClimb(p_mutate=0.02, initial_density=0.5),
        "textbook-cma-es": CMAES(initial_mean=0.5, sigma=1 / 6),
    }
)


def named(name: str) -> Searcher:
    """A preset, or a searcher with its default settings."""
    return PRESETS[name] if name in PRESETS else kind_named(name, also=PRESETS)()


def kind_named(name: str, also: Iterable[str] = ()) -> type[Searcher]:
    """One of ours, or a user's own whose class has been defined."""
    if name not in DEFINED:
        error = unknown("searcher", name, [*SEARCHERS, *also])
        raise MetasearchError(f"{error} If it is your own, define its class first, in Python.")
    return DEFINED[name]
