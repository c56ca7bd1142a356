"""Running tasks in local processes or on a Dask cluster. `workers.open_workers` is the way in."""
