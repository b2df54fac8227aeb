// The runtime's entry points: for Python, for the kernels, and for g++'s instrumentation.
#include "scheduler.h"

#define CALL_SITE __builtin_return_address(0)

namespace emulator {

int wait_at_barrier(int line, bool vote) {
    return scheduler.wait_at_barrier(line, vote, CALL_SITE);
}

unsigned long long wait_for_warp(WarpOperation operation, unsigned mask, unsigned long long value,
                                 int source_lane) {
    return scheduler.wait_for_warp({operation, mask, value, source_lane}, CALL_SITE);
}

int lane() { return scheduler.lane(); }

void* dynamic_shared_memory() {
    // Far more than any card has, on both sides, so that an overrun lands on nothing of value.
    constexpr size_t margin = 1 << 20;
    static char* const memory = reserve(2 * margin) + margin;
    return memory;
}

void check_atomic(const volatile void* address, unsigned size) {
    checker.check<Access::atomic>(address, size, CALL_SITE);
}

extern "C" {

// Python finds the __shared__ variables by their distance from this one.
thread_local char emulator_shared_anchor;

void* emulator_dynamic_shared_memory() { return dynamic_shared_memory(); }

const void* emulator_library_start() { return __ehdr_start; }

const Fault* emulator_launch(const Launch* launch) {
    const CrashGuard guard;
    fault = {};
    fault.other_thread = nobody;
    checker.start_launch(*launch);
    if (sigsetjmp(escape, true) == 0) scheduler.run(*launch);
    checker.end_launch();
    return &fault;
}

// -fsanitize=thread calls these before each access. Its own library is never linked.

#define ACCESS_HOOK(name, access, size)                          \
    void __tsan_##name(void* address) {                          \
        checker.check<Access::access>(address, size, CALL_SITE); \
    }

#define ACCESS_HOOKS(size)                                \
    ACCESS_HOOK(read##size, read, size)                   \
    ACCESS_HOOK(write##size, write, size)                 \
    ACCESS_HOOK(volatile_read##size, volatile_read, size) \
    ACCESS_HOOK(volatile_write##size, write, size)

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

void __tsan_read_range(void* address, size_t size) {
    checker.check<Access::read>(address, size, CALL_SITE);
}

void __tsan_write_range(void* address, size_t size) {
    checker.check<Access::write>(address, size, CALL_SITE);
}

void __tsan_init() {}

// -fsanitize=undefined calls these at a fault. Its own handlers would end the process.

#define FAULT_HOOK(name, what) \
    void __ubsan_handle_##name##_abort() { fail(what, CALL_SITE); }

FAULT_HOOK(type_mismatch_v1, "misaligned access")
FAULT_HOOK(out_of_bounds, "out-of-bounds array index")
FAULT_HOOK(add_overflow, "signed integer overflow")
FAULT_HOOK(sub_overflow, "signed integer overflow")
FAULT_HOOK(mul_overflow, "signed integer overflow")
FAULT_HOOK(negate_overflow, "signed integer overflow")
FAULT_HOOK(divrem_overflow, "integer division by zero, or overflowing")
FAULT_HOOK(shift_out_of_bounds, "shift by more bits than the type has")

}  // extern "C"

}  // namespace emulator
