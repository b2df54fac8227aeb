// One sweep of Bellman-Ford, with a source in each lane.
//
// A warp owns 32 nodes for a group of 32 sources, which are 32 columns of distances[node][source],
// so every read of a distance is coalesced. It visits only the nodes that are stale: a neighbour
// got nearer to one of those sources in the last sweep. Distances change in place, and rounded
// addition is monotone, so the sweeps end at the same bits in any order of the warps.
//
// `stale` and `next_stale` hold a bit for each node, [group][word]; this sweep clears the first.
#include "common.cuh"

template <class T>
__global__ void __launch_bounds__(THREADS, 4)
    bellman_ford(int first_block, const int* __restrict__ starts, const int* __restrict__ targets,
                 const T* __restrict__ lengths, int n, int m, unsigned* stale, unsigned* next_stale,
                 T* distances) {
    using Key = typename Bits<T>::type;
    // Consecutive blocks share their sources, whose distances then stay in the cache.
    const int block = first_block + blockIdx.x, lane = threadIdx.x % WARP;
    const int words = blocks_for(n, WARP), group = block / blocks_for(n, THREADS);
    const int word = block % blocks_for(n, THREADS) * WARPS + threadIdx.x / WARP;
    if (word >= words) return;
    stale += i64(group) * words;
    next_stale += i64(group) * words;
    // Lanes past the last source repeat it.
    Key* distance = reinterpret_cast<Key*>(distances) + min(group * WARP + lane, m - 1);
    const volatile Key* latest = distance;

    unsigned left = lane == 0 ? stale[word] : 0;
    if (left) stale[word] = 0;
    for (left = __shfl_sync(ALL_LANES, left, 0); left; left &= left - 1) {
        const int node = word * WARP + __ffs(left) - 1;
        if (node >= n) return;
        const int first = starts[node], end = starts[node + 1];
        const T before = Bits<T>::value(latest[i64(node) * m]);
        T best = before;
#pragma unroll 8
        for (int edge = first; edge < end; ++edge) {
            best = fmin(best, Bits<T>::value(latest[i64(targets[edge]) * m]) + lengths[edge]);
        }
        if (!__any_sync(ALL_LANES, best < before)) continue;
        atomicMin(&distance[i64(node) * m], Bits<T>::of(best));
        for (int edge = first + lane; edge < end; edge += WARP) {
            atomicOr(&next_stale[targets[edge] / WARP], 1u << targets[edge] % WARP);
        }
    }
}
