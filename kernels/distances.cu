// Squared Euclidean distances as direct sums of squared differences, in feature order.
// Nothing cancels, whatever the data's offset, and equal rows are at exactly 0.
#include "common.cuh"
#include "tile.cuh"

// out[i][j] = |queries[i] - points[j]|^2. A block owns a tile of out: see tile.cuh.
template <class T, int PATCH, int SLICE_BYTES>
__global__ void __launch_bounds__(THREADS, (TILE_BLOCKS<T, PATCH>))
    squared_distances(const T* __restrict__ queries, const T* __restrict__ points, int m, int n,
                      int p, T* __restrict__ out) {
    using Operand = Slice<T, PATCH, SLICE_BYTES>;
    constexpr int TILE = Operand::TILE, DEPTH = Operand::DEPTH;
    __shared__ Operand query_slice, point_slice;
    const int first_row = blockIdx.y * TILE, first_column = blockIdx.x * TILE;

    T patch[PATCH][PATCH] = {};
    for (int first_feature = 0; first_feature < p; first_feature += DEPTH) {
        const int step = threadIdx.x % DEPTH, feature = first_feature + step;
        if (feature < p) {
#pragma unroll 4
            for (int place = threadIdx.x / DEPTH; place < TILE; place += THREADS / DEPTH) {
                // Places past the edge repeat the last row; their results are not stored.
                const i64 row = min(first_row + place, m - 1);
                const i64 column = min(first_column + place, n - 1);
                query_slice.put(step, place, queries[row * p + feature]);
                point_slice.put(step, place, points[column * p + feature]);
            }
        }
        __syncthreads();
        fold_slices(patch, query_slice, point_slice, min(DEPTH, p - first_feature),
                    [](T sum, T a, T b) { return add_square(sum, a - b); });
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < PATCH; ++i) {
#pragma unroll
        for (int j = 0; j < PATCH; ++j) {
            const int row = first_row + tile_row(i), column = first_column + tile_column(j);
            if (row < m && column < n) out[i64(row) * n + column] = patch[i][j];
        }
    }
}

// out[i][j] = |queries[i] - points[listed[i][j]]|^2, to the same bits as squared_distances.
// A thread owns one pair, since the order of the sum is fixed.
__global__ void __launch_bounds__(THREADS)
    listed_distances(const double* __restrict__ queries, const double* __restrict__ points,
                     const int* __restrict__ listed, int m, int k, int p,
                     double* __restrict__ out) {
    const i64 pair = i64(blockIdx.x) * THREADS + threadIdx.x;
    if (pair >= i64(m) * k) return;
    const double* query = queries + pair / k * p;
    const double* point = points + i64(listed[pair]) * p;
    double sum = 0;
#pragma unroll 8
    for (int feature = 0; feature < p; ++feature) {
        sum = add_square(sum, query[feature] - point[feature]);
    }
    out[pair] = sum;
}
