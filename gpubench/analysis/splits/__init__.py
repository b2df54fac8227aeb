"""Whether a choice of k and d carries over to other rows. docs/splits.md defines the terms."""
