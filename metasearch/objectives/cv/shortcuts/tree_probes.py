"""Small fixed trees that show how the installed scikit-learn rounds, which decides its ties."""

from functools import cache

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from metasearch.kernels.trees import splits

CRITERIA = {
    "gini": splits.GINI,
    "entropy": splits.ENTROPY,
    "log_loss": splits.ENTROPY,
    "squared_error": splits.SQUARED_ERROR,
}
#: Rows of class 0 and of class 1: at each end of a column, and in its middle. The counts are such
#: that, whichever multiplication is fused with its addition, several of these stumps change.
_COUNTS = (
    ((1, 5), (6, 9)),
    ((1, 6), (6, 7)),
    ((1, 8), (6, 3)),
    ((1, 2), (2, 6)),
    ((1, 2), (7, 8)),
    ((1, 2), (8, 8)),
)


@cache
def tie_tolerance() -> np.float32:
    """Find out how far apart two values may be for the installed trees to take them as equal.

    Releases of scikit-learn differ in whether values a ten-millionth apart are.
    """
    tells_apart = DecisionTreeClassifier(random_state=0).fit([[0], [5e-8]], [0, 1]).get_depth()
    return np.float32(0 if tells_apart else 1e-7)


@cache
def rounds_as_kernel(criterion: str) -> bool:
    """Tell whether the installed trees round each step of this criterion, as the kernel does.

    Builds for some processors, such as Apple's, fuse multiplications with additions. That shows in
    an impurity's last bit, or as a preference between a split and its mirror image.
    """
    kind = CRITERIA[criterion]
    for ends, middle in _COUNTS:
        threshold, impurity = _stump(criterion, ends, middle)
        zeros, ones = 2 * np.array(ends) + middle
        sums = np.array([ones] if kind == splits.SQUARED_ERROR else [zeros, ones], np.int64)
        expected = splits.impurity(kind, sums, float(zeros + ones), float(ones))
        if threshold != 0.5 or impurity != expected:  # Of equal splits, the first is kept.
            return False
    return True


def _stump(criterion: str, ends: tuple[int, int], middle: tuple[int, int]) -> tuple[float, float]:
    """Split a column of 0, 1 and 2 once. Return the threshold and the root's impurity."""
    numeric = CRITERIA[criterion] == splits.SQUARED_ERROR
    kind = DecisionTreeRegressor if numeric else DecisionTreeClassifier
    X, y = np.repeat([[0], [1], [2]], 2, axis=0), np.tile([0, 1], 3)
    model = kind(criterion=criterion, max_depth=1, random_state=0)
    tree = model.fit(X, y, sample_weight=np.array([*ends, *middle, *ends])).tree_
    return tree.threshold[0], tree.impurity[0]
