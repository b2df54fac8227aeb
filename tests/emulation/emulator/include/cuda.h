// CUDA C++ for g++: included ahead of a .cu file, it lets that file compile unchanged.
#pragma once

#include "interface.h"

// The sanitizer misses a struct that a call copies in or out, so kernels are left with no calls.
#define __global__ __attribute__((noinline, flatten))
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

// Blocks run one at a time, so one copy of a variable serves them all. Being thread-local marks it
// in the symbol table, from which the checker learns its bounds. No variable may exceed 48 KB, so
// the alignment leaves a gap after each, and an overrun cannot land in a neighbour.
#define __shared__ thread_local __attribute__((used, aligned(64 * 1024)))

// Constant for as long as any one thread can see them; the scheduler sets them between threads.
extern "C" const uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = emulator::warp_size;

#include "arithmetic.h"
#include "atomics.h"
#include "collectives.h"
#include "entry.h"
