"""Proving the best subsets under a criterion without scoring them all."""

import heapq
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from metasearch.engine.leaders import Leaders
from metasearch.engine.problem import Problem
from metasearch.exact.nodes import Node, Outcome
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


class Proof:
    """It improves `leaders`, which hold an incumbent, and can be advanced in stages."""

    def __init__(self, problem: Problem, leaders: Leaders) -> None:
        self._problem, self._leaders = problem, leaders
        with one_blas_thread():
            self.tree = Tree(problem, leaders.count == 1)
            self._waiting = [self.tree.root()]
        self._visited: set[int] = set()
        self.nodes = self.work = 0
        #: No open node has a lower bound. Unlike `bound`, it holds while `advance` is running.
        self.floor = self._waiting[0].bound

    def bound(self) -> float | None:
        """On the loss of any subset that may yet join the leaders. None once they are proven."""
        bar = self._leaders.bar()
        still_open = (node.bound for node in self._waiting if self.tree.may_improve(node, bar))
        return min(still_open, default=None)

    def advance(self, work: float, jobs: int, go_on: Callable[[], bool]) -> None:
        """Until it is complete, or has done so much work in all, or `go_on` says no."""
        tree, waiting = self.tree, self._waiting
        running: deque[tuple[Node, Ints, Future[Outcome]]] = deque()
        least = max(_LEAST_WORK, _LEAST_FITS * tree.misfit.work(tree.n_columns))
        with one_blas_thread(), ThreadPoolExecutor(jobs) as pool:
            self._look_around(go_on)
            try:
                while tree.searchable and self.work < work and go_on():
                    bar = self._leaders.bar()
                    grown = min(max(self.work / _TASKS_PER_DOUBLING, least), _MOST_GROWTH * least)
                    while waiting and len(running) < _TASKS_IN_FLIGHT:
                        if tree.may_improve(node := heapq.heappop(waiting), bar):
                            allowance = np.array([min(grown, work - self.work)], np.int64)
                            task = pool.submit(tree.expand, node, bar, allowance)
                            running.append((node, allowance, task))
                    if not running:
                        break
                    self.floor = min([entry[0] for entry in running] + waiting[:1]).bound
                    while not wait([running[0][2]], _SECONDS_BETWEEN_LOOKS).done:
                        running[0][1][0] *= go_on()
                    self._take_up(running.popleft()[2].result())
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                for node, allowance, _ in running:
                    allowance[0] = 0
                    heapq.heappush(waiting, node)
            if self.bound() is None:
                self._look_around(lambda: True)

    def _take_up(self, outcome: Outcome) -> None:
        problem = self._problem
        self.nodes, self.work = self.nodes + outcome.nodes, self.work + outcome.work
        for mask in filter(problem.space.allows, outcome.candidates):
            self._leaders.consider(mask, problem.score(mask))
            self.work += self.tree.work_of_a_call
        for child in outcome.children:
            heapq.heappush(self._waiting, child)

    def _look_around(self, go_on: Callable[[], bool]) -> None:
        """Score the leaders' neighbours, if there are places behind the best.

        At first that sets a bar. At last it brings in the features that add nothing to a fit,
        which the tree leaves out: each ties with a leader that lacks it.
        """
        problem, space, leaders = self._problem, self._problem.space, self._leaders
        while leaders.count > 1 and (
            new := [m for m in leaders.ranked() if m not in self._visited]
        ):
            for mask in new[: 1 + len(new) // 8]:
                if not go_on():
                    return
                self._visited.add(mask)
                for step in space.steps(mask, adding=True) + space.steps(mask, adding=False):
                    leaders.consider(step, problem.score(step))
