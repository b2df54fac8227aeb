// Decides whether CUDA guarantees that an earlier access is over before the current one.
// The answer rests on barriers alone, and not on the order in which the threads happened to run.
#pragma once

#include <algorithm>
#include <cstring>

#include "launch.h"

namespace emulator {

// Who made an access, and when. All zeros means that nobody has.
struct Stamp {
    uint32_t phase;  // counts the launch's block starts and barriers
    uint32_t thread : 10;
    uint32_t fences : 22;  // the thread's calls of __syncwarp so far
};

class Ordering {
public:
    void start_launch() { current = {}; }

    void start_block(int thread_count) {
        first_phase = ++current.phase;
        std::memset(fences_seen, 0, thread_count * sizeof fences_seen[0]);
    }

    void pass_barrier() { ++current.phase; }

    // Each lane learns all that any of the others knows: a vector clock within the warp.
    void pass_fence(int first_thread, unsigned lanes) {
        uint32_t merged[warp_size] = {};
        for (int lane = 0; lane < warp_size; ++lane) {
            if (!(lanes >> lane & 1)) continue;
            uint32_t* seen = fences_seen[first_thread + lane];
            ++seen[lane];
            for (int other = 0; other < warp_size; ++other) {
                merged[other] = std::max(merged[other], seen[other]);
            }
        }
        for (int lane = 0; lane < warp_size; ++lane) {
            if (!(lanes >> lane & 1)) continue;
            std::memcpy(fences_seen[first_thread + lane], merged, sizeof merged);
        }
    }

    void switch_to(int thread) {
        current.thread = thread;
        current.fences = fences_seen[thread][thread % warp_size];
    }

    Stamp now() const { return current; }

    bool is_in_this_block(Stamp earlier) const { return earlier.phase >= first_phase; }

    bool is_concurrent(Stamp earlier, Space space) const {
        // What another block did to shared memory, it did to its own.
        if (!is_in_this_block(earlier)) return earlier.phase != 0 && space != Space::shared;
        if (earlier.phase != current.phase || earlier.thread == current.thread) return false;
        if (earlier.thread / warp_size != current.thread / warp_size) return true;
        return earlier.fences >= fences_seen[current.thread][earlier.thread % warp_size];
    }

private:
    Stamp current;
    uint32_t first_phase;
    uint32_t fences_seen[max_threads][warp_size];
};

inline Ordering ordering;

}  // namespace emulator
