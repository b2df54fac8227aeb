// Atomic operations. A thread is never interrupted, so a plain read and write is atomic.
#pragma once

#include <type_traits>

namespace emulator {

// Keeps a parameter out of template deduction, so that atomicAdd(unsigned*, 1) compiles.
template <class T>
using Operand = std::common_type_t<T>;

// Hidden from the sanitizer, which would take it for a plain access.
template <class T, class Update>
__attribute__((noinline, no_sanitize("thread", "undefined"))) T replace(T* address, Update update) {
    const T old = *address;
    *address = update(old);
    return old;
}

template <class T, class Update>
__forceinline__ T atomically(T* address, Update update) {
    check_atomic(address, sizeof(T));
    return replace(address, update);
}

}  // namespace emulator

template <class T>
__forceinline__ T atomicAdd(T* address, emulator::Operand<T> value) {
    return emulator::atomically(address, [=](T old) { return old + value; });
}

template <class T>
__forceinline__ T atomicSub(T* address, emulator::Operand<T> value) {
    return emulator::atomically(address, [=](T old) { return old - value; });
}

template <class T>
__forceinline__ T atomicMin(T* address, emulator::Operand<T> value) {
    return emulator::atomically(address, [=](T old) { return min(old, value); });
}

template <class T>
__forceinline__ T atomicMax(T* address, emulator::Operand<T> value) {
    return emulator::atomically(address, [=](T old) { return max(old, value); });
}

template <class T>
__forceinline__ T atomicOr(T* address, emulator::Operand<T> value) {
    return emulator::atomically(address, [=](T old) { return old | value; });
}

template <class T>
__forceinline__ T atomicAnd(T* address, emulator::Operand<T> value) {
    return emulator::atomically(address, [=](T old) { return old & value; });
}

template <class T>
__forceinline__ T atomicExch(T* address, emulator::Operand<T> value) {
    return emulator::atomically(address, [=](T) { return value; });
}

template <class T>
__forceinline__ T atomicCAS(T* address, emulator::Operand<T> expected, emulator::Operand<T> value) {
    return emulator::atomically(address, [=](T old) { return old == expected ? value : old; });
}
