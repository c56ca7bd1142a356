"""The numerical inner loops: arrays in, numbers out.

Numba compiles them, or for a small job Python interprets them; `compiling` chooses. Both must give
the same bits, so use `primitives` for sums, squares and logarithms, and no NumPy reduction.

Kernels keep no state between calls. They share these conventions:

- `packed` is a subset as little-endian bytes, with one bit for each feature.
- Feature `j` owns the columns `starts[j]:starts[j + 1]` of the design matrix.
- A table `X` is stored transposed, so that `X[column]` is contiguous.
- `range(n * condition)` is a loop that runs only if the condition holds.
"""
