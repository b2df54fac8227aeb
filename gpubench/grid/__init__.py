"""What is to be computed: the options, the grid of cells that they give, and the data."""
