"""The tree of branch and bound: what a node's bound is, and what becomes of a node.

A node whose free columns are (nearly) dependent, or in conflict, is split here, with exact fits.
Then a compiled kernel takes over.
"""

import math

import numpy as np

from metasearch.engine.bits import from_flags, from_indices, to_flags, to_indices
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Problem
from metasearch.exact.deviance import Deviance
from metasearch.exact.nodes import MOST_COLUMNS, Explored, Misfit, Node, Outcome, Remainder
from metasearch.exact.residual import Residual
from metasearch.kernels.proofs.units import FREE, TAKEN, Units
from metasearch.objectives.criteria.glm import GLM
from metasearch.objectives.criteria.ols import OLS
from metasearch.objectives.projection import Projection
from metasearch.support.arrays import Floats, Ints

_MOST_PROJECTED_COLUMNS = 3000
_MOST_USUAL_COLUMNS = 50
#: The loss and the size of the subset that is to be beaten.
Bar = tuple[float, int]


def can_bound(objective: Objective) -> bool:
    if isinstance(objective, Projection):
        return objective._n_regressors <= _MOST_PROJECTED_COLUMNS
    return isinstance(objective, OLS | GLM)


def _misfit_of(objective: Objective) -> Misfit:
    if isinstance(objective, GLM):
        return Deviance(objective)
    assert isinstance(objective, OLS | Projection)
    return Residual(objective if isinstance(objective, OLS) else objective._least_squares())


