// Blocked Floyd-Warshall for a batch of undirected graphs.
//
// A round admits PIVOTS more nodes as way points, in three launches:
//   pivot   closes the distances among those nodes;
//   panel   extends them to every node, into a PIVOTS x n buffer;
//   update  relaxes the whole matrix through the panel, which is nearly all of the work.
// The matrix is symmetric, so only its upper triangle is kept up to date (n^3 / 2 relaxations), one
// panel serves as both operands, and a last launch mirrors the result.
#include "common.cuh"
#include "tile.cuh"

constexpr int PIVOTS = 64;
constexpr int STRIP = PIVOTS * PIVOTS / THREADS;  // a thread's share of a PIVOTS x PIVOTS square
constexpr int STRIPS = PIVOTS / STRIP;

// Entry (a, b), read from the upper triangle. Nodes past the end are out of reach.
template <class T> __device__ __forceinline__ T upper_entry(const T* matrix, int n, int a, int b) {
    return max(a, b) < n ? matrix[i64(min(a, b)) * n + max(a, b)] : infinity<T>();
}

// A block's place, where each graph has `rows` x `columns` blocks.
struct Place {
    i64 graph;
    int row, column;
    __device__ Place(unsigned block, unsigned rows, unsigned columns)
        : graph(block / columns / rows), row(block / columns % rows), column(block % columns) {}
};

// A block owns a graph's square of pivots, and a thread STRIP rows of one column, in registers.
// Each step needs only the way point's row, which by symmetry is also its column.
template <class T>
__global__ void __launch_bounds__(THREADS)
    floyd_warshall_pivot(int first_block, const T* __restrict__ matrices, int n, int first_pivot,
                         T* __restrict__ squares) {
    __shared__ T way_rows[2][PIVOTS];  // alternating between two saves a barrier a step
    const i64 graph = first_block + blockIdx.x;
    const T* matrix = matrices + graph * n * n;
    const int column = threadIdx.x % PIVOTS, first_row = threadIdx.x / PIVOTS * STRIP;

    T strip[STRIP];
#pragma unroll
    for (int i = 0; i < STRIP; ++i) {
        strip[i] = upper_entry(matrix, n, first_pivot + first_row + i, first_pivot + column);
    }
    for (int first_way = 0; first_way < PIVOTS; first_way += STRIP) {
#pragma unroll
        for (int way = 0; way < STRIP; ++way) {
            T* way_row = way_rows[way % 2];
            if (first_row == first_way) way_row[column] = strip[way];
            __syncthreads();
            const T onward = way_row[column];
#pragma unroll
            for (int i = 0; i < STRIP; ++i) {
                strip[i] = fmin(strip[i], way_row[first_row + i] + onward);
            }
        }
    }
    T* square = squares + graph * PIVOTS * PIVOTS;
#pragma unroll
    for (int i = 0; i < STRIP; ++i) square[(first_row + i) * PIVOTS + column] = strip[i];
}

// A block owns PIVOTS columns of the panel, and a thread STRIP rows of one column. The panel's
// width is a whole number of tiles, so that the update needs no bounds checks to read it.
template <class T>
__global__ void __launch_bounds__(THREADS)
    floyd_warshall_panel(int first_block, const T* __restrict__ matrices,
                         const T* __restrict__ squares, int n, int first_pivot, int width,
                         T* __restrict__ panels) {
    __shared__ T before[PIVOTS][PIVOTS + 1];
    const Place block(first_block + blockIdx.x, 1, width / PIVOTS);
    const T* matrix = matrices + block.graph * n * n;
    const int first_column = block.column * PIVOTS;
    const int column = threadIdx.x % PIVOTS, first_row = threadIdx.x / PIVOTS * STRIP;

    // Left of the pivots the entries are stored transposed; the lanes follow memory either way.
    const bool transposed = first_column < first_pivot;
#pragma unroll
    for (int i = 0; i < STRIP; ++i) {
        const int pivot = transposed ? column : first_row + i;
        const int place = transposed ? first_row + i : column;
        before[pivot][place] = upper_entry(matrix, n, first_pivot + pivot, first_column + place);
    }
    __syncthreads();

    const Quad<T>* square =
        reinterpret_cast<const Quad<T>*>(squares + block.graph * PIVOTS * PIVOTS);
    T strip[STRIP];
#pragma unroll
    for (int i = 0; i < STRIP; ++i) strip[i] = infinity<T>();
#pragma unroll 4
    for (int way = 0; way < PIVOTS; ++way) {
        const T onward = before[way][column];
#pragma unroll
        for (int i = 0; i < STRIP; i += 4) {
            const Quad<T> to_way = square[(way * PIVOTS + first_row + i) / 4];
#pragma unroll
            for (int j = 0; j < 4; ++j) strip[i + j] = fmin(strip[i + j], to_way.at[j] + onward);
        }
    }
    T* panel = panels + block.graph * PIVOTS * width + first_column;
#pragma unroll
    for (int i = 0; i < STRIP; ++i) panel[(first_row + i) * width + column] = strip[i];
}

