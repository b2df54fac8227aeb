"""The scores of clusters and embeddings, and the survey that needs no labels and no grid."""
