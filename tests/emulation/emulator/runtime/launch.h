// What Python asks of the runtime, and what it gets back. abi.py mirrors the structs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../include/interface.h"

namespace emulator {

constexpr int max_threads = 1024;
constexpr int nobody = -1;

enum class Space : int { global, read_only, shared };

// A stretch of memory that the kernel may touch.
struct Region {
    uintptr_t start;
    size_t size;
    Space space;
};

struct Launch {
    void (*invoke)(void** arguments);
    void** arguments;
    uint3 grid;
    uint3 block;
    const unsigned* block_order;
    const unsigned* thread_order;
    const Region* regions;
    int region_count;
    bool checked;
};

struct Fault {
    const char* what;  // null while all is well
    const void* site;  // the return address of the call from the kernel
    uintptr_t address;
    unsigned block;
    int thread;
    int other_thread;
    bool other_is_in_another_block;
    const void* other_site;
};

}  // namespace emulator
