"""The few primitives that have a kernel, once for the CPU and once for CUDA."""

GEODESIC_ALGORITHMS = ("floyd-warshall", "dijkstra", "bellman-ford")
