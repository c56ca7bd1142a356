# The public API. Type checkers read this list, and so does `__init__.py` at run time.
# Each name is repeated after `as`, which is how a stub exports it.

from .config import Config as Config
from .data.interactions import with_interactions as with_interactions
from .engine.result import Result as Result
from .estimators import SubsetClassifier as SubsetClassifier
from .estimators import SubsetRegressor as SubsetRegressor
from .objectives.criteria.glm import GLM as GLM
from .objectives.criteria.logistic import Logistic as Logistic
from .objectives.criteria.ols import OLS as OLS
from .objectives.cv.cross_validated import CrossValidated as CrossValidated
from .objectives.function import Function as Function
from .objectives.projection import Projection as Projection
from .records.study import Study as Study
from .report.figures import figures as figures
from .searchers.anneal import Anneal as Anneal
from .searchers.base import Searcher as Searcher
from .searchers.base import Tune as Tune
from .searchers.bayesian import Bayesian as Bayesian
from .searchers.cma_es import CMAES as CMAES
from .searchers.genetic import Genetic as Genetic
from .searchers.hill_climb import HillClimb as HillClimb
from .searchers.linkage import Linkage as Linkage
from .searchers.random_search import RandomSearch as RandomSearch
from .searchers.rfe import RFE as RFE
from .searchers.sequential import Backward as Backward
from .searchers.sequential import Forward as Forward
from .selector import SearchSelector as SearchSelector
from .storage.models import load_model as load_model
from .storage.studies import load_study as load_study
from .support.errors import MetasearchError as MetasearchError
from .tuning.api import tune as tune
from .tuning.check import check as check
from .workflow.ask_tell import AskTell as AskTell
from .workflow.exhaustive import exhaustive as exhaustive
from .workflow.search import search as search
