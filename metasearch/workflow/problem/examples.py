"""The built-in tables, which a word stands for unless a file has that name."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from metasearch.workflow.problem.options import ProblemOptions

if TYPE_CHECKING:
    import pandas as pd

DEMO = "demo"


class Example(NamedTuple):
    """A built-in table."""

    file_name: str
    target: str
    #: Loads it. The argument says whether the user asks for interactions.
    table: Callable[[bool], "pd.DataFrame"]
    #: Set if the target's values would suggest another task.
    task: str | None = None
    #: A study's budget, if with the usual one any settings would find the optimum.
    budget: int | None = None


def _diabetes(interactions: bool) -> "pd.DataFrame":
    """Load scikit-learn's diabetes table (Efron et al. 2004) with its columns' products."""
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, as_frame=True)
    pairs = () if interactions else combinations(X, 2)
    return X.assign(**{f"{a}:{b}": X[a] * X[b] for a, b in pairs}, progression=y)


def _digits(_interactions: bool) -> "pd.DataFrame":
    """Load scikit-learn's digits (Alpaydin and Kaynak 1998), without the blank pixels."""
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True, as_frame=True)
    return X.loc[:, X.nunique() > 1].assign(digit=y)


_EXAMPLES = {
    DEMO: Example("diabetes.csv", "progression", _diabetes),
    "digits": Example("digits.csv", "digit", _digits, task="regression", budget=610),
}


def example_named(data: str) -> Example | None:
    return None if data in _EXAMPLES and Path(data).is_file() else _EXAMPLES.get(data)


def with_example_defaults(data: str, options: ProblemOptions) -> ProblemOptions:
    """Give a built-in table its own target and task, unless the options name them."""
    example, targets = example_named(data), [name.casefold() for name in options.target or []]
    if not example or targets not in ([], [example.target]):
        return options
    described = options.task or options.family or options.positive or options.model
    task = options.task if described else example.task
    return dataclasses.replace(options, target=[example.target], task=task)


@contextmanager
def as_file(data: str, interactions: bool = False) -> Iterator[str]:
    """Yield the path to read: a temporary file for a built-in table, otherwise `data` itself."""
    if not (example := example_named(data)):
        yield data
        return
    with TemporaryDirectory() as folder:
        path = Path(folder) / example.file_name
        example.table(interactions).to_csv(path, index=False)
        yield str(path)
