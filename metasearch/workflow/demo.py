"""The table that the word `demo` stands for."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

DEMO, DEMO_TARGET = "demo", "progression"


def is_demo(data: str) -> bool:
    return data == DEMO and not Path(data).is_file()


@contextmanager
def as_file(data: str, products: bool = True) -> Iterator[str]:
    """The demo is scikit-learn's diabetes table (Efron et al. 2004) with its columns' products."""
    if not is_demo(data):
        yield data
        return
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, as_frame=True)
    added = {f"{a}:{b}": X[a] * X[b] for a, b in combinations(X, 2) if products}
    with TemporaryDirectory() as folder:
        path = Path(folder) / "diabetes.csv"
        X.assign(**added, **{DEMO_TARGET: y}).to_csv(path, index=False)
        yield str(path)
