"""Depth-first branch and bound over units of independent columns, under the space's constraints.

A node has some units taken, some dropped and the rest free. No completion has less misfit (a
residual or a deviance) than all free units together. The kernel knows no criterion:
`limits[rank, size]` is the misfit that a subset must beat, and is negative for an invalid size.

For least squares the inverse Gram matrix prices any drop exactly. For a likelihood the inverse
Hessian only makes the plans, and every misfit that closes a node comes from a fit.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm.likelihood import guided_fit
from metasearch.kernels.glm.losses import Model, workspace
from metasearch.kernels.glm.newton import COLUMNS_PER_EVALUATION, CONVERGED
from metasearch.kernels.proofs.covering import cover
from metasearch.kernels.proofs.inverse import begin, drop, empty_stack, write_level
from metasearch.kernels.proofs.refit import columns_of, survey
from metasearch.kernels.proofs.units import DROPPED, FREE, TAKEN, Units, reach_of

_MOST_FINDS = 64
_WORK_PER_NODE, _WORK_PER_COLUMN = 1000, 14
#: A plan from the Hessian that is only just enough would often fail its fits.
_TRUST = 0.9
#: A unit's worth is measured by a fit where the Hessian says nothing, and at a root from which so
#: many more units could be taken.
_SEPARATED, _MANY = 1e-3, 5


@kernel
def explore(
    units: Units,
    limits: Floats,
    least: float,
    allowance: Ints,
    inverse: Floats,
    model: Model | None,
    n_predictors: int,
) -> tuple[Ints, Ints, Floats, int, int]:
    """Search until `allowance[0]` work is done, from a root whose misfit is at least `least`.

    Another thread may lower the allowance. Least squares passes its `inverse`, with a last row of
    coefficients, and no `model`. Returns the subsets found, the nodes still open with their
    misfits, nodes and work.
    """
    widths, reach = units.widths, reach_of(limits, units)
    n_units, size = len(widths), (len(limits) - 1) * n_predictors
    depth, largest = n_units + 2, limits.shape[1] - 1
    stack, kept = empty_stack(depth, size), np.zeros(size + 1, np.int64)
    states, places = np.zeros((depth, n_units), np.int64), np.zeros((depth, n_units + 1), np.int64)
    orders, n_free = np.zeros((depth, n_units), np.int64), np.zeros(depth, np.int64)
    totals, misfits, worth = np.zeros((depth, 3)), np.zeros(depth), np.zeros((depth, n_units))
    sets, notes = np.zeros((depth, n_units), np.int64), np.zeros((2, depth))
    finds, trial = np.zeros((_MOST_FINDS, n_units), np.int64), np.zeros(n_units, np.int64)
    # What the Hessian overlooks in dropping each unit: as a sum, and as a factor.
    errors, trust = np.zeros((depth, n_units)), np.zeros(n_units)
    for unit in range(n_units):
        states[0, unit], trust[unit] = FREE, 1.0 if model is None else _TRUST
    _place(units, states[0], n_predictors, places[0])
    level, fresh, n_finds, nodes, work, misfits[0] = np.int64(0), True, 0, 1, 0, least
    if model is None:
        for row in range(size):
            for column in range(size):
                stack[0, row, column] = inverse[row, column]
            stack[0, -2, row], stack[0, -1, row] = inverse[-1, row], inverse[row, row]
    else:
        width = n_predictors * len(model[1])
        guides, room = np.empty((depth, width + 1, width)), workspace(model, n_predictors)
        work += _open(model, widths, states, level, np.inf, misfits, guides, room, stack)

    # It stops sooner near the root, as each node that is left open takes time to resume.
    while level >= 0 and (
        nodes == 1 or (4 * work < allowance[0] * (4 + level) and n_finds < _MOST_FINDS)
    ):
        state, misfit, count = states[level], misfits[level], places[level, -1]
        rank, taken = int(totals[level, 0]), int(totals[level, 1])
        limit, work = reach[rank, taken], work + _WORK_PER_NODE
        if misfit >= limit:
            level, fresh = level - 1, False
            continue
        far = misfit < reach[min(rank + _MANY, len(limits)), min(taken + _MANY, largest + 1)]
        for unit in range(n_units * fresh):
            if state[unit] == FREE:
                guess = _drop_cost(units, stack, level, places[level], unit)
                errors[level, unit] = errors[level - 1, unit]
                if model is not None:  # noqa: SIM102 (numba prunes only such a plain test)
                    if misfit < _SEPARATED or (far and not level):
                        _without(units, state, unit, np.inf, np.inf, trial)
                        reached, spent = _refit(model, widths, trial, guides[level], room, -np.inf)
                        work += spent
                        errors[level, unit] = reached - misfit - guess if reached >= 0 else 0.0
                        if level == 0:
                            trust[unit] *= min(max(1 + errors[0, unit] / (guess + 0.1), 0.5), 4.0)
                worth[level, unit] = guess + errors[level, unit]
        n_free[level] = _sort(state, worth[level], widths, orders[level], n_free[level], fresh)
        order, at_level = orders[level, : n_free[level]], totals[level]
        n_sets, tried = cover(
            units, reach, stack, level, places[level], order, trust, at_level, misfit, sets, notes
        )
        work += _WORK_PER_COLUMN * tried * count
        if model is not None:
            for k in range(n_sets):
                for unit in range(n_units):
                    trial[unit] = DROPPED if sets[k, unit] else state[unit]
                reached, spent = _refit(model, widths, trial, guides[level], room, notes[0, k])
                work += spent
                if not reached >= notes[0, k]:
                    n_sets = -1
                    break
        if n_sets >= 0 or not len(order):
            if n_sets < 0 and misfit < limits[rank, taken]:
                for unit in range(n_units):
                    finds[n_finds, unit] = state[unit]
                n_finds += 1
            level, fresh = level - 1, False
            continue

        # The next level drops the first unit, and this one goes on with it taken.
        below, left = states[level + 1], units.room - totals[level, 2]
        free = _without(units, state, order[0], float(largest - taken), left, below)
        misfits[level + 1], nodes = misfit if taken + free >= units.smallest else np.inf, nodes + 1
        if misfits[level + 1] < limit:
            if model is None:
                added = _descend(stack, level, places[level], state, below, limit - misfit, kept)
                misfits[level + 1], work = misfit + added, work + 2 * count * count
            else:
                work += _open(model, widths, states, level + 1, limit, misfits, guides, room, stack)
        _place(units, below, n_predictors, places[level + 1])
        for at in range(3):
            totals[level + 1, at] = totals[level, at]
        if not _take(units, state, order[0], largest, totals[level]):
            misfits[level] = np.inf
        level, fresh = level + 1, True
    return finds[:n_finds], states[: level + 1], misfits[: level + 1], nodes, work


@kernel
def _sort(state: Ints, worth: Floats, widths: Ints, order: Ints, count: int, fresh: bool) -> int:
    """List the free units. First is the one whose loss and penalty together are the largest."""
    n_free = 0
    for place in range(len(state) if fresh else count):
        unit, at = place if fresh else order[place], n_free
        if state[unit] == FREE:
            key = worth[unit] * max(widths[unit], 1)
            while at and worth[order[at - 1]] * max(widths[order[at - 1]], 1) < key:
                order[at], at = order[at - 1], at - 1
            order[at], n_free = unit, n_free + 1
    return n_free


@kernel
def _place(units: Units, state: Ints, n_predictors: int, places: Ints) -> None:
    """Where each free unit's columns begin in its level, and at last their number."""
    for unit in range(len(state)):
        places[unit + 1] = places[unit] + n_predictors * units.widths[unit] * (state[unit] == FREE)


