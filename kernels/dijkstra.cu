// Shortest paths from each source, settling nodes by buckets of distance.
//
// A block owns a source. Each round takes the pending nodes within `bucket_width` of the nearest
// one and relaxes their edges, a team of TEAM lanes to a node. A node that gets nearer is pending
// again. Rounded addition is monotone, so the result is the same bits in any order of relaxation.
//
// Dynamic shared memory holds a pending bit for each node and, when `staged`, the distances too.
#include "common.cuh"

constexpr int BUCKET_CAPACITY = 1024;  // nodes beyond it stay pending for the next round

template <class T, int TEAM>
__global__ void __launch_bounds__(THREADS, 4)
    dijkstra(const int* __restrict__ starts, const int* __restrict__ targets,
             const T* __restrict__ lengths, const int* __restrict__ sources, int n, T bucket_width,
             int staged, T* out) {
    // There is no floating-point atomicMin, so distances are handled as their bits.
    using Key = typename Bits<T>::type;
    constexpr Key UNREACHED = Bits<T>::infinity;
    extern __shared__ u64 dynamic_memory[];
    __shared__ int bucket[BUCKET_CAPACITY], bucket_size;
    __shared__ Key nearest_pending;

    const int source = sources[blockIdx.x], words = (n + WARP - 1) / WARP;
    Key* row = reinterpret_cast<Key*>(out + i64(blockIdx.x) * n);
    unsigned* pending = reinterpret_cast<unsigned*>(dynamic_memory);
    Key* distance = staged ? reinterpret_cast<Key*>(dynamic_memory + (words + 1) / 2) : row;
    const volatile Key* latest = distance;  // a stale read costs only a needless atomicMin

    for (int node = threadIdx.x; node < n; node += THREADS) {
        distance[node] = node == source ? 0 : UNREACHED;
    }
    for (int word = threadIdx.x; word < words; word += THREADS) {
        pending[word] = word == source / WARP ? 1u << source % WARP : 0;
    }

    for (Key nearest = 0; nearest != UNREACHED; nearest = nearest_pending) {
        if (threadIdx.x == 0) bucket_size = 0;
        __syncthreads();

        if (threadIdx.x == 0) nearest_pending = UNREACHED;
        const Key limit = Bits<T>::of(Bits<T>::value(nearest) + bucket_width);
        Key my_nearest = UNREACHED;
        for (int word = threadIdx.x; word < words; word += THREADS) {
            for (unsigned left = pending[word]; left; left &= left - 1) {
                const int bit = __ffs(left) - 1, node = word * WARP + bit;
                const Key reach = latest[node];
                const int slot = reach <= limit ? atomicAdd(&bucket_size, 1) : BUCKET_CAPACITY;
                if (slot < BUCKET_CAPACITY) {
                    bucket[slot] = node;
                    pending[word] &= ~(1u << bit);
                } else {
                    my_nearest = min(my_nearest, reach);
                }
            }
        }
        __syncthreads();

        const int size = min(bucket_size, BUCKET_CAPACITY);
        for (int slot = threadIdx.x / TEAM; slot < size; slot += THREADS / TEAM) {
            const int node = bucket[slot], end = starts[node + 1];
            const T so_far = Bits<T>::value(latest[node]);
            for (int edge = starts[node] + threadIdx.x % TEAM; edge < end; edge += TEAM) {
                const int target = targets[edge];
                const Key offer = Bits<T>::of(so_far + lengths[edge]);
                if (offer < latest[target]) {
                    atomicMin(&distance[target], offer);
                    atomicOr(&pending[target / WARP], 1u << target % WARP);
                    my_nearest = min(my_nearest, offer);
                }
            }
        }
        if (my_nearest != UNREACHED) atomicMin(&nearest_pending, my_nearest);
        __syncthreads();
    }

    if (staged) {
        for (int node = threadIdx.x; node < n; node += THREADS) row[node] = distance[node];
    }
}
