"""The candidates of a fit, each a recipe at a size or cost, and their predictions in the folds.

The recipes run again in every fold, so a fold's test rows have no part in choosing the subset that
predicts them.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metasearch.engine.space import Space
from metasearch.fitting.recipes import Proposal, Recipes
from metasearch.models.training import Trainer
from metasearch.parallel.workers import open_workers
from metasearch.support.arrays import Floats
from metasearch.support.progress import Progress
from metasearch.support.threads import one_blas_thread


@dataclass(frozen=True)
class Candidate:
    """One recipe at one size or cost."""

    recipe: str
    #: What the recipe found from all rows.
    mask: int
    #: Without costs, the number of features.
    cost: float


def choose_candidates(space: Space, proposal: Proposal, most: int) -> list[Candidate]:
    """Take each recipe's masks at up to `most` costs, which lie further apart as they grow."""
    limits = sorted({space.cost(mask) for masks in proposal.masks.values() for mask in masks})
    if len(limits) > most:
        places = np.unique(np.geomspace(1, len(limits), most).round().astype(int))
        limits = [limits[place - 1] for place in places]
    candidates = [
        Candidate(recipe, mask, space.cost(mask))
        for recipe, masks in proposal.masks.items()
        for limit in limits
        if masks and space.cost(mask := _dearest_within(space, masks, limit)) <= limit
    ]
    return list(dict.fromkeys(candidates))


def predict_in_folds(
    candidates: list[Candidate],
    recipes: Recipes,
    folds: list[Trainer],
    jobs: int,
    progress: Progress,
) -> tuple[list[list[Floats]], bool]:
    """Return each candidate's predictions for each fold's test rows, and whether Ctrl-C came.

    It then returns the folds that have finished, if there are any.
    """
    by_fold = []
    try:
        with open_workers((candidates, recipes, folds), min(jobs, len(folds))) as workers:
            for predictions in workers.map(_predict_in_fold, zip(range(len(folds)))):
                by_fold.append(predictions)
                progress.advance()
    except KeyboardInterrupt:
        if not by_fold:
            raise
        return by_fold, True
    return by_fold, False


def _predict_in_fold(
    shared: tuple[list[Candidate], Recipes, list[Trainer]], fold: int
) -> list[Floats]:
    candidates, recipes, folds = shared
    space, trainer = recipes.space, folds[fold]
    with one_blas_thread():
        proposed = recipes.propose(trainer).masks
        masks = [
            _dearest_within(space, proposed[candidate.recipe] or proposed["search"], candidate.cost)
            for candidate in candidates
        ]
        distinct = list(dict.fromkeys(masks))
        predictions = trainer.test_predictions([space.flags(mask) for mask in distinct])
    by_mask = dict(zip(distinct, predictions, strict=True))
    return [by_mask[mask] for mask in masks]


def _dearest_within(space: Space, masks: Sequence[int], limit: float) -> int:
    """Return the dearest mask that costs no more than `limit`, or else the cheapest."""
    return masks[max(bisect_right(masks, limit, key=space.cost) - 1, 0)]