class Tree:
    def __init__(self, problem: Problem, single: bool) -> None:
        """`single` says that only the best subset is wanted."""
        self._space = space = problem.space
        self._penalty, self._single = problem.penalty, single
        self._resolution = problem.traits.resolution
        self.misfit = misfit = _misfit_of(problem.objective)
        self._least_by_rank = np.fmin.accumulate(misfit.by_rank[::-1])[::-1]
        self.n_columns = len(misfit.columns(space.subset(space.full)))
        largest = self.n_columns * space.max_features // len(space.names)
        self.work_of_a_call = misfit.work(min(largest, self.n_columns // 2, _MOST_USUAL_COLUMNS))
        self.searchable = self.n_columns * misfit.n_predictors <= MOST_COLUMNS
        if self.searchable:
            misfit.prepare()
            self._columns = [misfit.columns(unit) for unit in space.units]
            alone = [1 << bit for bit in range(space.n_bits)]
            self._needs = space.heredity.needs if space.heredity else alone
            self._followers = space.heredity.followers if space.heredity else alone

    def root(self) -> Node:
        space = self._space
        least = self.misfit.least(space.subset(space.full), wide=not self.searchable)
        return self._node(0, space.full, least, 0)

    def _node(self, taken: int, free: int, least_misfit: float, least_rank: int) -> Node:
        loss = self.misfit.loss(least_misfit, self._least_by_rank[least_rank])
        loss += self._penalty * self._space.size(taken)
        return Node(math.inf if math.isnan(loss) else float(loss), taken, free)

    def may_improve(self, node: Node, bar: Bar) -> bool:
        space, size = self._space, self._space.size(node.taken)
        if size > space.max_features or space.size(node.taken | node.free) < space.min_features:
            return False
        return node.bound < bar[0] + (self._resolution if size < bar[1] else -self._resolution)

    def expand(self, node: Node, bar: Bar, allowance: Ints) -> Outcome:
        space, misfit = self._space, self.misfit
        outcome, node = Outcome([node.taken]), node._replace(free=self._possible(node))
        size, bits = space.size(node.taken), to_indices(node.free)
        if not bits:
            return outcome
        fixed, free = misfit.columns(space.subset(node.taken)), [self._columns[b] for b in bits]
        left = Remainder.of(misfit.factor, misfit.noise, fixed, free, misfit.targets)
        outcome.work += 2 * (len(fixed) + len(left.vectors)) ** 2 * misfit.factor.shape[1]
        idle = [
            bit
            for bit, width in zip(bits, left.widths, strict=True)
            if not width and self._followers[bit] & node.free == 1 << bit
        ]
        if idle and size + 1 >= space.min_features:
            # These add nothing to the fit, so they can only serve to reach the least size.
            outcome.candidates += [node.taken | 1 << bit for bit in idle]
            outcome.children = [node._replace(free=node.free ^ from_indices(idle))]
            return outcome
        found: Explored | int = 0
        disputed = space.conflicts.ruled_out_by(node.free) & node.free if space.conflicts else 0
        if disputed:  # The kernels know no conflicts, so these are settled here.
            found = int(np.where(to_flags(disputed, space.n_bits)[bits], left.gains(), -1).argmax())
        elif len(left.vectors) and not idle:
            units, limits = self._units(node, bits, left.widths), self._limits(node, left, bar)
            found = misfit.explore(left, units, limits, allowance, self._single)
        if isinstance(found, int):
            self._split(node, bits, bits.index(idle[0]) if idle else found, left, outcome)
            return outcome
        finds, still_open, least_misfits, nodes, work = found
        outcome.nodes, outcome.work = outcome.nodes + nodes, outcome.work + work
        ones = np.array([1 << bit for bit in bits], dtype=object)
        outcome.candidates += [node.taken | ones[row == TAKEN].sum() for row in finds]
        for row, least in zip(still_open, least_misfits.tolist(), strict=True):
            taken, rank = ones[row == TAKEN].sum(), left.rank + left.widths[row == TAKEN].sum()
            child = self._node(node.taken | taken, ones[row == FREE].sum(), least, rank)
            outcome.children.append(child._replace(bound=max(child.bound, node.bound)))
        return outcome

    def _possible(self, node: Node) -> int:
        """The free bits that can still be taken, with all that they need."""
        space, free = self._space, node.free
        places = space.max_features - space.size(node.taken)
        free &= from_flags(np.less_equal(space.weights, places)) if free else 0
        if limit := space.cost_limit:
            spent = limit.costs[to_indices(node.taken)].sum()
            free &= from_flags(limit.costs <= limit.room - spent)
        if space.conflicts:
            free &= ~space.conflicts.ruled_out_by(node.taken)
        return space.heredity.pruned(node.taken | free) & free if space.heredity else free

    def _split(self, node: Node, bits: list[int], at: int, left: Remainder, out: Outcome) -> None:
        space, misfit, bit = self._space, self.misfit, bits[at]
        without = node.taken, node.free & ~self._followers[bit], left.rank
        more = node.taken | self._needs[bit]
        for taken, free, rank in without, (more, node.free & ~more, left.rank + left.widths[at]):
            if space.size(taken) <= space.max_features:
                free = self._possible(Node(0, taken, free))
                child = self._node(taken, free, misfit.least(space.subset(taken | free)), rank)
                out.children.append(child._replace(bound=max(child.bound, node.bound)))
                out.work += misfit.work(len(left.fixed) + len(left.vectors))

    def _units(self, node: Node, bits: list[int], widths: Ints) -> Units:
        space, limit = self._space, self._space.cost_limit
        places = {bit: place for place, bit in enumerate(bits)}

        def listed(related: list[int]) -> Ints:
            rows = [[place] for place in range(len(bits))]
            if space.heredity:
                rows = [[places[b] for b in to_indices(related[bit] & node.free)] for bit in bits]
            longest = max(map(len, rows)) + 1
            return np.array([row + [-1] * (longest - len(row)) for row in rows])

        return Units(
            widths,
            np.array(space.weights)[bits],
            limit.costs[bits] if limit else np.zeros(len(bits)),
            listed(self._needs),
            listed(self._followers),
            space.min_features - space.size(node.taken),
            float(limit.room - limit.costs[to_indices(node.taken)].sum()) if limit else math.inf,
        )

    def _limits(self, node: Node, left: Remainder, bar: Bar) -> Floats:
        """The misfit that would match the bar, for each further rank and size."""
        space = self._space
        largest = min(
            space.max_features,
            sum(space.weights[b] for b in to_indices(node.free)) + space.size(node.taken),
        )
        sizes = np.arange(space.size(node.taken), largest + 1)
        losses = bar[0] + self._resolution - self._penalty * sizes
        by_rank = self.misfit.by_rank[left.rank :][: len(left.vectors) + 1]
        limits = self.misfit.matching(losses, by_rank[:, None])
        return np.where((sizes >= space.min_features) & ~np.isnan(limits), limits, -1.0)
