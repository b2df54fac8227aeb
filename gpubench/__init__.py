"""Time and score manifold learning over a whole grid of settings, on a GPU or a CPU."""

__version__ = "0.1.0"
