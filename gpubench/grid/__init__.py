"""The grid of cells: planning it, running it and storing it."""
