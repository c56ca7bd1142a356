"""Judging the candidates by their held-out predictions, and choosing one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metasearch.engine.front import Front
from metasearch.engine.space import Space
from metasearch.fitting.candidates import Candidate
from metasearch.fitting.estimator_trainer import EstimatorTrainer
from metasearch.fitting.ranking import lasso_features
from metasearch.models import scores
from metasearch.models.training import Trainer
from metasearch.objectives.projection import WORTH_OF_SPARSITY
from metasearch.support.arrays import Floats
from metasearch.workflow.held_out import HeldOutRows

#: How far a loss is judged by the distance from the reference, which is far less noisy.
_BY_DISTANCE = 0.8
#: The least share of the loss that a feature must earn, and each further level of a category. One
#: level brings a whole category into the lasso, whose count alone would make them nearly free.
_WORTH_OF_A_FEATURE, _WORTH_OF_A_LEVEL = 0.001, 0.00075
#: As a share of the smallest model's loss. What an exact fit leaves is not worth a feature.
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class JudgedCandidate(Candidate):
    """A candidate with the loss that it is chosen by."""

    loss: float
    #: For the held-out rows.
    predictions: Floats


def judge(
    candidates: Sequence[Candidate],
    by_fold: Sequence[Sequence[Floats]],
    rows: HeldOutRows,
    scoring: str,
    is_linear: bool,
) -> tuple[list[JudgedCandidate], list[Candidate]]:
    """Return the candidates whose loss beats all cheaper ones, and those whose model failed."""
    steadied = is_linear and scoring == rows.family.loss_scorer
    front, failed = Front(), []
    for candidate, *parts in zip(candidates, *by_fold, strict=True):
        predictions = np.concatenate(parts)
        if np.isnan(predictions).any():
            failed.append(candidate)
            continue
        loss = scores.as_loss(scoring, rows.score(scoring, predictions))
        if steadied:
            by_distance = _loss_by_distance(rows, predictions)
            loss = float(_BY_DISTANCE * by_distance + (1 - _BY_DISTANCE) * loss)
        judged = JudgedCandidate(**vars(candidate), loss=loss, predictions=predictions)
        front.offer(judged, candidate.cost, loss)
    return front.items, failed


def _loss_by_distance(rows: HeldOutRows, predictions: Floats) -> float:
    """Return the expected loss if the reference is correct: its own, plus the distance from it."""
    distances = rows.family.distances(rows.regularised, predictions, rows.weights)
    reference_loss = -rows.score(rows.family.loss_scorer, rows.regularised)
    return float(np.average(distances, weights=rows.weights) + reference_loss)


def choose_size(
    front: Sequence[JudgedCandidate], space: Space, trainer: Trainer, penalty: float | None
) -> JudgedCandidate:
    """Choose the candidate with the least loss after a charge for its size.

    The charge is the user's `penalty` for each feature. Without one, it is a share of the loss,
    at a price that is set by how many features the lasso needs.
    """
    if penalty is not None:
        return min(front, key=lambda judged: judged.loss + penalty * space.size(judged.mask))
    costs = np.ones(len(space.names)) if space.costs is None else space.costs
    if isinstance(trainer, EstimatorTrainer):
        usual_cost = front[-1].cost
    else:
        usual_cost = float(costs @ lasso_features(space, trainer.reference))
    price = WORTH_OF_SPARSITY / (usual_cost or costs.mean() or 1)
    table = trainer.fold.table
    least_charges = _WORTH_OF_A_FEATURE + _WORTH_OF_A_LEVEL * (np.diff(table.design.starts) - 1)

    def charged_loss(judged: JudgedCandidate) -> float:
        charge = max(price * judged.cost, least_charges @ space.flags(judged.mask))
        return table.family.loss_with_charge(judged.loss, charge, _NEGLIGIBLE * abs(front[0].loss))

    return min(front, key=charged_loss)
