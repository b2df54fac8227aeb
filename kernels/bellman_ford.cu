// Shortest paths by Bellman-Ford with a source in each lane: the twin of the CPU's kernel.
//
// A warp owns 32 sources, which are 32 columns of out[node][source], so every read of a distance is
// coalesced and a lane touches no column but its own. It relaxes the nodes in place, in the given
// order, forwards and backwards by turns, until nothing changes.
//
// The graph's rows come in that order: `nodes` names each, and `target_groups` says in which group
// of 32 rows an edge ends. Dynamic shared memory holds, for each warp, a bit for each group that is
// stale: a neighbour of one of its nodes has got nearer since its last visit.
#include "common.cuh"

template <class T>
__global__ void __launch_bounds__(THREADS, 4)
    bellman_ford(const int* __restrict__ starts, const int* __restrict__ targets,
                 const T* __restrict__ lengths, const int* __restrict__ target_groups,
                 const int* __restrict__ nodes, const int* __restrict__ sources, int n, int m,
                 T* out) {
    extern __shared__ unsigned stale_groups[];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    // Neighbouring warps go to different blocks, so that few sources still fill the card.
    const int column = (warp * gridDim.x + blockIdx.x) * WARP + lane;
    if (column - lane >= m) return;
    const bool active = column < m;
    const int groups = (n + WARP - 1) / WARP, words = (groups + WARP - 1) / WARP;
    unsigned* stale = stale_groups + warp * words;
    T* distance = out + column;

    for (int word = lane; word < words; word += WARP) stale[word] = ALL_LANES;
    if (active) {
        const int source = sources[column];
        for (int node = 0; node < n; ++node) {
            distance[i64(node) * m] = node == source ? T(0) : infinity<T>();
        }
    }

    for (bool forwards = true, changed = true; changed; forwards = !forwards) {
        changed = false;
        for (int step = 0; step < groups; ++step) {
            const int group = forwards ? step : groups - 1 - step;
            const unsigned bit = 1u << group % WARP;
            __syncwarp();
            unsigned word = 0;
            if (lane == 0) {
                word = stale[group / WARP];
                stale[group / WARP] = word & ~bit;
            }
            __syncwarp();
            if (!(__shfl_sync(ALL_LANES, word, 0) & bit)) continue;

            const int size = min(WARP, n - group * WARP);
            for (int member = 0; member < size; ++member) {
                const int row = group * WARP + (forwards ? member : size - 1 - member);
                const int first = starts[row], end = starts[row + 1];
                bool nearer = false;
                if (active) {
                    T& own = distance[i64(nodes[row]) * m];
                    const T before = own;
                    T best = before;
#pragma unroll 8
                    for (int edge = first; edge < end; ++edge) {
                        best = fmin(best, distance[i64(targets[edge]) * m] + lengths[edge]);
                    }
                    nearer = best < before;
                    if (nearer) own = best;
                }
                if (!__any_sync(ALL_LANES, nearer)) continue;
                changed = true;
                for (int edge = first + lane; edge < end; edge += WARP) {
                    atomicOr(&stale[target_groups[edge] / WARP], 1u << target_groups[edge] % WARP);
                }
            }
        }
    }
}
