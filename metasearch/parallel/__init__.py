"""Local and Dask workers."""
