"""The tree of branch and bound: what a node's bound is, and what becomes of a node.

A node whose free columns are (nearly) dependent, or in conflict, is split here, with exact fits.
Then a compiled kernel takes over.
"""

import math
from functools import cached_property

import numpy as np

from metasearch.engine.bits import from_flags, from_indices, to_flags, to_indices
from metasearch.engine.capabilities import regression_of
from metasearch.engine.leaders import Bar, Leaders
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Problem
from metasearch.exact.deviance import Deviance
from metasearch.exact.nodes import MOST_COLUMNS, Expansion, KernelResult, Misfit, Node, Remainder
from metasearch.exact.residual import Residual
from metasearch.kernels.proofs.units import FREE, TAKEN, Units
from metasearch.objectives.criteria.factored_table import FactoredTable
from metasearch.objectives.criteria.likelihood import Likelihood
from metasearch.support.arrays import Floats, Ints

_MOST_USUAL_COLUMNS = 50
#: Columns with a smaller singular value may count as dependent in some fit.
_NEARLY_DEPENDENT = 1e-5


def _misfit_of(objective: Objective) -> Misfit:
    regression = regression_of(objective)
    if isinstance(regression, Likelihood):
        return Deviance(regression)
    assert isinstance(regression, FactoredTable)
    return Residual(regression)


