// All that a compiled kernel and the runtime know of each other.
#pragma once

struct uint3 {
    unsigned x, y, z;
};

namespace emulator {

constexpr int warp_size = 32;

enum class WarpOperation { fence, shuffle, ballot, match };

// One lane's part in a warp operation.
struct WarpRequest {
    WarpOperation operation;
    unsigned mask;
    unsigned long long value;
    int source_lane;
};

// Both waits suspend the calling thread. The barrier returns how many threads voted true.
int wait_at_barrier(int line, bool vote);
unsigned long long wait_for_warp(WarpOperation operation, unsigned mask, unsigned long long value,
                                 int source_lane);

int lane();
void* dynamic_shared_memory();
void check_atomic(const volatile void* address, unsigned size);

}  // namespace emulator
