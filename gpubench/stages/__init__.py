"""The algorithms, each written once over a back end."""

# Here, so that the command line can offer them without loading NumPy.
METRICS = ("euclidean", "cosine", "correlation", "manhattan", "precomputed")
SEARCHES = ("exact", "approximate")
ANGULAR_METRICS = ("cosine", "correlation")
COORDINATE_METRICS = ("euclidean", *ANGULAR_METRICS)  # those that have `Workspace.points`
