// The columns of the k smallest values of each row, in order, with ties to the lower column.
//
// A block owns a row. It finds the k-th smallest (value, column) pair a byte at a time, by radix
// selection, and stops once the bytes so far set exactly k pairs apart: two or three passes on most
// data, whatever k is. Then it gathers those pairs and ranks them by counting.
#include "common.cuh"

constexpr int RADIX = 256;
static_assert(RADIX == THREADS, "a thread owns a bin");

// An integer that sorts as the value does, negative values included.
template <class T> __device__ __forceinline__ typename Bits<T>::type sort_key(T value) {
    using Key = typename Bits<T>::type;
    constexpr Key SIGN = Key(1) << (8 * sizeof(T) - 1);
    const Key bits = Bits<T>::of(value == 0 ? T(0) : value);  // -0 ties with 0
    return bits & SIGN ? ~bits : bits | SIGN;
}

// The leading bytes of a (key, column) pair. Byte 0 is the key's highest.
template <class Key> struct Prefix {
    static constexpr int KEY_BYTES = sizeof(Key), BYTES = KEY_BYTES + 4;
    Key key = 0, key_mask = 0;
    unsigned column = 0, column_mask = 0;

    static __device__ int shift(int byte) {
        return 8 * (byte < KEY_BYTES ? KEY_BYTES - 1 - byte : BYTES - 1 - byte);
    }
    static __device__ int digit(Key k, unsigned c, int byte) {
        return (byte < KEY_BYTES ? unsigned(k >> shift(byte)) : c >> shift(byte)) % RADIX;
    }
    __device__ void extend(int byte, unsigned value) {
        if (byte < KEY_BYTES) {
            key |= Key(value) << shift(byte);
            key_mask |= Key(RADIX - 1) << shift(byte);
        } else {
            column |= value << shift(byte);
            column_mask |= unsigned(RADIX - 1) << shift(byte);
        }
    }
    __device__ bool begins(Key k, unsigned c) const {
        return (k & key_mask) == key && (c & column_mask) == column;
    }
    __device__ bool reaches(Key k, unsigned c) const {
        return (k & key_mask) < key || ((k & key_mask) == key && (c & column_mask) <= column);
    }
};

template <class T>
__global__ void __launch_bounds__(THREADS)
    select_smallest(int first_block, const T* __restrict__ values, int n, int k, int* gathered,
                    int* __restrict__ out) {
    using Key = typename Bits<T>::type;
    __shared__ int bins[RADIX], warp_totals[WARPS];
    __shared__ int chosen_digit, chosen_size, still_wanted, gathered_count;
    const i64 row = first_block + blockIdx.x;
    values += row * n;
    gathered += row * k;
    out += row * k;
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;

    bins[threadIdx.x] = 0;
    if (threadIdx.x == 0) gathered_count = 0;
    __syncthreads();

    Prefix<Key> prefix;
    int wanted = k;  // of the pairs that begin with the prefix
    for (int byte = 0; byte < Prefix<Key>::BYTES; ++byte) {
#pragma unroll 4
        for (int column = threadIdx.x; column < n; column += THREADS) {
            const Key key = sort_key(values[column]);
            if (prefix.begins(key, column)) atomicAdd(&bins[prefix.digit(key, column, byte)], 1);
        }
        __syncthreads();

        const int size = bins[threadIdx.x];
        bins[threadIdx.x] = 0;
        int through_mine = size;
        for (int offset = 1; offset < WARP; offset *= 2) {
            const int earlier = __shfl_up_sync(ALL_LANES, through_mine, offset);
            if (lane >= offset) through_mine += earlier;
        }
        if (lane == WARP - 1) warp_totals[warp] = through_mine;
        __syncthreads();

        for (int earlier = 0; earlier < warp; ++earlier) through_mine += warp_totals[earlier];
        if (through_mine - size < wanted && wanted <= through_mine) {
            chosen_digit = threadIdx.x;
            chosen_size = size;
            still_wanted = wanted - (through_mine - size);
        }
        __syncthreads();

        prefix.extend(byte, chosen_digit);
        wanted = still_wanted;
        if (wanted == chosen_size) break;
    }

#pragma unroll 4
    for (int column = threadIdx.x; column < n; column += THREADS) {
        if (prefix.reaches(sort_key(values[column]), column)) {
            gathered[atomicAdd(&gathered_count, 1)] = column;
        }
    }
    __syncthreads();

    for (int slot = threadIdx.x; slot < k; slot += THREADS) {
        const int column = gathered[slot];
        const Key key = sort_key(values[column]);
        int rank = 0;
#pragma unroll 4
        for (int other_slot = 0; other_slot < k; ++other_slot) {
            const int other = gathered[other_slot];
            const Key other_key = sort_key(values[other]);
            rank += other_key < key || (other_key == key && other < column);
        }
        out[rank] = column;
    }
}
