"""Proving the optimum of an OLS criterion without scoring every subset.

Nodes with groups, categoricals or (nearly) dependent columns are split here, with exact fits,
until their free columns are single and well conditioned. The compiled kernel takes it from there.
"""

import heapq
import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from metasearch.engine.archive import Archive
from metasearch.engine.bits import from_flags, to_indices
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Problem
from metasearch.kernels import bound as bound_kernel
from metasearch.kernels.compiling import Floats
from metasearch.kernels.ols import EXACT_FIT, project_out
from metasearch.objectives.criteria.ols import OLS
from metasearch.objectives.projection import Projection
from metasearch.support.threads import one_blas_thread

#: Work is counted, not timed, so that a limit gives the same answer on every machine.
WORK_PER_EFFORT = 4e10
#: Wider problems get only the bound of the full model.
MOST_COLUMNS = 250
_MOST_KERNEL_COLUMNS = 128
_MOST_PROJECTED_COLUMNS = 3000
_WORK_PER_TASK = 20_000_000
_WORK_PER_SPLIT = 300_000
#: Tasks are taken up in order, this many behind, so that threads never change the result.
_TASKS_IN_FLIGHT = 64
#: The kernel is used while its rounding errors stay below this share of the least residual.
_KERNEL_ERROR = 1e-4


class _Node(NamedTuple):
    bound: float
    taken: int
    free: int


@dataclass
class _Outcome:
    candidates: list[int] = field(default_factory=list)
    children: list[_Node] = field(default_factory=list)
    nodes: int = 1
    work: int = _WORK_PER_SPLIT


def can_bound(objective: Objective) -> bool:
    if isinstance(objective, Projection):
        return objective._n_regressors <= _MOST_PROJECTED_COLUMNS
    return isinstance(objective, OLS)


def prove(
    problem: Problem, archive: Archive, effort: float, jobs: int, go_on: Callable[[float], bool]
) -> tuple[float | None, int]:
    """Improve `archive`, which holds an incumbent. `go_on` hears the share of the effort spent.

    Returns a bound on the loss (None once the archive's best is proven) and the nodes visited.
    """
    tree = _Tree(problem)
    waiting = [tree.root()]
    running: deque[Future[_Outcome]] = deque()
    nodes = work = 0
    allowed = effort * WORK_PER_EFFORT if tree.n_columns <= MOST_COLUMNS else 0
    with one_blas_thread(), ThreadPoolExecutor(jobs) as pool:
        try:
            while True:
                best = archive.best_loss, archive.best_size()
                while (
                    waiting
                    and len(running) < _TASKS_IN_FLIGHT
                    and work < allowed
                    and go_on(work / allowed)
                ):
                    node = heapq.heappop(waiting)
                    if tree.may_improve(node, *best):
                        running.append(pool.submit(tree.expand, node, *best))
                if not running:
                    break
                outcome = running.popleft().result()
                nodes, work = nodes + outcome.nodes, work + outcome.work
                for mask in filter(problem.space.allows, outcome.candidates):
                    archive.consider(mask, problem.score(mask))
                for child in outcome.children:
                    heapq.heappush(waiting, child)
        finally:
            pool.shutdown(cancel_futures=True)
    bounds = [node.bound for node in waiting if tree.may_improve(node, *best)]
    return min(bounds, default=None), nodes