// A block owns a tile on or above the diagonal: see tile.cuh.
template <class T, int PATCH, int SLICE_BYTES>
__global__ void __launch_bounds__(THREADS, (TILE_BLOCKS<T, PATCH>))
    floyd_warshall_update(int first_block, const T* __restrict__ panels, int n, int width,
                          T* __restrict__ matrices) {
    using Operand = Slice<T, PATCH, SLICE_BYTES>;
    constexpr int TILE = Operand::TILE, DEPTH = Operand::DEPTH;
    __shared__ Operand to_way, from_way;
    const Place block(first_block + blockIdx.x, width / TILE, width / TILE);
    if (block.column < block.row) return;
    // Everything is counted from the tile's place on the diagonal, which saves a scarce register.
    const int first_row = block.row * TILE, shift = (block.column - block.row) * TILE;
    const int rows = n - first_row, columns = rows - shift;
    const T* panel = panels + block.graph * PIVOTS * width + first_row;
    T* tile = matrices + (block.graph * n + first_row) * n + first_row + shift;

    T patch[PATCH][PATCH];
#pragma unroll
    for (int i = 0; i < PATCH; ++i) {
#pragma unroll
        for (int j = 0; j < PATCH; ++j) {
            const bool inside = tile_row(i) < rows && tile_column(j) < columns;
            patch[i][j] = inside ? tile[i64(tile_row(i)) * n + tile_column(j)] : T(0);
        }
    }
#pragma unroll 1
    for (int first_way = 0; first_way < PIVOTS; first_way += DEPTH) {
        const int place = threadIdx.x % TILE;
#pragma unroll 4
        for (int step = threadIdx.x / TILE; step < DEPTH; step += THREADS / TILE) {
            const T* way_row = panel + (first_way + step) * width;
            to_way.put(step, place, way_row[place]);
            from_way.put(step, place, way_row[shift + place]);
        }
        __syncthreads();
        fold_slices(patch, to_way, from_way, DEPTH,
                    [](T best, T a, T b) { return fmin(best, a + b); });
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PATCH; ++i) {
#pragma unroll
        for (int j = 0; j < PATCH; ++j) {
            const bool inside = tile_row(i) < rows && tile_column(j) < columns;
            if (inside) tile[i64(tile_row(i)) * n + tile_column(j)] = patch[i][j];
        }
    }
}

// Copies the upper triangle to the lower. A block owns a square below the diagonal, and turns it
// in shared memory so that reads and writes are both coalesced.
template <class T>
__global__ void __launch_bounds__(THREADS) mirror_upper(int first_block, int n, T* matrices) {
    const Place block(first_block + blockIdx.x, blocks_for(n, PIVOTS), blocks_for(n, PIVOTS));
    if (block.column > block.row) return;
    __shared__ T square[PIVOTS][PIVOTS + 1];
    T* matrix = matrices + block.graph * n * n;
    const int first_row = block.row * PIVOTS, first_column = block.column * PIVOTS;
    const int across = threadIdx.x % PIVOTS;

    for (int down = threadIdx.x / PIVOTS; down < PIVOTS; down += STRIPS) {
        square[across][down] = upper_entry(matrix, n, first_column + down, first_row + across);
    }
    __syncthreads();
    for (int down = threadIdx.x / PIVOTS; down < PIVOTS; down += STRIPS) {
        const int row = first_row + down, column = first_column + across;
        if (column < row && row < n) matrix[i64(row) * n + column] = square[down][across];
    }
}