class Tree:
    """Bounds and expands the nodes of one problem, under its constraints."""

    def __init__(self, problem: Problem, leaders: Leaders) -> None:
        """`leaders` tells which subsets are wanted."""
        self._space = space = problem.space
        self._penalty, self._single = problem.penalty, leaders.count == 1
        #: The bits that may be left out where they add nothing. Others can win at a larger size.
        self._dispensable = leaders.constant_bits if leaders.every_size else space.full
        self._resolution = problem.traits.resolution
        self.misfit = misfit = _misfit_of(problem.objective)
        self._least_by_rank = np.fmin.accumulate(misfit.by_rank[::-1])[::-1]
        self.n_columns = len(misfit.columns(space.subset(space.full)))
        largest = self.n_columns * space.max_features // len(space.names)
        self.work_of_a_call = misfit.work(min(largest, self.n_columns // 2, _MOST_USUAL_COLUMNS))
        self.can_branch = self.n_columns * misfit.n_predictors <= MOST_COLUMNS
        if self.can_branch:
            misfit.prepare()
            self._columns = [misfit.columns(unit) for unit in space.units]
            alone = [1 << bit for bit in range(space.n_bits)]
            self._needs = space.heredity.needs if space.heredity else alone
            self._followers = space.heredity.followers if space.heredity else alone

    @cached_property
    def _most_idle_features(self) -> int:
        """An upper bound on how many features of a subset add nothing to its rank."""
        space, misfit = self._space, self.misfit
        if not self.can_branch:
            return len(space.names)
        every = space.subset(space.full)
        without_columns = sum(not len(misfit.columns(1 << one)) for one in to_indices(every))
        lengths = np.linalg.svd(misfit.factor[misfit.columns(every)], compute_uv=False)
        return without_columns + self.n_columns - int((lengths > _NEARLY_DEPENDENT).sum())

    def root(self) -> Node:
        space = self._space
        least = self.misfit.least(space.subset(space.full), wide=not self.can_branch)
        return self._node(0, space.full, least, 0)

    def _node(self, taken: int, free: int, least_misfit: float, least_rank: int) -> Node:
        """Make a node whose bound follows from its least misfit, rank and size."""
        loss = self.misfit.loss(least_misfit, self._least_by_rank[least_rank])
        loss += self._penalty * self._space.size(taken)
        return Node(
            math.inf if math.isnan(loss) else float(loss), taken, free, least_misfit, least_rank
        )

    def may_improve(self, node: Node, bar: Bar) -> bool:
        """Whether the node may hold a valid subset that beats the bar, or ties and is smaller."""
        space, size = self._space, self._space.size(node.taken)
        if size > space.max_features or space.size(node.taken | node.free) < space.min_features:
            return False
        if node.bound < bar.loss + (self._resolution if size < bar.size else -self._resolution):
            return True
        return bar.by_size is not None and bool(self.sizes_in_doubt(node, bar.by_size))

    def sizes_in_doubt(self, node: Node, to_beat: Floats) -> list[int]:
        """Return the sizes at which the node may hold a subset with a loss below `to_beat`."""
        space, taken = self._space, self._space.size(node.taken)
        sizes = np.arange(max(taken, space.min_features), self._largest_size(node) + 1)
        ranks = node.rank + np.maximum(sizes - taken - self._most_idle_features, 0)
        by_rank = self._least_by_rank[np.minimum(ranks, len(self._least_by_rank) - 1)]
        least = self.misfit.loss(node.misfit, by_rank) + self._penalty * sizes
        return sizes[least < to_beat[sizes]].tolist()

    def _largest_size(self, node: Node) -> int:
        return min(self._space.max_features, self._space.count_features(node.taken | node.free))

    def expand(self, node: Node, bar: Bar, allowance: Ints) -> Expansion:
        """Search below a node for subsets that beat the bar, within an `allowance` of work."""
        space, misfit = self._space, self.misfit
        expansion, node = Expansion([node.taken]), node._replace(free=self._still_possible(node))
        size, bits = space.size(node.taken), to_indices(node.free)
        if not bits:
            return expansion
        fixed, free = misfit.columns(space.subset(node.taken)), [self._columns[b] for b in bits]
        remainder = Remainder.of(misfit.factor, misfit.noise, fixed, free, misfit.targets)
        expansion.work += 2 * (len(fixed) + len(remainder.vectors)) ** 2 * misfit.factor.shape[1]
        idle = [
            bit
            for bit, width in zip(bits, remainder.widths, strict=True)
            if not width and self._followers[bit] & node.free == 1 << bit
        ]
        if (useless := from_indices(idle) & self._dispensable) and size + 1 >= space.min_features:
            # These add nothing to the fit, so they can only serve to reach the least size.
            expansion.candidates += [node.taken | 1 << bit for bit in to_indices(useless)]
            expansion.children = [node._replace(free=node.free ^ useless)]
            return expansion
        result: KernelResult | int = 0
        disputed = space.conflicts.ruled_out_by(node.free) & node.free if space.conflicts else 0
        if disputed:  # The kernels know no conflicts, so these are settled here.
            is_disputed = to_flags(disputed, space.n_bits)[bits]
            result = int(np.where(is_disputed, remainder.gains(), -1).argmax())
        elif len(remainder.vectors) and not idle:
            units = self._units(node, bits, remainder.widths)
            limits = self._limits(node, remainder, bar)
            result = misfit.explore(remainder, units, limits, allowance, self._single)
        if isinstance(result, int):
            self._split(node, bits, bits.index(idle[0]) if idle else result, remainder, expansion)
            return expansion
        finds, still_open, least_misfits, nodes, work = result
        expansion.nodes, expansion.work = expansion.nodes + nodes, expansion.work + work
        bit_values = np.array([1 << bit for bit in bits], dtype=object)
        expansion.candidates += [node.taken | bit_values[row == TAKEN].sum() for row in finds]
        for row, least in zip(still_open, least_misfits.tolist(), strict=True):
            taken = bit_values[row == TAKEN].sum()
            rank = remainder.rank + remainder.widths[row == TAKEN].sum()
            child = self._node(node.taken | taken, bit_values[row == FREE].sum(), least, rank)
            expansion.children.append(child._replace(bound=max(child.bound, node.bound)))
        return expansion

    def _still_possible(self, node: Node) -> int:
        """Return the free bits that can still be taken, with all that they need."""
        space, free = self._space, node.free
        places = space.max_features - space.size(node.taken)
        free &= from_flags(np.less_equal(space.weights, places)) if free else 0
        if limit := space.cost_limit:
            spent = limit.costs[to_indices(node.taken)].sum()
            free &= from_flags(limit.costs <= limit.room - spent)
        if space.conflicts:
            free &= ~space.conflicts.ruled_out_by(node.taken)
        return space.heredity.pruned(node.taken | free) & free if space.heredity else free

    def _split(
        self, node: Node, bits: list[int], at: int, remainder: Remainder, expansion: Expansion
    ) -> None:
        """Add the node's two children to the expansion: without `bits[at]`, and with it."""
        space, misfit, bit = self._space, self.misfit, bits[at]
        without = node.taken, node.free & ~self._followers[bit], remainder.rank
        more = node.taken | self._needs[bit]
        for taken, free, rank in (
            without,
            (more, node.free & ~more, remainder.rank + remainder.widths[at]),
        ):
            if space.size(taken) <= space.max_features:
                free = self._still_possible(Node(0, taken, free))
                child = self._node(taken, free, misfit.least(space.subset(taken | free)), rank)
                expansion.children.append(child._replace(bound=max(child.bound, node.bound)))
                expansion.work += misfit.work(len(remainder.fixed) + len(remainder.vectors))

    def _units(self, node: Node, bits: list[int], widths: Ints) -> Units:
        """Describe the free bits and their constraints for a kernel."""
        space, limit = self._space, self._space.cost_limit
        places = {bit: place for place, bit in enumerate(bits)}

        def as_table_of_places(related: list[int]) -> Ints:
            rows = [[place] for place in range(len(bits))]
            if space.heredity:
                rows = [[places[b] for b in to_indices(related[bit] & node.free)] for bit in bits]
            longest = max(map(len, rows)) + 1
            return np.array([row + [-1] * (longest - len(row)) for row in rows])

        return Units(
            widths,
            np.array(space.weights)[bits],
            limit.costs[bits] if limit else np.zeros(len(bits)),
            as_table_of_places(self._needs),
            as_table_of_places(self._followers),
            space.min_features - space.size(node.taken),
            float(limit.room - limit.costs[to_indices(node.taken)].sum()) if limit else math.inf,
        )

    def _limits(self, node: Node, remainder: Remainder, bar: Bar) -> Floats:
        """Return the misfit that would match the bar, for each further rank and size."""
        space = self._space
        sizes = np.arange(space.size(node.taken), self._largest_size(node) + 1)
        losses = bar.loss + self._resolution - self._penalty * sizes
        if bar.by_size is not None:
            losses = np.maximum(losses, bar.by_size[sizes] - self._penalty * sizes)
        by_rank = self.misfit.by_rank[remainder.rank :][: len(remainder.vectors) + 1]
        limits = self.misfit.misfit_at(losses, by_rank[:, None])
        return np.where((sizes >= space.min_features) & ~np.isnan(limits), limits, -1.0)
