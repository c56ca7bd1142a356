"""What taken columns leave of the others, against numpy's ranks and projections."""

import numpy as np
import pytest

from metasearch.exact.nodes import Remainder, loosen


def remainder(rows, fixed, free, noise=1e-10):
    """The last row is the target."""
    units = [np.array(unit, int) for unit in free]
    noise, target = noise * np.ones(len(rows)), np.array([len(rows) - 1])
    return Remainder.of(rows, noise, np.array(fixed, int), units, target)


def less_their_fit(rows, on):
    return rows - rows @ np.linalg.pinv(on, 1e-10) @ on


@pytest.mark.parametrize("fixed", [[], [0], [0, 1], [0, 1, 2]])
def test_each_unit_gets_an_orthonormal_basis_of_just_what_it_adds(fixed):
    rows = np.random.default_rng(0).normal(size=(14, 20))
    rows[2], rows[4], rows[6], rows[9] = rows[0] + rows[1], rows[0], rows[1], rows[7] - rows[8]
    free = [[3], [4], [5, 6], [7, 8, 9], [], [10], [11, 12]]
    left, rank = remainder(rows, fixed, free), min(len(fixed), 2)
    assert left.rank == rank
    assert left.targets == pytest.approx(less_their_fit(rows[-1:], rows[fixed]))
    assert left.widths.tolist() == [1, int(rank < 1), 1 + (rank < 2), 2, 0, 1, 2]
    for unit, basis in zip(free, np.split(left.vectors, left.widths.cumsum()[:-1]), strict=True):
        added = less_their_fit(rows[unit], rows[fixed])
        assert basis @ basis.T == pytest.approx(np.eye(len(basis)))
        assert added @ basis.T @ basis == pytest.approx(added)


@pytest.mark.parametrize("unit", [[2], [2, 3]])
@pytest.mark.parametrize("noisy", range(6))
def test_a_small_difference_counts_unless_it_is_within_the_noise_of_its_own_columns(unit, noisy):
    rows = np.eye(6)
    rows[2] = rows[0] + 1e-8 * rows[2]
    noise = np.where(np.arange(6) == noisy, 1e-6, 1e-10)
    left = remainder(rows, [0], [[1], unit, [4]], noise)
    assert left.widths.tolist() == [1, len(unit) - (noisy in [0, *unit]), 1]


def test_slack_raises_every_limit_but_those_of_invalid_sizes():
    limits = np.array([-1, 0, 1e-30, 0.5, 3])
    assert loosen(limits, 0.25).tolist() == [-1, 0.25, 0.25, 0.75, 3.25]
