"""The numerical inner loops, compiled by numba: arrays in, numbers out.

Kernels keep no state between calls. They share these conventions:

- `packed` is a subset as little-endian bytes, with one bit for each feature.
- Feature `j` owns the columns `starts[j]:starts[j + 1]` of the design matrix.
- A table `X` is stored transposed, so that `X[column]` is contiguous.
- An index is cast to `np.uint64` to spare numba's test for a negative one, which would stop the
  loop from being vectorised.
- `range(n * condition)` is a loop that runs only if the condition holds.
"""
