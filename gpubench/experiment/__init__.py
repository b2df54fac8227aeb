"""Computing and keeping cells: one loop over tasks, here or on Dask, and one store."""
