"""Bayesian optimisation over subsets, for a budget of up to a few hundred calls."""

import copy
import math
from collections.abc import Generator, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from metasearch.engine.bits import from_indices, to_flags
from metasearch.engine.context import Context, Proposals, Rank
from metasearch.searchers.base import Searcher, Tune, WarmStart
from metasearch.searchers.exchanging import flip_with_exchange, is_proposable
from metasearch.searchers.gaussian_process import GaussianProcess
from metasearch.support.arrays import Floats

#: A fit costs the cube of its points, so a longer run keeps its best ones.
_MOST_POINTS = 300
_LEAST_POINTS_BETWEEN_FITS = 6
#: A step weighs so many flips, and under constraints completes the best few to valid masks.
_FLIPS_WEIGHED, _FLIPS_COMPLETED = 128, 6
_LEAST_STEPS, _MOST_STEPS, _MOST_RANDOM_STEPS = 4, 32, 100
#: In this last share of the budget, exploration falls to the share after it.
_CLOSING, _LEAST_EXPLORATION = 0.35, 0.2
#: Each ranking keeps this share of the features, and rankings take at most this share of the calls.
_KEPT_PER_RANKING, _RANKING_SHARE = 0.75, 0.2
#: Users return huge numbers as penalties. These limit a loss, and its distance from the median.
_HUGE, _MOST_SPREADS = 1e150, 1e4


