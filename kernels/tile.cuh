// A register-tiled matrix product over any pair of operations.
//
// A block owns a 128 x 128 tile of the result and a thread 8 x 8 of it, in registers: the rows
// tile_row(0..7) and the columns tile_column(0..7). Those are 16 apart, so that the lanes of a
// warp touch consecutive addresses in a matrix of any width. Operands are staged in shared memory
// in an order that lets a thread read its 8 values in vector loads: 4 loads feed 64 steps in float.

constexpr int TILE = 128;
constexpr int PATCH = 8;
constexpr int TILE_SIDE = TILE / PATCH;  // threads along each side

__device__ __forceinline__ int tile_row(int i) { return threadIdx.x / TILE_SIDE + TILE_SIDE * i; }
__device__ __forceinline__ int tile_column(int j) { return threadIdx.x % TILE_SIDE + TILE_SIDE * j; }

// One operand's slice of DEPTH steps by TILE places.
template <class T> struct Slice {
    static constexpr int DEPTH = 128 / sizeof(T);
    Quad<T> quads[DEPTH][TILE / 4 + 1];  // the spare quad spreads one place's steps over the banks

    __device__ __forceinline__ void put(int step, int place, T value) {
        const int owner = place % TILE_SIDE, slot = place / TILE_SIDE;
        quads[step][owner + TILE_SIDE * (slot / 4)].at[slot % 4] = value;
    }

    __device__ __forceinline__ void get(int step, int owner, T (&values)[PATCH]) const {
        const Quad<T> low = quads[step][owner], high = quads[step][owner + TILE_SIDE];
#pragma unroll
        for (int slot = 0; slot < 4; ++slot) {
            values[slot] = low.at[slot];
            values[slot + 4] = high.at[slot];
        }
    }
};

// patch[i][j] = fold(patch[i][j], left[step][row i], right[step][column j]), step by step in order.
template <class T, class Fold>
__device__ __forceinline__ void fold_slices(T (&patch)[PATCH][PATCH], const Slice<T>& left,
                                            const Slice<T>& right, int steps, Fold fold) {
#pragma unroll 2
    for (int step = 0; step < steps; ++step) {
        T of_row[PATCH], of_column[PATCH];
        left.get(step, threadIdx.x / TILE_SIDE, of_row);
        right.get(step, threadIdx.x % TILE_SIDE, of_column);
#pragma unroll
        for (int i = 0; i < PATCH; ++i) {
#pragma unroll
            for (int j = 0; j < PATCH; ++j) patch[i][j] = fold(patch[i][j], of_row[i], of_column[j]);
        }
    }
}

// Two blocks to a multiprocessor let one compute while the other loads. Doubles need the registers.
template <class T> constexpr int TILE_BLOCKS = sizeof(T) == 4 ? 2 : 1;
