"""NumPy and SciPy, with Numba kernels for the hot loops."""
