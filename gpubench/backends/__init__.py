"""The few primitives that have a kernel, once for the CPU and once for CUDA."""