@kernel
def _without(units: Units, state: Ints, unit: int, size: float, cost: float, out: Ints) -> int:
    """Drop a unit, and those above this size or cost. Returns the weight that is still free."""
    for other in range(len(state)):
        fits = units.weights[other] <= size and units.costs[other] <= cost
        out[other] = state[other] if fits or state[other] == TAKEN else DROPPED
    for at in range(units.followers.shape[1]):
        if units.followers[unit, at] >= 0:
            out[units.followers[unit, at]] = DROPPED
    weight = 0
    for other in range(len(state)):
        weight += units.weights[other] * (out[other] == FREE)
    return weight


@kernel
def _take(units: Units, state: Ints, unit: int, largest: int, totals: Floats) -> bool:
    """With all that it needs. False if that breaks a constraint."""
    for at in range(units.needs.shape[1]):
        other = units.needs[unit, at]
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
    followers, first, added, done = units.followers, places[unit], 0.0, 0
    if places[unit + 1] == first + 1 and followers[unit, 1] < 0:
        return stack[level, -2, first] ** 2 / stack[level, -1, first]
    begin(stack, level, places[-1])
    for at in range(followers.shape[1]):
        other = followers[unit, at]
        if other >= 0:
            width = places[other + 1] - places[other]
            added += drop(stack, level, places[-1], places[other], width, done)
            done += width
    return added


@kernel
def _descend(
    stack: Floats, level: int, places: Ints, state: Ints, below: Ints, most: float, kept: Ints
) -> float:
    """What the next level adds to the residual. It is written, unless that is `most` or more."""
    added, done, count = 0.0, 0, 0
    begin(stack, level, places[-1])
    for unit in range(len(state)):
        width = places[unit + 1] - places[unit]
        if below[unit] == FREE:
            for column in range(width):
                kept[count + column] = places[unit] + column
            count += width
        elif state[unit] == FREE:
            added += drop(stack, level, places[-1], places[unit], width, done)
            done += width
    if added < most:
        write_level(stack, level, kept, count, done)
    return added


@kernel
def _work_of(model: Model, n_columns: int, room: Floats, evaluations: int) -> int:
    return evaluations * (
        (len(room) - 2) * len(model[2]) * (n_columns + 12) // 4 + n_columns**2 + 1500
    )


@kernel
def _refit(
    model: Model, widths: Ints, state: Ints, guide: Floats, room: Floats, goal: float
) -> tuple[float, int]:
    """The deviance of all that is not dropped, or NaN; and the work. It stops below `goal`."""
    columns, n_predictors = columns_of(model, widths, state)[0], guide.shape[1] // len(model[1])
    loss, _, effort = guided_fit(model, columns, n_predictors, guide, CONVERGED, goal / 2, room)
    return 2 * loss, _work_of(model, len(columns), room, effort)


@kernel
def _open(
    model: Model,
    widths: Ints,
    states: Ints,
    level: int,
    limit: float,
    misfits: Floats,
    guides: Floats,
    room: Floats,
    stack: Floats,
) -> int:
    """Fit a new level and, unless it reaches `limit`, survey it. Returns the work."""
    columns, n_free = columns_of(model, widths, states[level])
    guide = guides[level - 1] if level else guides[0, :0]
    n_predictors = guide.shape[1] // len(model[1])
    loss, point, effort = guided_fit(model, columns, n_predictors, guide, CONVERGED, -np.inf, room)
    if 2 * loss > misfits[level]:  # A fit that failed leaves the bound of the level above.
        misfits[level] = 2 * loss
    if misfits[level] < limit:
        survey(model, columns, n_free, point, room, guides[level], stack[level])
        effort += 1 + len(point) // COLUMNS_PER_EVALUATION
    return _work_of(model, len(columns), room, effort)
