"""Saved results to HTML pages and figure files. Nothing here measures or scores."""
