"""Depth-first branch and bound over units of independent columns, under the space's constraints.

A node has some units taken, some dropped and the rest free. No completion has less misfit (a
residual or a deviance) than all free units together. The kernel knows no criterion: `limits[rank,
size]` is the misfit that a subset must beat, and is negative for an invalid size.

For least squares the inverse Gram matrix prices any drop exactly. For a likelihood the inverse
Hessian only proposes what to drop, and every misfit that closes a node comes from a fit.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm.likelihood import guided_fit
from metasearch.kernels.glm.losses import GlmData, workspace
from metasearch.kernels.glm.newton import COLUMNS_PER_EVALUATION, CONVERGED
from metasearch.kernels.primitives import square
from metasearch.kernels.proofs.covering import find_closing_sets
from metasearch.kernels.proofs.inverse import begin_drops, drop_columns, empty_stack, write_level
from metasearch.kernels.proofs.refit import node_columns, write_guide_and_inverse
from metasearch.kernels.proofs.units import DROPPED, FREE, TAKEN, Units, reachable_limits

_MOST_FINDS = 64
_WORK_PER_NODE, _WORK_PER_COLUMN = 1000, 14
#: The Hessian's drop costs are discounted, or sets that are only just enough would fail their fits.
_TRUST = 0.9
#: Drop costs are measured by fits below this deviance, where separation makes the Hessian useless,
#: and at a root from which so many more units could be taken.
_SEPARATED, _MANY = 1e-3, 5


@kernel
def explore(
    units: Units,
    limits: Floats,
    root_misfit: float,
    allowance: Ints,
    inverse: Floats,
    data: GlmData | None,
    n_predictors: int,
) -> tuple[Ints, Ints, Floats, int, int]:
    """Search until `allowance[0]` work is done, from a root with at least `root_misfit`.

    At each node it prices dropping each free unit, tries to close the node by `find_closing_sets`,
    and otherwise branches on the most important unit. Another thread may lower the allowance.

    Least squares passes its `inverse`, with a last row of coefficients, and no `data`. Returns the
    subsets found, the nodes still open, their misfits, and the counts of nodes and work.
    """
    widths, reach = units.widths, reachable_limits(limits, units)
    n_units, size = len(widths), (len(limits) - 1) * n_predictors
    depth, largest = n_units + 2, limits.shape[1] - 1
    stack, kept = empty_stack(depth, size), np.zeros(size + 1, np.int64)
    states, places = np.zeros((depth, n_units), np.int64), np.zeros((depth, n_units + 1), np.int64)
    orders, n_free = np.zeros((depth, n_units), np.int64), np.zeros(depth, np.int64)
    totals, misfits, drop_costs = np.zeros((depth, 3)), np.zeros(depth), np.zeros((depth, n_units))
    sets, scratch = np.zeros((depth, n_units), np.int64), np.zeros((2, depth))
    finds, trial = np.zeros((_MOST_FINDS, n_units), np.int64), np.zeros(n_units, np.int64)
    # What the Hessian overlooks in dropping each unit: as a sum, and as a factor.
    errors, trust = np.zeros((depth, n_units)), np.zeros(n_units)
    for unit in range(n_units):
        states[0, unit], trust[unit] = FREE, 1.0 if data is None else _TRUST
    _locate_columns(units, states[0], n_predictors, places[0])
    level, new_node, n_finds, nodes, work, misfits[0] = np.int64(0), True, 0, 1, 0, root_misfit
    if data is None:
        for row in range(size):
            for column in range(size):
                stack[0, row, column] = inverse[row, column]
            stack[0, -2, row], stack[0, -1, row] = inverse[-1, row], inverse[row, row]
    else:
        width = n_predictors * len(data[1])
        guides, glm_work = np.empty((depth, width + 1, width)), workspace(data, n_predictors)
        work += _fit_node(data, widths, states, level, np.inf, misfits, guides, glm_work, stack)

    # It stops sooner near the root, as each node that is left open takes time to resume.
    while level >= 0 and (
        nodes == 1 or (4 * work < allowance[0] * (4 + level) and n_finds < _MOST_FINDS)
    ):
        state, misfit, count = states[level], misfits[level], places[level, -1]
        rank, taken = int(totals[level, 0]), int(totals[level, 1])
        limit, work = reach[rank, taken], work + _WORK_PER_NODE
        if misfit >= limit:
            level, new_node = level - 1, False
            continue
        far_from_leaves = (
            misfit < reach[min(rank + _MANY, len(limits)), min(taken + _MANY, largest + 1)]
        )
        # Price dropping each free unit, on the first visit to a node.
        for unit in range(n_units * new_node):
            if state[unit] == FREE:
                guess = _drop_cost(units, stack, level, places[level], unit)
                errors[level, unit] = errors[level - 1, unit]
                if data is not None:  # noqa: SIM102 (numba prunes only such a plain test)
                    if misfit < _SEPARATED or (far_from_leaves and not level):
                        _drop_unit(units, state, unit, np.inf, np.inf, trial)
                        refitted, spent = _refit(
                            data, widths, trial, guides[level], glm_work, -np.inf
                        )
                        work += spent
                        errors[level, unit] = refitted - misfit - guess if refitted >= 0 else 0.0
                        if level == 0:
                            trust[unit] *= min(max(1 + errors[0, unit] / (guess + 0.1), 0.5), 4.0)
                drop_costs[level, unit] = guess + errors[level, unit]
        n_free[level] = _order_free_units(
            state, drop_costs[level], widths, orders[level], n_free[level], new_node
        )
        order, level_totals = orders[level, : n_free[level]], totals[level]
        # Try to close the node. For a likelihood, a fit must confirm each set.
        n_sets, n_tried = find_closing_sets(
            units,
            reach,
            stack,
            level,
            places[level],
            order,
            trust,
            level_totals,
            misfit,
            sets,
            scratch,
        )
        work += _WORK_PER_COLUMN * n_tried * count
        if data is not None:
            for k in range(n_sets):
                for unit in range(n_units):
                    trial[unit] = DROPPED if sets[k, unit] else state[unit]
                refitted, spent = _refit(
                    data, widths, trial, guides[level], glm_work, scratch[0, k]
                )
                work += spent
                if not refitted >= scratch[0, k]:
                    n_sets = -1
                    break
        if n_sets >= 0 or not len(order):
            if n_sets < 0 and misfit < limits[rank, taken]:
                for unit in range(n_units):
                    finds[n_finds, unit] = state[unit]
                n_finds += 1
            level, new_node = level - 1, False
            continue

        # The next level drops the first unit, and this one goes on with it taken.
        child, cost_left = states[level + 1], units.room - totals[level, 2]
        free = _drop_unit(units, state, order[0], float(largest - taken), cost_left, child)
        misfits[level + 1], nodes = misfit if taken + free >= units.smallest else np.inf, nodes + 1
        if misfits[level + 1] < limit:
            if data is None:
                added = _downdate_child(
                    stack, level, places[level], state, child, limit - misfit, kept
                )
                misfits[level + 1], work = misfit + added, work + 2 * count * count
            else:
                work += _fit_node(
                    data, widths, states, level + 1, limit, misfits, guides, glm_work, stack
                )
        _locate_columns(units, child, n_predictors, places[level + 1])
        for i in range(3):
            totals[level + 1, i] = totals[level, i]
        if not _take_unit(units, state, order[0], largest, totals[level]):
            misfits[level] = np.inf
        level, new_node = level + 1, True
    return finds[:n_finds], states[: level + 1], misfits[: level + 1], nodes, work


@kernel
def _order_free_units(
    state: Ints, drop_costs: Floats, widths: Ints, order: Ints, count: int, new_node: bool
) -> int:
    """Sort the free units into `order` by drop cost times width, largest first, and count them.

    The first is thus the one whose misfit and penalty together matter most.
    """
    n_free = 0
    for place in range(len(state) if new_node else count):
        unit, i = place if new_node else order[place], n_free
        if state[unit] == FREE:
            key = drop_costs[unit] * max(widths[unit], 1)
            while i and drop_costs[order[i - 1]] * max(widths[order[i - 1]], 1) < key:
                order[i], i = order[i - 1], i - 1
            order[i], n_free = unit, n_free + 1
    return n_free


@kernel
def _locate_columns(units: Units, state: Ints, n_predictors: int, places: Ints) -> None:
    """Fill `places` with where each free unit's columns begin in its level, then their total."""
    for unit in range(len(state)):
        places[unit + 1] = places[unit] + n_predictors * units.widths[unit] * (state[unit] == FREE)