class Bayesian(Searcher):
    """Model the scores with a Gaussian process, and score the subsets that it finds promising.

    It is for budgets of up to a few hundred calls. Two subsets count as alike if they differ in few
    features, each with a weight that is learnt. The model is fitted to the best 300 at most.

    Parameters
    ----------
    exploration : float, default=3.5
        A subset is judged as if it were so many standard deviations better than expected. This
        falls as the budget ends.
    parsimony : float, default=0.04
        What each feature counts against a subset, in the same units.
    importance_weight : float, default=0.3
        How far the objective's importances, if it has any, count for or against a feature.
    unevenness : float, default=1.6
        How much the features are expected to differ in their effects, on a log scale.
    initial_subsets : int, default=8
        The number of subsets, of all sizes, that are scored before the first model. The full set
        is among them.
    batch_size : int, default=2
        The number of subsets proposed at a time. Workers share a batch; their number changes no
        result.
    warm_start : {"none", "forward", "backward", "rfe"}, default="none"
        A searcher that runs first, on half the budget at most; this one goes on from its answer.
        "rfe" is skipped if the objective has no importances.

    Attributes
    ----------
    name : str
        "bayesian", its name in configs and on the command line.
    stochastic : bool
        True: the result depends on the seed, and `search` accepts a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask @ range(-3, 9), 12)
    >>> ms.search(objective, ms.Bayesian(), budget=60).score
    -6.0
    """

    name = "bayesian"

    exploration: Annotated[
        float,
        Field(
            ge=0, description="standard deviations by which a subset may be better than expected"
        ),
        Tune(1, 8, log=True),
    ] = 3.5
    parsimony: Annotated[
        float, Field(ge=0, description="preference for fewer features"), Tune(0, 0.15)
    ] = 0.04
    importance_weight: Annotated[
        float, Field(ge=0, description="preference for features that the model ranks high")
    ] = 0.3
    unevenness: Annotated[
        float,
        Field(gt=0, le=5, description="expected spread of the features' effects, on a log scale"),
        Tune(0.2, 2.5),
    ] = 1.6
    initial_subsets: Annotated[
        int, Field(ge=2, description="subsets scored before the first model"), Tune(4, 20, log=True)
    ] = 8
    batch_size: Annotated[
        int, Field(ge=1, le=1000, description="subsets proposed at a time, for workers to share")
    ] = 2
    warm_start: WarmStart = "none"

    @classmethod
    def _own_seconds(cls, n_bits: int) -> float:
        return 2e-3

    def propose(self, run: Context) -> Proposals:
        space = run.space
        if run.start is not None:
            yield [run.start]
        bonus = np.full(space.n_bits, -self.parsimony)
        if run.can_rank and self.importance_weight:
            bonus += self.importance_weight * (yield from _eliminate(run))
        yield from self._initial_design(run)

        model, known, next_fit = GaussianProcess(space.n_bits, self.unevenness), list[int](), 0
        while True:
            if len(known) >= next_fit:
                scored = (mask for mask, loss in run.seen.items() if loss < math.inf)
                known = sorted(scored, key=run.seen.__getitem__)[:_MOST_POINTS]
                model.fit(_points(run, known), _values(run, known))
                next_fit = len(known) + max(_LEAST_POINTS_BETWEEN_FITS, len(known) // 20)
            best = known[model.observe(_values(run, known)).round(9).argmin()]
            batch: list[int] = []
            pending = copy.copy(model)  # It also gets the batch's points, so that they differ.
            for _ in range(min(self.batch_size, run.budget - run.calls) or 1):
                ascent = _Ascent(run, pending, bonus, self._optimism(run), batch)
                batch.append(ascent.climb_from(best))
                pending.add_point(_points(run, batch[-1:])[0])
            losses = yield batch
            for mask, loss in zip(batch, losses, strict=True):
                if loss < math.inf and mask not in known:
                    known.append(mask)
                    model.add_point(_points(run, [mask])[0])

    def _initial_design(self, run: Context) -> Proposals:
        """Score subsets of all sizes, and then more until two have a finite loss."""
        space, rng = run.space, run.rng
        densities = np.linspace(0.85, 0.05, self.initial_subsets - 1)
        yield [space.repair(space.full, rng), *(space.sample(rng, share) for share in densities)]
        while sum(loss < math.inf for loss in run.seen.values()) < 2:
            near = (
                run.archive.best_mask() if run.archive.by_size else space.sample(rng, rng.random())
            )
            yield [space.repair(near ^ 1 << rng.randrange(space.n_bits), rng)]

    def _optimism(self, run: Context) -> float:
        """Return the `exploration` to use now, which falls toward the end of the budget."""
        left = 1 - run.calls / run.budget
        return self.exploration * min(1, _LEAST_EXPLORATION + left / _CLOSING)


def _points(run: Context, masks: Sequence[int]) -> Floats:
    """Return the masks as rows of 0 and 1, which the model takes."""
    return np.array([to_flags(mask, run.space.n_bits) for mask in masks], float)


def _values(run: Context, masks: Sequence[int]) -> Floats:
    """Return the masks' standardised losses.

    The worse half is on a log scale, or it would be all that is fitted.
    """
    losses = np.clip([run.seen[mask] for mask in masks], -_HUGE, _HUGE)
    if (middle := np.median(losses)) == losses.max() > losses.min():  # Most got a flat penalty.
        middle = losses[losses < middle].max()
    values = (losses - middle) / (middle - losses.min() or np.ptp(losses) or 1)
    values = np.minimum(values, _MOST_SPREADS)
    values = np.minimum(values, 0) + np.log1p(np.maximum(values, 0))
    return (values - values.mean()) / (values.std() or 1)


def _eliminate(run: Context) -> Generator[Rank, Any, Floats]:
    """Drop the least important bits in a few steps. Return how late each went, from -1 to 1."""
    space, alive, gone = run.space, list(range(run.space.n_bits)), list[int]()
    steps = int(_RANKING_SHARE * (run.budget - run.calls))
    kept = min(_KEPT_PER_RANKING, len(alive) ** (-1 / max(steps, 1)))
    for _ in range(steps):
        if len(alive) < 2 or space.size(from_indices(alive)) < space.min_features:
            break
        importances = yield Rank(from_indices(alive))
        alive.sort(key=lambda bit: -importances[bit])
        count = max(1, int(kept * len(alive)))
        alive, gone = alive[:count], alive[count:] + gone
    if not gone:
        return np.zeros(len(alive))
    return np.linspace(1, -1, space.n_bits)[np.argsort(alive + gone)]


class _Ascent:
    """A hill climb on the acquisition function, which is called a mask's *promise* here.

    `bonus` holds what having each bit adds to the promise, and `taken` the masks that are already
    in the batch.
    """

    def __init__(
        self,
        run: Context,
        model: GaussianProcess,
        bonus: Floats,
        optimism: float,
        taken: Sequence[int],
    ) -> None:
        self._run, self._model, self._bonus = run, model, bonus
        self._optimism, self._taken = optimism, taken
        self._rng = np.random.default_rng(run.rng.getrandbits(64))

    def climb_from(self, best: int) -> int:
        """Go from the best mask, flip by flip, to a new one that promises more, and return it."""
        run, here, promise = self._run, best, -math.inf
        reach = min(run.space.n_bits / 4, _MOST_STEPS) * (1 - run.calls / run.budget) ** 0.3
        reach = min(reach, best.bit_count())  # Far from a small subset, all are poor.
        origin = _points(run, [best])[0]
        for _ in range(max(_LEAST_STEPS, int(reach * run.rng.random()))):
            if (step := self._step(here, origin)) is None or step[0] <= promise:
                break
            promise, here = step
        for _ in range(_MOST_RANDOM_STEPS):  # All its neighbours are known.
            if self._is_new(here):
                break
            here = run.space.repair(here ^ 1 << run.rng.randrange(run.space.n_bits), run.rng)
        return here

    def _is_new(self, mask: int) -> bool:
        return mask not in self._run.seen and mask not in self._taken

    def _promise(self, expected: Floats, deviation: Floats, bonus: Floats) -> Floats:
        """Return an optimistic estimate of the gain, plus the bonus.

        Rounding keeps ties, which the last bits of a sum would break differently by machine.
        """
        return (self._optimism * deviation - expected + deviation.mean() * bonus).round(9)

    def _step(self, mask: int, origin: Floats) -> tuple[float, int] | None:
        """Return the promise and mask of the most promising new neighbour, if there is one."""
        run, point = self._run, _points(self._run, [mask])[0]
        bits = self._rng.permutation(len(point))[:_FLIPS_WEIGHED]
        bonus = (point - origin) @ self._bonus + (1 - 2 * point[bits]) * self._bonus[bits]
        promises = self._promise(*self._model.predict_flips(point, bits), bonus)
        candidates, blocked = [], []
        for place in np.argsort(-promises, kind="stable").tolist():
            if self._is_new(flipped := mask ^ 1 << int(bits[place])):
                if is_proposable(run, flipped):
                    candidates.append((float(promises[place]), flipped))
                    break
                blocked.append(int(bits[place]))
        if blocked:
            candidates += self._exchanges(mask, blocked[:_FLIPS_COMPLETED], origin)
        return max(candidates, default=None)

    def _exchanges(self, mask: int, bits: Sequence[int], origin: Floats) -> list[tuple[float, int]]:
        """Complete these blocked flips to valid masks. Return each new one after its promise."""
        run, model, point = self._run, self._model, _points(self._run, [mask])[0]
        flips = model.predict_flips(point, np.arange(len(point)))[0] - model.predict(point[None])[0]
        effects = (flips * (1 - 2 * point)).round(9)
        completed = (flip_with_exchange(run, mask, bit, effects) for bit in bits)
        masks = [other for other in completed if other is not None and self._is_new(other)]
        if not masks:
            return []
        points = _points(run, masks)
        promises = self._promise(*model.predict(points), (points - origin) @ self._bonus)
        return list(zip(promises.tolist(), masks, strict=True))
