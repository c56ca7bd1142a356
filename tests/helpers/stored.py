"""The files that each format version wrote, and the problems that they were written for."""

from pathlib import Path

import numpy as np

import metasearch as ms

FIXTURES = Path(__file__).with_name("fixtures")


def function(calls):
    def weighted(mask):
        calls.append(1)
        return (np.arange(7) - 2.5) @ mask

    return ms.Function(weighted, 7, name="weighted")


def table():
    X = np.arange(60)[:, None] ** 2 % (np.arange(14) + 11)
    return X, X[:, 1] + 2 * X[:, 4] + np.arange(60) % 3


def regression():
    return ms.OLS(*table())
