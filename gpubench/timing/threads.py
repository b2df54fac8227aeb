"""How many threads the native libraries will use."""

from threadpoolctl import threadpool_info


def library_threads(*kinds: str) -> dict[str, int]:
    """`kinds` are of blas and openmp. One that is not loaded is left out."""
    pools = sorted((pool["user_api"], pool["num_threads"]) for pool in threadpool_info())
    return {kind: count for kind, count in pools if kind in kinds}
