// Block barriers and warp operations. All are inlined, so that a fault names the kernel's line.
#pragma once

namespace emulator {

template <class T>
__forceinline__ unsigned long long to_bits(T value) {
    static_assert(sizeof(T) <= sizeof(unsigned long long));
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T>
__forceinline__ T shuffle(unsigned mask, T value, int source_lane) {
    const auto bits = wait_for_warp(WarpOperation::shuffle, mask, to_bits(value), source_lane);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

}  // namespace emulator

__forceinline__ void __syncthreads(int line = __builtin_LINE()) {
    emulator::wait_at_barrier(line, false);
}

__forceinline__ int __syncthreads_count(int predicate, int line = __builtin_LINE()) {
    return emulator::wait_at_barrier(line, predicate);
}

__forceinline__ int __syncthreads_or(int predicate, int line = __builtin_LINE()) {
    return emulator::wait_at_barrier(line, predicate) != 0;
}

__forceinline__ int __syncthreads_and(int predicate, int line = __builtin_LINE()) {
    return emulator::wait_at_barrier(line, !predicate) == 0;
}

__forceinline__ void __syncwarp(unsigned mask = ~0u) {
    emulator::wait_for_warp(emulator::WarpOperation::fence, mask, 0, 0);
}

template <class T>
__forceinline__ T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
    const int first_lane = emulator::lane() & -width;
    return emulator::shuffle(mask, value, first_lane + (source & (width - 1)));
}

template <class T>
__forceinline__ T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
    const unsigned lane = emulator::lane();
    const bool in_segment = lane % width >= delta;
    return emulator::shuffle(mask, value, in_segment ? lane - delta : lane);
}

template <class T>
__forceinline__ T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
    const unsigned lane = emulator::lane();
    const bool in_segment = lane % width + delta < unsigned(width);
    return emulator::shuffle(mask, value, in_segment ? lane + delta : lane);
}

template <class T>
__forceinline__ T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = warpSize) {
    const int lane = emulator::lane();
    const int partner = lane ^ lane_mask;
    const int segment_end = (lane & -width) + width;
    return emulator::shuffle(mask, value, partner < segment_end ? partner : lane);
}

__forceinline__ unsigned __ballot_sync(unsigned mask, int predicate) {
    return emulator::wait_for_warp(emulator::WarpOperation::ballot, mask, predicate != 0, 0);
}

__forceinline__ int __any_sync(unsigned mask, int predicate) {
    return __ballot_sync(mask, predicate) != 0;
}

__forceinline__ int __all_sync(unsigned mask, int predicate) {
    return __ballot_sync(mask, !predicate) == 0;
}

template <class T>
__forceinline__ unsigned __match_any_sync(unsigned mask, T value) {
    const auto bits = emulator::to_bits(value);
    return emulator::wait_for_warp(emulator::WarpOperation::match, mask, bits, 0);
}
