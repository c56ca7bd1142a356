"""Ridge regression of several targets on a subset of columns, from their Gram matrix."""

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.linalg.cholesky import chosen_columns, gather, reduce_row


@kernel
def unexplained(packed: bytes, gram: Floats, starts: Ints) -> tuple[float, int]:
    """What is left of the targets, which follow the last feature; and the number of columns."""
    n_targets = len(gram) - starts[-1]
    columns = chosen_columns(packed, starts, n_targets)
    count = len(columns) - n_targets
    block = gather(gram, columns)
    left = 0.0
    for row in range(len(columns)):
        reduce_row(block, row)
        if row >= count:
            left += block[row, row]
            block[row, row] = 0.0  # One target does not explain another.
    return left, count
