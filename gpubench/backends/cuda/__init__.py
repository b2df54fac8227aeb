"""Launchers for `kernels/*.cu`. CuPy is imported only when a back end is made."""
