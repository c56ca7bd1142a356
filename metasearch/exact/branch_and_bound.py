"""Proving the best subsets under a criterion without scoring them all."""

import heapq
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import numpy as np

from metasearch.engine.leaders import Leaders
from metasearch.engine.problem import Problem
from metasearch.exact.nodes import Expansion, Node
from metasearch.exact.tree import Tree
from metasearch.support.arrays import Ints
from metasearch.support.threads import one_blas_thread

#: Work is counted, not timed, so that a limit gives the same answer on every machine.
WORK_PER_EFFORT = 4e10
#: Tasks start small, so that each thread soon has one, and grow with the work that is done.
_TASKS_PER_DOUBLING, _MOST_GROWTH = 16, 20
_LEAST_WORK, _LEAST_FITS = 20_000_000, 200
_SECONDS_BETWEEN_LOOKS = 0.05
#: Tasks are taken up in order, this many behind, so that threads never change the result.
_TASKS_IN_FLIGHT = 64


class _Running(NamedTuple):
    """A node that a thread is expanding."""

    node: Node
    #: The work that the kernel may still do. It watches this, so setting it to 0 stops it.
    allowance: Ints
    task: Future[Expansion]


class Proof:
    """One run of branch and bound, which can be advanced in stages.

    It improves `leaders`, which must hold an incumbent before it is advanced.
    """

    def __init__(self, problem: Problem, leaders: Leaders) -> None:
        self._problem, self._leaders = problem, leaders
        with one_blas_thread():
            self.tree = Tree(problem, leaders)
            self._waiting = [self.tree.root()]
        self._visited: set[int] = set()
        self.nodes = self.work = 0
        #: No open node has a lower bound. Unlike `bound`, it holds while `advance` is running.
        self.floor = self._waiting[0].bound

    def bound(self) -> float | None:
        """Return a lower bound on any subset that may yet join the leaders. None if proven."""
        bar = self._leaders.bar()
        still_open = (node.bound for node in self._waiting if self.tree.may_improve(node, bar))
        return min(still_open, default=None)

    def sizes_in_doubt(self) -> set[int]:
        """Return the sizes at which a subset may yet beat the best that is known."""
        to_beat = np.array(self._leaders.to_beat)
        return {size for node in self._waiting for size in self.tree.sizes_in_doubt(node, to_beat)}

    def advance(self, work: float, jobs: int, keep_going: Callable[[], bool]) -> None:
        """Expand nodes until none is open, the total `work` is done, or `keep_going` says no."""
        tree, waiting = self.tree, self._waiting
        running: deque[_Running] = deque()
        least = max(_LEAST_WORK, _LEAST_FITS * tree.misfit.work(tree.n_columns))
        with one_blas_thread(), ThreadPoolExecutor(jobs) as pool:
            self._score_neighbours(keep_going)
            try:
                while tree.can_branch and self.work < work and keep_going():
                    bar = self._leaders.bar()
                    grown = min(max(self.work / _TASKS_PER_DOUBLING, least), _MOST_GROWTH * least)
                    while waiting and len(running) < _TASKS_IN_FLIGHT:
                        if tree.may_improve(node := heapq.heappop(waiting), bar):
                            allowance = np.array([min(grown, work - self.work)], np.int64)
                            task = pool.submit(tree.expand, node, bar, allowance)
                            running.append(_Running(node, allowance, task))
                    if not running:
                        break
                    self.floor = min([entry.node for entry in running] + waiting[:1]).bound
                    while not wait([running[0].task], _SECONDS_BETWEEN_LOOKS).done:
                        if not keep_going():
                            running[0].allowance[0] = 0
                    self._absorb(running.popleft().task.result())
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                for node, allowance, _ in running:
                    allowance[0] = 0
                    heapq.heappush(waiting, node)
            if self.bound() is None:
                self._score_neighbours(lambda: True)

    def _absorb(self, expansion: Expansion) -> None:
        """Score a node's candidates with the objective itself, and queue its children."""
        problem = self._problem
        self.nodes, self.work = self.nodes + expansion.nodes, self.work + expansion.work
        for mask in filter(problem.space.allows, expansion.candidates):
            self._leaders.consider(mask, problem.score(mask))
            self.work += self.tree.work_of_a_call
        for child in expansion.children:
            heapq.heappush(self._waiting, child)

    def _score_neighbours(self, keep_going: Callable[[], bool]) -> None:
        """Score the leaders' neighbours, if there are places behind the best.

        At first that sets a bar. At last it brings in the features that add nothing to a fit,
        which the tree leaves out: each ties with a leader that lacks it.
        """
        problem, space, leaders = self._problem, self._problem.space, self._leaders
        while leaders.count > 1 and (
            new := [m for m in leaders.ranked() if m not in self._visited]
        ):
            for mask in new[: 1 + len(new) // 8]:
                if not keep_going():
                    return
                self._visited.add(mask)
                for step in space.steps(mask, adding=True) + space.steps(mask, adding=False):
                    leaders.consider(step, problem.score(step))
