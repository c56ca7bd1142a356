"""Ridge regression of several targets on a subset of columns, from their Gram matrix."""

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.linalg.cholesky import chosen_columns, gather, reduce_row


@kernel
def unexplained(packed: bytes, gram: Floats, starts: Ints) -> tuple[float, int]:
    """Return the targets' total residual sum of squares, and the subset's number of columns.

    In `gram` the targets follow the last feature, and the ridge is on the diagonal already.
    """
    n_targets = len(gram) - starts[-1]
    columns = chosen_columns(packed, starts, n_targets)
    count = len(columns) - n_targets
    block = gather(gram, columns)
    residual = 0.0
    for row in range(len(columns)):
        reduce_row(block, row)
        if row >= count:
            residual += block[row, row]
            block[row, row] = 0.0  # One target does not explain another.
    return residual, count
