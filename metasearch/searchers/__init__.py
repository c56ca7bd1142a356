"""The search algorithms, one a file. Searchers see only masks and losses.

`base.py` defines `Searcher`, and `staging.py` runs one. The files that define no searcher hold
parts that several share.

To add a built-in searcher:

1. Subclass `Searcher` in a new file; `random_search.py` is the shortest model, and
   `Searcher.propose` explains the protocol. Give it a `name`, a description for each field, and a
   numpydoc docstring. `metasearch searchers` prints the descriptions and the first line.
2. List the class in `SEARCHERS` below. It then has a name on the command line, and the tests in
   tests/searchers/test_contract.py.
3. Export it in metasearch/__init__.pyi, and add its line to tests/end_to_end/surface.txt.
4. Add it to tests/helpers/histories.py, and run that file to record its seeded history.
5. Add its row to the table in docs/searchers.md.
"""

from collections.abc import Iterable, Mapping
from types import MappingProxyType

from metasearch.searchers.anneal import Anneal
from metasearch.searchers.base import DEFINED_SEARCHERS, Searcher, Tune
from metasearch.searchers.bayesian import Bayesian
from metasearch.searchers.cma_es import CMAES
from metasearch.searchers.genetic import Genetic
from metasearch.searchers.hill_climb import HillClimb
from metasearch.searchers.linkage import Linkage
from metasearch.searchers.random_search import RandomSearch
from metasearch.searchers.rfe import RFE
from metasearch.searchers.sequential import Backward, Forward
from metasearch.support.errors import MetasearchError, unknown

__all__ = ["PRESETS", "SEARCHERS", "Searcher", "Tune", "kind_named", "searcher_named"]

#: The built-in searchers by name, in the order in which `metasearch searchers` lists them.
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


def searcher_named(name: str) -> Searcher:
    """Return the preset of this name, or the searcher with its default settings."""
    return PRESETS[name] if name in PRESETS else kind_named(name, also=PRESETS)()


def kind_named(name: str, also: Iterable[str] = ()) -> type[Searcher]:
    """Return the searcher class of this name: ours, or a user's own that has been defined.

    An error lists the names in `also` among the valid ones.
    """
    if name not in DEFINED_SEARCHERS:
        error = unknown("searcher", name, [*SEARCHERS, *also])
        raise MetasearchError(f"{error} If it is your own, define its class first, in Python.")
    return DEFINED_SEARCHERS[name]