@kernel
def _drop_unit(units: Units, state: Ints, unit: int, size: float, cost: float, out: Ints) -> int:
    """Write to `out` the state without a unit, its followers, and units above this size or cost.

    Returns the weight that is still free.
    """
    for other in range(len(state)):
        fits = units.weights[other] <= size and units.costs[other] <= cost
        out[other] = state[other] if fits or state[other] == TAKEN else DROPPED
    for i in range(units.followers.shape[1]):
        if units.followers[unit, i] >= 0:
            out[units.followers[unit, i]] = DROPPED
    weight = 0
    for other in range(len(state)):
        weight += units.weights[other] * (out[other] == FREE)
    return weight


@kernel
def _take_unit(units: Units, state: Ints, unit: int, largest: int, totals: Floats) -> bool:
    """Take a unit and all that it needs. Return False if that breaks a constraint."""
    for i in range(units.needs.shape[1]):
        other = units.needs[unit, i]
        if other >= 0 and state[other] != TAKEN:
            if state[other] == DROPPED or totals[1] + units.weights[other] > largest:
                return False
            state[other] = TAKEN
            totals[0] += units.widths[other]
            totals[1] += units.weights[other]
            totals[2] += units.costs[other]
    return totals[2] <= units.room


@kernel
def _drop_cost(units: Units, stack: Floats, level: int, places: Ints, unit: int) -> float:
    """Return what dropping a unit and its followers adds to the quadratic misfit."""
    followers, first, added, n_dropped = units.followers, places[unit], 0.0, 0
    if places[unit + 1] == first + 1 and followers[unit, 1] < 0:
        return square(stack[level, -2, first]) / stack[level, -1, first]
    begin_drops(stack, level, places[-1])
    for i in range(followers.shape[1]):
        other = followers[unit, i]
        if other >= 0:
            width = places[other + 1] - places[other]
            added += drop_columns(stack, level, places[-1], places[other], width, n_dropped)
            n_dropped += width
    return added