class _Tree:
    def __init__(self, problem: Problem) -> None:
        objective = problem.objective
        assert isinstance(objective, OLS | Projection)
        self._ols = ols = objective if isinstance(objective, OLS) else objective._least_squares()
        self._space, self._penalty = problem.space, problem.penalty
        self._columns = [ols._columns(unit)[:-1] for unit in self._space.units]
        self.n_columns = len(ols._columns(self._space.subset(self._space.full))) - 1
        _, self._factor, self._noise, self._by_rank = ols._parts_of_model()
        self._least_by_rank = np.fmin.accumulate(self._by_rank[::-1])[::-1]

    def root(self) -> _Node:
        factor = self._factor
        rss = factor[-1, -1] ** 2 if factor.shape[0] == factor.shape[1] else 0.0
        return self._node(0, self._space.full, rss, 0)

    def _node(self, taken: int, free: int, least_rss: float, least_rank: int) -> _Node:
        ols, rss = self._ols, max(least_rss, EXACT_FIT)
        by_rank = self._least_by_rank[least_rank]
        loss = ols._n_rows * math.log(rss) + by_rank if ols._logarithmic else rss * by_rank - 1
        loss += self._penalty * self._space.size(taken)
        return _Node(math.inf if math.isnan(loss) else float(loss), taken, free)

    def may_improve(self, node: _Node, best_loss: float, best_size: int) -> bool:
        space, size = self._space, self._space.size(node.taken)
        if size > space.max_features or space.size(node.taken | node.free) < space.min_features:
            return False
        tie = self._ols._resolution if size < best_size else -self._ols._resolution
        return node.bound < best_loss + tie

    def _limits(self, rank: int, size: int, count: int, best_loss: float) -> Floats:
        """The residual that would match the incumbent, for each number of further columns."""
        ols, space = self._ols, self._space
        sizes = size + np.arange(count + 1)
        loss = best_loss + ols._resolution - self._penalty * sizes
        by_rank = self._by_rank[rank : rank + count + 1]
        with np.errstate(over="ignore"):
            rss = (
                np.exp((loss - by_rank) / ols._n_rows) if ols._logarithmic else (loss + 1) / by_rank
            )
        valid = (space.min_features <= sizes) & (sizes <= space.max_features) & ~np.isnan(rss)
        return np.where(valid, np.minimum(rss, 2.0), -1.0)

    def expand(self, node: _Node, best_loss: float, best_size: int) -> _Outcome:
        ols, space = self._ols, self._space
        outcome = _Outcome([node.taken])
        size, bits = space.size(node.taken), to_indices(node.free)
        if not bits or size == space.max_features:
            return outcome
        fixed = ols._columns(space.subset(node.taken))
        columns = np.concatenate([fixed[:-1], *(self._columns[bit] for bit in bits), fixed[-1:]])
        outcome.work += 2 * len(columns) ** 2 * self._factor.shape[1]
        residuals, rank = project_out(self._factor, self._noise, columns, len(fixed) - 1)
        vectors, target = residuals[:-1], residuals[-1]
        lengths = np.linalg.norm(vectors, axis=1)
        spent = lengths <= np.maximum(
            self._noise[columns[len(fixed) - 1 : -1]], self._noise[fixed[:-1]].max(initial=0)
        )
        owners = np.repeat(bits, [len(self._columns[bit]) for bit in bits])
        useful = set(owners[~spent].tolist())
        useless = [bit for bit in bits if bit not in useful]
        compound = [bit for bit in bits if len(self._columns[bit]) > 1 or space.weights[bit] > 1]

        if useless and size + 1 >= space.min_features:
            # These add nothing to the fit, so they can only serve to reach the least size.
            outcome.candidates += [node.taken | 1 << bit for bit in useless]
            outcome.children = [node._replace(free=sum(1 << bit for bit in useful))]
            return outcome
        if not self._all_affordable(node):
            # The kernel prunes by what it has found, which must therefore be within the limit.
            compound = bits
        if useless:
            split = useless[0]
        elif compound:
            gains = np.bincount(owners[~spent], (vectors[~spent] @ target / lengths[~spent]) ** 2)
            split = max(compound, key=gains.__getitem__)
        else:
            position = self._descend(
                node, outcome, vectors / lengths[:, None], target, rank, best_loss
            )
            if position is None:
                return outcome
            split = bits[position]
        rest = node.free ^ 1 << split
        for taken in node.taken, node.taken | 1 << split:
            free = self._still_affordable(taken, rest)
            least_rss = ols._fit(space.subset(taken | free))[0]
            outcome.children.append(
                self._node(taken, free, least_rss, ols._fit(space.subset(taken))[1])
            )
        return outcome

    def _all_affordable(self, node: _Node) -> bool:
        """Whether even the dearest completion of a valid size stays within the limit."""
        if (limit := self._space.cost_limit) is None:
            return True
        places = self._space.max_features - self._space.size(node.taken)
        dearest = np.sort(limit.costs[to_indices(node.free)])[::-1][:places]
        return bool(limit.costs[to_indices(node.taken)].sum() + dearest.sum() <= limit.room)

    def _still_affordable(self, taken: int, free: int) -> int:
        if (limit := self._space.cost_limit) is None:
            return free
        return free & from_flags(limit.costs <= limit.room - limit.costs[to_indices(taken)].sum())

    def _descend(
        self,
        node: _Node,
        outcome: _Outcome,
        vectors: Floats,
        target: Floats,
        rank: int,
        best_loss: float,
    ) -> int | None:
        """Run the kernel on unit-length free columns, or say which one to split on first."""
        count = len(vectors)
        along = vectors @ target
        if count >= vectors.shape[1] or count > _MOST_KERNEL_COLUMNS:
            return int(np.abs(along).argmax())
        directions, singular, basis = np.linalg.svd(vectors, full_matrices=False)
        rss_none = float(target @ target)
        rss_all = float(np.sum((target - (basis @ target) @ basis) ** 2))
        condition = (singular[0] / max(singular[-1], 1e-100)) ** 2
        slack = 4 * np.finfo(float).eps * condition * rss_none
        if slack >= _KERNEL_ERROR * rss_all or rss_all <= 1e4 * EXACT_FIT:
            collinear = condition * max(rss_all, 1e-16 * rss_none) > rss_none
            return int(np.abs(directions[:, -1] if collinear else along).argmax())
        slack += 1e-12 * rss_none

        scaled = directions / singular
        limits = self._limits(rank, self._space.size(node.taken), count, best_loss)
        finds, still_open, least_rss, nodes, work = bound_kernel.explore(
            np.vstack([vectors @ vectors.T, along]),
            np.vstack([scaled @ scaled.T, scaled @ (basis @ target)]),
            rss_none,
            rss_all,
            np.where(limits < 0, limits, limits + slack),
            2 * slack,
            _WORK_PER_TASK,
        )
        bits = np.array([1 << bit for bit in to_indices(node.free)], dtype=object)
        outcome.nodes += nodes
        outcome.work += work
        outcome.candidates += [node.taken | bits[row == bound_kernel.TAKEN].sum() for row in finds]
        for row, rss in zip(still_open, least_rss, strict=True):
            taken, free = (
                bits[row == bound_kernel.TAKEN].sum(),
                bits[row == bound_kernel.FREE].sum(),
            )
            outcome.children.append(
                self._node(node.taken | taken, free, rss - slack, rank + taken.bit_count())
            )
        return None
