// The history of one region of memory, in flat arrays, and the races that it reveals.
#pragma once

#include <vector>

#include "fault.h"
#include "ordering.h"

namespace emulator {

enum class Access { read, volatile_read, write, atomic };

// Two accesses stand for all that were made to a cell. One would not do: the thread that made it
// could then write, and seem to be alone.
struct Witnesses {
    Stamp first;
    Stamp second;

    void add_current(Space space) {
        if (!ordering.is_concurrent(first, space)) {
            first = ordering.now();
            return;
        }
        // Witnesses from two warps are worth keeping, as no __syncwarp can order both.
        const bool span_warps = first.thread / warp_size != second.thread / warp_size;
        if (!span_warps || !ordering.is_concurrent(second, space)) second = ordering.now();
    }
};

class Shadow {
public:
    explicit Shadow(Region region) : region(region) {}

    bool contains(uintptr_t address, size_t size) const {
        const size_t offset = address - region.start;
        return offset < region.size && size <= region.size - offset;
    }

    template <Access access>
    void record(uintptr_t address, size_t size, const void* site) {
        constexpr bool writes_memory = access == Access::write || access == Access::atomic;
        if (region.space == Space::read_only) {
            if (writes_memory) fail_at(address, "write through a pointer to const", site);
            return;
        }

        const size_t offset = address - region.start;
        while ((offset | size) & (cell_size() - 1)) halve_cells();
        const size_t end = (offset + size) >> cell_shift;
        for (size_t cell = offset >> cell_shift; cell < end; ++cell) {
            check<access>(cell, site);
            remember<access>(cell);
        }
    }

private:
    template <Access access>
    void check(size_t cell, const void* site) const {
        const Stamp write = writes.empty() ? Stamp{} : writes[cell];
        if constexpr (access == Access::write) {
            forbid(write, "write-after-write race", cell, site);
            forbid(reads, "write-after-read race", cell, site);
            forbid(volatile_reads, "write-after-read race", cell, site);
            forbid(atomics, "write-after-atomic race", cell, site);
            return;
        }

        if (region.space == Space::shared && !ordering.is_in_this_block(write)) {
            fail_at(address_of(cell), "read of unwritten shared memory", site);
        }
        if constexpr (access == Access::atomic) {
            forbid(write, "atomic-after-write race", cell, site);
            forbid(reads, "atomic-after-read race", cell, site);
        } else {
            forbid(write, "read-after-write race", cell, site);
        }
        // A volatile read beside atomics is a deliberate relaxed read.
        if constexpr (access == Access::read) forbid(atomics, "read-after-atomic race", cell, site);
    }

    template <Access access>
    void remember(size_t cell) {
        if constexpr (access == Access::write) at(writes, cell) = ordering.now();
        if constexpr (access == Access::read) at(reads, cell).add_current(region.space);
        if constexpr (access == Access::atomic) at(atomics, cell).add_current(region.space);
        if constexpr (access == Access::volatile_read) {
            at(volatile_reads, cell).add_current(region.space);
        }
    }

    void forbid(Stamp earlier, const char* race, size_t cell, const void* site) const {
        if (!ordering.is_concurrent(earlier, region.space)) return;
        fault.other_thread = earlier.thread;
        fault.other_is_in_another_block = !ordering.is_in_this_block(earlier);
        fail_at(address_of(cell), race, site);
    }

    void forbid(const std::vector<Witnesses>& history, const char* race, size_t cell,
                const void* site) const {
        if (history.empty()) return;
        forbid(history[cell].first, race, cell, site);
        forbid(history[cell].second, race, cell, site);
    }

    // A history is allocated at its first use: most regions see only one or two kinds of access.
    template <class T>
    T& at(std::vector<T>& history, size_t cell) {
        if (history.empty()) history.resize((region.size >> cell_shift) + 1);
        return history[cell];
    }

    // Cells shrink to the narrowest access seen: bytes are told apart, and doubles stay cheap.
    __attribute__((noinline)) void halve_cells() {
        --cell_shift;
        duplicate_cells(writes);
        duplicate_cells(reads);
        duplicate_cells(volatile_reads);
        duplicate_cells(atomics);
    }

    template <class T>
    static void duplicate_cells(std::vector<T>& history) {
        history.resize(2 * history.size());
        for (size_t cell = history.size(); cell-- > 0;) history[cell] = history[cell / 2];
    }

    size_t cell_size() const { return size_t{1} << cell_shift; }
    uintptr_t address_of(size_t cell) const { return region.start + (cell << cell_shift); }

    Region region;
    int cell_shift = 4;
    std::vector<Stamp> writes;
    std::vector<Witnesses> reads;
    std::vector<Witnesses> volatile_reads;
    std::vector<Witnesses> atomics;
};

}  // namespace emulator
