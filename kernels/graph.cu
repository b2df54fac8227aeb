// The symmetric neighbour graph as the dense matrix that Floyd-Warshall starts from.
#include "common.cuh"

// Edge lengths, 0 on the diagonal and infinity elsewhere. An edge of length 0 stays an edge.
// A block owns a row. The graph lists each edge from both ends, so rows are independent.
template <class T>
__global__ void __launch_bounds__(THREADS)
    edge_matrix(int first_block, const int* __restrict__ starts, const int* __restrict__ targets,
                const T* __restrict__ lengths, int n, T* __restrict__ matrix) {
    const int node = first_block + blockIdx.x;
    T* row = matrix + i64(node) * n;
    for (int column = threadIdx.x; column < n; column += THREADS) {
        row[column] = column == node ? T(0) : infinity<T>();
    }
    __syncthreads();
    for (int edge = starts[node] + threadIdx.x; edge < starts[node + 1]; edge += THREADS) {
        row[targets[edge]] = lengths[edge];
    }
}
