// A register-tiled matrix product over any pair of operations.
//
// A block owns a square tile of the result, and each of its 16 x 16 threads PATCH x PATCH entries,
// in registers: the rows tile_row(0...) and the columns tile_column(0...). Those are 16 apart, so
// that the lanes of a warp touch consecutive addresses in a matrix of any width. Operands are
// staged in shared memory in an order that lets a thread read its values in vector loads: with a
// PATCH of 8 in float, 4 loads feed 64 steps.

constexpr int TILE_SIDE = 16;
static_assert(TILE_SIDE * TILE_SIDE == THREADS, "a thread owns a patch");

__device__ __forceinline__ int tile_row(int i) { return threadIdx.x / TILE_SIDE + TILE_SIDE * i; }
__device__ __forceinline__ int tile_column(int j) {
    return threadIdx.x % TILE_SIDE + TILE_SIDE * j;
}

// One operand's slice: SLICE_BYTES along the sum, for each place along the tile's edge.
template <class T, int PATCH, int SLICE_BYTES> struct Slice {
    static constexpr int TILE = TILE_SIDE * PATCH, DEPTH = SLICE_BYTES / sizeof(T);
    Quad<T> quads[DEPTH][TILE / 4 + 1];  // the spare quad spreads one place's steps over the banks

    __device__ __forceinline__ void put(int step, int place, T value) {
        const int owner = place % TILE_SIDE, slot = place / TILE_SIDE;
        quads[step][owner + TILE_SIDE * (slot / 4)].at[slot % 4] = value;
    }

    __device__ __forceinline__ void get(int step, int owner, T (&values)[PATCH]) const {
#pragma unroll
        for (int first = 0; first < PATCH; first += 4) {
            const Quad<T> quad = quads[step][owner + TILE_SIDE * (first / 4)];
#pragma unroll
            for (int slot = 0; slot < 4; ++slot) values[first + slot] = quad.at[slot];
        }
    }
};

// patch[i][j] = fold(patch[i][j], left[step][row i], right[step][column j]), step by step in order.
template <class T, int PATCH, class Operand, class Fold>
__device__ __forceinline__ void fold_slices(T (&patch)[PATCH][PATCH], const Operand& left,
                                            const Operand& right, int steps, Fold fold) {
#pragma unroll 2
    for (int step = 0; step < steps; ++step) {
        T of_row[PATCH], of_column[PATCH];
        left.get(step, threadIdx.x / TILE_SIDE, of_row);
        right.get(step, threadIdx.x % TILE_SIDE, of_column);
#pragma unroll
        for (int i = 0; i < PATCH; ++i) {
#pragma unroll
            for (int j = 0; j < PATCH; ++j) {
                patch[i][j] = fold(patch[i][j], of_row[i], of_column[j]);
            }
        }
    }
}

// Two blocks to a multiprocessor let one compute while the other loads, if the registers allow it.
template <class T, int PATCH> constexpr int TILE_BLOCKS = PATCH * PATCH * sizeof(T) <= 256 ? 2 : 1;
