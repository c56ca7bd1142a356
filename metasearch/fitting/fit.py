"""A small model for new rows: a reference model, searches that follow it, and their validation.

The searches are repeated in every fold, so the folds can judge each recipe at each size.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import kl_div, rel_entr

from metasearch.config import Config
from metasearch.data.inputs import names_of
from metasearch.engine.front import Front
from metasearch.engine.problem import Constraints
from metasearch.engine.space import Space
from metasearch.fitting import held_out
from metasearch.fitting.recipes import Recipes, in_lasso
from metasearch.fitting.regularised import trainers
from metasearch.models import scores
from metasearch.models.training import Trainer
from metasearch.objectives.cv import folds as fold_notes
from metasearch.objectives.projection import WORTH_OF_SPARSITY
from metasearch.parallel.workers import count_jobs, open_workers
from metasearch.records.fitting import Fit, Point
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError
from metasearch.support.interrupts import interruption
from metasearch.support.progress import Progress
from metasearch.support.spelling import counted
from metasearch.support.threads import one_blas_thread
from metasearch.workflow.problem.task import Task
from metasearch.workflow.search import Method, opened, resolve

#: The most sizes or costs that are tried: for the linear model, and for slower ones.
_STEPS, _STEPS_OF_AN_ESTIMATOR = 40, 14
#: How far a loss is judged by the distance from the reference, which is far less noisy.
_BY_DISTANCE = 0.8
#: The least share of the loss that a feature must earn, and each further level of a category. One
#: level brings a whole category into the lasso, whose count alone would make them nearly free.
_WORTH_OF_A_FEATURE, _WORTH_OF_A_LEVEL = 0.001, 0.00075
#: As a share of the smallest model's loss. What an exact fit leaves is not worth a feature.
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class _Candidate:
    recipe: str
    mask: int
    loss: float
    #: For the test rows of one fold after another.
    predictions: Floats


def fit(
    task: Task,
    constraints: Constraints,
    method: Method,
    progress: Progress,
    *,
    budget: int | None = None,
    jobs: int = 1,
) -> Fit:
    """After the first fold, Ctrl-C raises `KeyboardInterrupt` with a `Fit` as its `result`."""
    given: dict = {name: value for name, value in constraints.items() if value is not None}
    penalty = given.pop("penalty", None)
    if penalty is not None and not 0 <= penalty < math.inf:
        raise MetasearchError(f"The penalty per feature must be 0 or more, not {penalty}.")
    if given.get("min_features") == 0:
        raise MetasearchError("A model needs a feature, so min_features must be at least 1.")
    space, jobs = Space(names_of(task.X), **given), count_jobs(jobs)
    recipes = Recipes(space, opened(method), budget, task.seed)
    scoring = task.scoring or _own_scoring(task)

    progress.begin("Fitting the reference model", 1)
    whole, folds = trainers(task)
    progress.begin(
        f"Searching all rows, and again in {counted(len(folds), 'fold')}", len(folds) + 1
    )
    with one_blas_thread():
        problem = recipes.screened(whole)[0]
        searcher, calls, notes = resolve(problem, recipes.method, recipes.calls(problem))
        proposed = recipes.on(whole)
        progress.advance()
        plan = _plan(space, proposed, _STEPS if task.estimator is None else _STEPS_OF_AN_ESTIMATOR)
        by_fold, interrupted = [], False
        try:
            with open_workers((recipes, folds, plan), min(jobs, len(folds))) as workers:
                for predictions in workers.map(_repeat, zip(range(len(folds)))):
                    by_fold.append(predictions)
                    progress.advance()
        except KeyboardInterrupt:
            if not by_fold:
                raise
            interrupted = True
            notes.append(
                f"Interrupted: only {len(by_fold)} of {len(folds)} folds chose this model."
            )
            folds = folds[: len(by_fold)]
        tests = held_out.Tests.of_folds(folds)
        front, failed = Front(), []
        for (recipe, _, mask), *parts in zip(plan, *by_fold, strict=True):
            predictions = np.concatenate(parts)
            if np.isnan(predictions).any():
                failed.append(mask)
                continue
            loss = _loss(task, scoring, tests, predictions)
            front.offer(_Candidate(recipe, mask, loss, predictions), space.cost(mask), loss)
        if not front.items:
            for trainer in folds if failed else ():  # This raises the estimator's own error.
                trainer.predicted(space.flags(failed[-1]))
            raise MetasearchError(f"The folds allow no {scoring}. Choose another scoring.")
        chosen = _chosen(front.items, space, whole, penalty)
        model = whole.model(task.X, space.flags(chosen.mask))

    how = f"{counted(len(folds), 'fold')} that each repeated the search"
    estimate = tests.estimate(chosen.predictions, task.scoring, how, chose=True)

    def point(one: _Candidate) -> Point:
        features, cost = space.features(space.subset(one.mask)), space.cost(one.mask)
        plain = scores.as_loss(estimate.metric, tests.score(estimate.metric, one.predictions))
        return Point(len(features), cost, features, one.loss, one.recipe, held_out.finite(plain))

    if failed:
        notes.append(
            f"The model failed on {len(failed)} of the {len(plan)} subsets that were tried."
        )
    if task.classes:
        named = task.y if task.labels is None else task.labels[task.y]
        notes += fold_notes.rare_class_notes(named, [(t.fold.train, t.fold.test) for t in folds])
        notes += fold_notes.imbalance_notes(named, task.weights) * (scoring == "accuracy")
    found = Fit(
        model=model,
        reference=whole.reference_model(task.X),
        mask=space.flags(chosen.mask),
        chosen=point(chosen),
        front=list(map(point, front.items)),
        loss_name=scores.loss_name(scoring),
        has_costs=space.costs is not None,
        folds=len(folds),
        config=Config(searcher, calls),
        estimate=estimate,
        notes=notes,
    )
    if interrupted:
        raise interruption(found)
    return found


def _own_scoring(task: Task) -> str:
    """The loss that the linear model is fitted by."""
    by_family = {"poisson": "neg_mean_poisson_deviance", "cox": "neg_partial_deviance"}
    usual = "neg_log_loss" if task.classes else "neg_mean_squared_error"
    return by_family.get(str(task.family), usual)


def _plan(space: Space, proposed: dict[str, list[int]], most: int) -> list[tuple[str, float, int]]:
    """Recipes with limits on the cost, further apart as they grow, and the mask for each."""
    limits = sorted({space.cost(mask) for masks in proposed.values() for mask in masks})
    if len(limits) > most:
        places = np.unique(np.geomspace(1, len(limits), most).round().astype(int))
        limits = [limits[place - 1] for place in places]
    plan = {}
    for recipe, masks in proposed.items():
        for limit in limits:
            if masks and space.cost(mask := _within(space, masks, limit)) <= limit:
                plan[recipe, mask] = recipe, space.cost(mask), mask
    return list(plan.values())


def _within(space: Space, masks: Sequence[int], limit: float) -> int:
    """The dearest mask that costs no more, or else the cheapest."""
    return masks[max(bisect_right(masks, limit, key=space.cost) - 1, 0)]


def _repeat(shared: tuple[Recipes, list[Trainer], list], fold: int) -> list[Floats]:
    """Predictions for one fold's test rows, by what each recipe finds without them."""
    recipes, folds, plan = shared
    space, trainer = recipes.space, folds[fold]
    with one_blas_thread():
        proposed = recipes.on(trainer)
        masks = [
            _within(space, proposed[recipe] or proposed["search"], limit)
            for recipe, limit, _ in plan
        ]
        distinct = list(dict.fromkeys(masks))
        tested = dict(zip(distinct, trainer.tested(list(map(space.flags, distinct))), strict=True))
    return [tested[mask] for mask in masks]


