"""Least squares and the linear algebra that the other kernels build on."""
