"""Names for the kinds of array that the package passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
#: One boolean for each feature: True if it is in the subset.
Flags = NDArray[np.bool_]
#: Positions of rows in a table.
Rows = NDArray[np.intp]
#: The training rows and the test rows.
Split = tuple[Rows, Rows]