def _loss(task: Task, scoring: str, tests: held_out.Tests, predictions: Floats) -> float:
    """If the reference is right, a model's loss is the reference's plus the distance from it."""
    loss = scores.as_loss(scoring, tests.score(scoring, predictions))
    if task.estimator is not None or scoring != _own_scoring(task):
        return loss
    if task.classes:
        distances = rel_entr(tests.regularised, predictions.clip(1e-12)).sum(axis=1)
    elif task.family == "poisson":
        distances = 2 * kl_div(tests.regularised, predictions)
    elif task.family == "cox":
        ratios = np.log(predictions / tests.regularised)
        distances = (ratios - np.average(ratios, weights=tests.weights)) ** 2
    else:
        distances = (predictions - tests.regularised) ** 2
    expected = np.average(distances, weights=tests.weights) - tests.score(
        scoring, tests.regularised
    )
    return float(_BY_DISTANCE * expected + (1 - _BY_DISTANCE) * loss)


def _chosen(
    front: list[_Candidate], space: Space, whole: Trainer, penalty: float | None
) -> _Candidate:
    """Unless the user has priced a feature, the price is set by how many the lasso needs."""
    if penalty is not None:
        return min(front, key=lambda one: one.loss + penalty * space.size(one.mask))
    costs = np.ones(len(space.names)) if space.costs is None else space.costs
    usual = costs @ in_lasso(whole) if whole.estimator is None else space.cost(front[-1].mask)
    price = WORTH_OF_SPARSITY / (usual or costs.mean() or 1)
    widths = np.diff(whole.fold.sample.design.starts)
    least = _WORTH_OF_A_FEATURE + _WORTH_OF_A_LEVEL * (widths - 1)

    def charged(one: _Candidate) -> float:
        charge = max(price * space.cost(one.mask), least @ space.flags(one.mask))
        if whole.fold.sample.family == "cox":  # Its deviance for an event is a logarithm already.
            return float(one.loss + charge)
        return (one.loss + _NEGLIGIBLE * front[0].loss) * math.exp(min(charge, 100))

    return min(front, key=charged)
