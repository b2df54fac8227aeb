// Shortest paths from each source, settling nodes by buckets of distance.
//
// A block owns a source. Each round goes through the nodes a stretch at a time, takes the pending
// ones within `bucket_width` of the nearest, and relaxes their edges, a team of TEAM lanes to a
// node. A node that gets nearer is pending again. Rounded addition is monotone, so the result is
// the same bits in any order of relaxation.
//
// A block pauses after about `node_budget` nodes, and a later launch carries on. Its state is its
// row of `distances`, its bit for each node in `pending`, and its entry of `frontiers`: where its
// bucket starts, or infinity once it has finished.
#include "common.cuh"

constexpr int STRETCH = THREADS * WARP;  // a thread scans one word of bits

template <class T, int TEAM>
__global__ void __launch_bounds__(THREADS, 4)
    dijkstra(int first_block, const int* __restrict__ starts, const int* __restrict__ targets,
             const T* __restrict__ lengths, const T* __restrict__ bucket_width, int n,
             int node_budget, unsigned* pending, T* frontiers, T* distances) {
    // There is no floating-point atomicMin, so distances are handled as their bits.
    using Key = typename Bits<T>::type;
    constexpr Key UNREACHED = Bits<T>::infinity;
    __shared__ unsigned short bucket[STRETCH];
    __shared__ int taken;  // in this launch
    __shared__ Key nearest_pending;

    const i64 source = first_block + blockIdx.x;
    const int words = blocks_for(n, WARP);
    pending += source * words;
    Key* distance = reinterpret_cast<Key*>(distances + source * n);
    const volatile Key* latest = distance;  // a stale read costs only a needless atomicMin
    Key frontier = Bits<T>::of(frontiers[source]);
    if (threadIdx.x == 0) taken = 0;
    __syncthreads();

    for (int relaxed = 0; frontier != UNREACHED; frontier = nearest_pending) {
        const Key limit = Bits<T>::of(Bits<T>::value(frontier) + *bucket_width);
        Key my_nearest = UNREACHED;
        for (int first = 0; first < n; first += STRETCH) {
            const int word = first / WARP + threadIdx.x;
            unsigned left = word < words ? const_cast<volatile unsigned*>(pending)[word] : 0;
            for (unsigned kept = left; left; left &= left - 1) {
                const int bit = __ffs(left) - 1, place = threadIdx.x * WARP + bit;
                const Key reach = latest[first + place];
                if (reach <= limit) {
                    bucket[atomicAdd(&taken, 1) - relaxed] = place;
                    pending[word] = kept &= ~(1u << bit);
                } else {
                    my_nearest = min(my_nearest, reach);
                }
            }
            __syncthreads();

            if (threadIdx.x == 0) nearest_pending = UNREACHED;
            const int size = taken - relaxed;
            for (int slot = threadIdx.x / TEAM; slot < size; slot += THREADS / TEAM) {
                const int node = first + bucket[slot], end = starts[node + 1];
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
            __syncthreads();

            relaxed += size;
            node_budget -= size + WARP;  // a scan costs about as much as WARP nodes
            if (size && node_budget < 0) {
                if (threadIdx.x == 0) frontiers[source] = Bits<T>::value(frontier);
                return;
            }
        }
        if (my_nearest != UNREACHED) atomicMin(&nearest_pending, my_nearest);
        __syncthreads();
    }
    if (threadIdx.x == 0) frontiers[source] = infinity<T>();
}
