"""The algorithms, each written once over a back end."""
