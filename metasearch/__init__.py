"""Feature-subset search, with the searchers' settings tuned for you.

The names in `__all__` are the public API. Each loads on first use, so that `--help` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metasearch.config import Config
    from metasearch.data.interactions import with_interactions
    from metasearch.engine.result import Result
    from metasearch.estimators import SubsetClassifier, SubsetRegressor
    from metasearch.objectives.criteria.glm import GLM
    from metasearch.objectives.criteria.logistic import Logistic
    from metasearch.objectives.criteria.ols import OLS
    from metasearch.objectives.cv.cross_validated import CrossValidated
    from metasearch.objectives.function import Function
    from metasearch.objectives.projection import Projection
    from metasearch.records.study import Study
    from metasearch.report.figures import figures
    from metasearch.searchers import (
        CMAES,
        RFE,
        Anneal,
        Backward,
        Bayesian,
        Forward,
        Genetic,
        HillClimb,
        Linkage,
        RandomSearch,
        Searcher,
        Tune,
    )
    from metasearch.selector import SearchSelector
    from metasearch.storage.models import load_model
    from metasearch.storage.studies import load_study
    from metasearch.support.errors import MetasearchError
    from metasearch.tuning.api import tune
    from metasearch.tuning.check import check
    from metasearch.workflow.ask_tell import AskTell
    from metasearch.workflow.exhaustive import exhaustive
    from metasearch.workflow.search import search

__all__ = [
    "CMAES",
    "GLM",
    "OLS",
    "RFE",
    "Anneal",
    "AskTell",
    "Backward",
    "Bayesian",
    "Config",
    "CrossValidated",
    "Forward",
    "Function",
    "Genetic",
    "HillClimb",
    "Linkage",
    "Logistic",
    "MetasearchError",
    "Projection",
    "RandomSearch",
    "Result",
    "SearchSelector",
    "Searcher",
    "Study",
    "SubsetClassifier",
    "SubsetRegressor",
    "Tune",
    "check",
    "exhaustive",
    "figures",
    "load_model",
    "load_study",
    "search",
    "tune",
    "with_interactions",
]

_HOMES = {
    "AskTell": "workflow.ask_tell",
    "Config": "config",
    "CrossValidated": "objectives.cv.cross_validated",
    "Function": "objectives.function",
    "GLM": "objectives.criteria.glm",
    "Logistic": "objectives.criteria.logistic",
    "MetasearchError": "support.errors",
    "OLS": "objectives.criteria.ols",
    "Projection": "objectives.projection",
    "Result": "engine.result",
    "SearchSelector": "selector",
    "Study": "records.study",
    "SubsetClassifier": "estimators",
    "SubsetRegressor": "estimators",
    "check": "tuning.check",
    "exhaustive": "workflow.exhaustive",
    "figures": "report.figures",
    "load_model": "storage.models",
    "load_study": "storage.studies",
    "search": "workflow.search",
    "tune": "tuning.api",
    "with_interactions": "data.interactions",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'metasearch' has no attribute {name!r}")
    return getattr(import_module(f"metasearch.{_HOMES.get(name, 'searchers')}"), name)


def __dir__() -> list[str]:
    return __all__
