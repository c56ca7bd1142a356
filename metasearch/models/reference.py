"""The reference model: ridge, lasso and adaptive lasso on every feature, blended by their folds."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.models.penalised import Line, Regression, expected
from metasearch.models.standardised import Fold
from metasearch.support.arrays import Floats

_RIDGES = np.geomspace(100, 1e-6, 25)
#: As shares of the penalty that leaves every column out.
_LASSOS = np.geomspace(1, 1e-4, 41)
#: Every way to share four quarters among the three models.
_BLENDS = np.array([shares for shares in product(range(5), repeat=3) if sum(shares) == 4]) / 4
#: A path ends once so many weaker penalties in a row have brought no gain.
_PATIENCE = 4
#: The weight, in rows, of a projection's pull towards zero. The reference is shrunk already.
_SHRINKAGE = 0.3

#: One model as a line for all rows, followed by a line for each fold.
_Lines = Sequence[Line]


@dataclass(frozen=True)
class Reference:
    """One fold's reference model, on its scaled columns."""

    line: Line
    #: The columns that the lasso uses at its best penalty.
    in_lasso: NDArray[np.bool_]
    #: The mean loss on the folds' test rows.
    loss: float

    def expected(self, rows: Regression) -> Floats:
        """For rates it is their logarithm, which a few rows do not dominate."""
        return expected(self.line.at(rows.X), rows.classes)

    def noise(self, fold: Fold) -> float:
        """Its loss on the scale of the fold's target."""
        if (rows := fold.regression).family == "cox":  # It holds a constant, so take 1 an event.
            return max(float(rows.shares @ rows.Y[:, 0]), 1e-6)
        return max(self.loss / fold.unit_of_loss, 1e-6)

    def projected(self, fold: Fold, columns: Any, start: Line | None = None) -> Line:
        """The line on these scaled columns that follows it most closely."""
        rows = fold.regression
        own, cox = rows.following(self.line.at(rows.X), columns), rows.family == "cox"
        dispersion = 1 if rows.classes or cox else self.noise(fold)
        ridge = _SHRINKAGE * dispersion / fold.sample.count(fold.train)
        line = own.fit(start or own.constant(), ridge=max(ridge, 1e-10), gain=1e-6)
        return Line(line.coef, np.zeros(1)) if cox else line


def fit_references(whole: Fold, folds: Sequence[Fold]) -> tuple[Reference, list[Reference]]:
    """The model of all rows, and each fold's."""
    everywhere = [fold.regression for fold in [whole, *folds]]
    lassos, losses = _walk(folds, _lasso_paths(everywhere, [1.0] * len(everywhere)))
    used = [np.abs(line.coef).sum(axis=1) > 0 for line in lassos[np.argmin(losses)]]
    lasso = _mixed(lassos, _trust(folds, losses))
    ridges, losses = _walk(folds, [_ridge_path(rows) for rows in everywhere])
    ridge = _mixed(ridges, _trust(folds, losses))
    # Zou (2006): what the first fits found large is penalised less.
    sizes = [np.abs(line.coef).sum(axis=1) for line in _mixed([lasso, ridge], [1, 1])]
    stretches = [size / (size.max() or 1) for size in sizes]
    adaptives, losses = _walk(folds, _lasso_paths(everywhere, stretches))
    models = [lasso, ridge, _mixed(adaptives, _trust(folds, losses))]

    losses = [mean_loss(folds, _mixed(models, shares)[1:]) for shares in _BLENDS]
    lines = _mixed(models, _trust(folds, losses, doubt=2) @ _BLENDS)
    loss = mean_loss(folds, lines[1:])
    found = [Reference(line, columns, loss) for line, columns in zip(lines, used, strict=True)]
    return found[0], found[1:]


def mean_loss(folds: Sequence[Fold], lines: Sequence[Line]) -> float:
    pairs = zip(folds, lines, strict=True)
    return float(np.mean([fold.test_loss(line.at(fold.X_test)) for fold, line in pairs]))


def _trust(folds: Sequence[Fold], losses: Sequence[float], doubt: float = 1) -> Floats:
    """Shares by the likelihood of the test rows, which vary less than a choice of the best."""
    per_row = np.array(losses)
    if folds[0].regression.family == "cox":
        per_row = per_row / 2
    elif not folds[0].regression.classes:
        per_row = np.log(per_row.clip(1e-300)) / 2
    n_rows = folds[0].sample.count(np.unique(np.concatenate([fold.test for fold in folds])))
    likelihoods = np.exp(n_rows * (per_row.min() - per_row) / doubt)
    return likelihoods / likelihoods.sum()


def _mixed(models: Sequence[_Lines], shares: Any) -> _Lines:
    return [
        Line(
            np.tensordot(shares, [line.coef for line in lines], 1),
            np.tensordot(shares, [line.intercept for line in lines], 1),
        )
        for lines in zip(*models, strict=True)
    ]


def _walk(
    folds: Sequence[Fold], paths: Sequence[Iterator[Line]]
) -> tuple[list[_Lines], list[float]]:
    """Each step's lines, and their loss on the test rows."""
    steps: list[_Lines] = []
    losses: list[float] = []
    for lines in zip(*paths, strict=True):
        steps.append(lines)
        losses.append(mean_loss(folds, lines[1:]))
        recent, earlier = losses[-_PATIENCE:], losses[:-_PATIENCE]
        if earlier and min(recent) > min(earlier) * (1 - 1e-4):
            break
    return steps, losses


def _lasso_paths(everywhere: Sequence[Regression], stretches: Sequence) -> list[Iterator[Line]]:
    """Stretching a column lowers its penalty."""
    stretched = [
        dataclasses.replace(rows, X=rows.X * stretch) if np.ndim(stretch) else rows
        for rows, stretch in zip(everywhere, stretches, strict=True)
    ]
    penalties = stretched[0].strongest_lasso() * _LASSOS + 1e-12

    def path(rows: Regression, stretch: Any) -> Iterator[Line]:
        line = rows.constant()
        for penalty in penalties:
            line = rows.fit(line, lasso=penalty)
            yield Line(line.coef * np.reshape(stretch, (-1, 1)), line.intercept)

    return list(map(path, stretched, stretches))


def _ridge_path(rows: Regression) -> Iterator[Line]:
    """A wide table is fitted in the space that its rows span."""
    axes = None
    if rows.X.shape[1] > len(rows.X):
        squares, vectors = np.linalg.eigh(rows.X @ rows.X.T)
        real = squares > 1e-12 * squares[-1]
        axes = rows.X.T @ (vectors[:, real] / np.sqrt(squares[real]))
        rows = dataclasses.replace(rows, X=vectors[:, real] * np.sqrt(squares[real]))
    line = rows.constant()
    for penalty in _RIDGES * (0.1 if rows.classes else 1):
        line = rows.fit(line, ridge=penalty)
        yield line if axes is None else Line(axes @ line.coef, line.intercept)