@kernel
def _downdate_child(
    stack: Floats, level: int, places: Ints, state: Ints, child: Ints, limit: float, kept: Ints
) -> float:
    """Return what the child's dropped units add to the residual sum of squares.

    Unless that reaches `limit`, the child's inverse is written to the next level.
    """
    added, n_dropped, count = 0.0, 0, 0
    begin_drops(stack, level, places[-1])
    for unit in range(len(state)):
        width = places[unit + 1] - places[unit]
        if child[unit] == FREE:
            for column in range(width):
                kept[count + column] = places[unit] + column
            count += width
        elif state[unit] == FREE:
            added += drop_columns(stack, level, places[-1], places[unit], width, n_dropped)
            n_dropped += width
    if added < limit:
        write_level(stack, level, kept, count, n_dropped)
    return added


@kernel
def _work_of_fit(data: GlmData, n_columns: int, glm_work: Floats, evaluations: int) -> int:
    """Convert a fit's evaluations into the units of work in which the allowance is counted."""
    return evaluations * (
        (len(glm_work) - 2) * len(data[2]) * (n_columns + 12) // 4 + n_columns**2 + 1500
    )


@kernel
def _refit(
    data: GlmData, widths: Ints, state: Ints, guide: Floats, glm_work: Floats, goal: float
) -> tuple[float, int]:
    """Fit the units that are not dropped, and return the deviance (or NaN) and the work.

    The fit stops early once the deviance is below `goal`.
    """
    columns, n_predictors = node_columns(data, widths, state)[0], guide.shape[1] // len(data[1])
    loss, _, evaluations = guided_fit(
        data, columns, n_predictors, guide, CONVERGED, goal / 2, glm_work
    )
    return 2 * loss, _work_of_fit(data, len(columns), glm_work, evaluations)


@kernel
def _fit_node(
    data: GlmData,
    widths: Ints,
    states: Ints,
    level: int,
    limit: float,
    misfits: Floats,
    guides: Floats,
    glm_work: Floats,
    stack: Floats,
) -> int:
    """Fit a new level's node, raise its misfit to that deviance, and return the work.

    Unless the misfit reaches `limit`, the level's guide and inverse Hessian are stored too.
    """
    columns, n_free = node_columns(data, widths, states[level])
    guide = guides[level - 1] if level else guides[0, :0]
    n_predictors = guide.shape[1] // len(data[1])
    loss, coef, evaluations = guided_fit(
        data, columns, n_predictors, guide, CONVERGED, -np.inf, glm_work
    )
    if 2 * loss > misfits[level]:  # A fit that failed leaves the bound of the level above.
        misfits[level] = 2 * loss
    if misfits[level] < limit:
        write_guide_and_inverse(data, columns, n_free, coef, glm_work, guides[level], stack[level])
        evaluations += 1 + len(coef) // COLUMNS_PER_EVALUATION
    return _work_of_fit(data, len(columns), glm_work, evaluations)
