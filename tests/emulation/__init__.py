"""Equipment that proves the CUDA path with no GPU, in three layers.

``nvrtc``
    Compiles kernels with NVIDIA's compiler, and reports their registers and spills.
``emulator``
    Runs the same source on the CPU, and checks every memory access and barrier.
``standin``
    Takes CuPy's place, so that the real host code launches into the emulator.

Each layer sees what another misses: g++ accepts ``INFINITY``, which NVRTC rejects, and NVRTC
accepts races. No time measured here says anything about a GPU.
"""
