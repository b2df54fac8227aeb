// k-means for a batch of runs: every restart of every cell, in two launches.
//
// A block owns a run from its first centre to convergence, so the host never waits on an iteration.
// Run r clusters the n columns of `dimensions[r]` rows of `table`, from row `first_rows[r]`: the
// cells of one embedding share its leading rows, and lanes read consecutive points.
// Every sum runs in a fixed order, so results repeat exactly.
//
// A run's centres are stored by feature, [max_dimensions][width]; width is a multiple of GROUP.
#include "common.cuh"

constexpr int GROUP = 8;   // centres, or k-means++ candidates, that a thread measures at once
constexpr int POINTS = 2;  // points that a thread measures at once, a warp apart
constexpr int WARP_SPAN = WARP * POINTS;
// Two candidates that serve only each other tie exactly; the order of a sum must not decide it.
constexpr double CLEARLY_LESS = 1 - 1e-12;

// Squared distances from the points first, first + WARP... to GROUP centres, in registers.
template <class T>
__device__ __forceinline__ void measure(const T* __restrict__ features, int n, int dimensions,
                                        int first, const T* centres, int width,
                                        T (&distance)[POINTS][GROUP]) {
#pragma unroll
    for (int i = 0; i < POINTS; ++i) {
#pragma unroll
        for (int c = 0; c < GROUP; ++c) distance[i][c] = 0;
    }
#pragma unroll 4
    for (int feature = 0; feature < dimensions; ++feature) {
        const Quad<T>* quads = reinterpret_cast<const Quad<T>*>(centres + i64(feature) * width);
        const Quad<T> centre[2] = {quads[0], quads[1]};
#pragma unroll
        for (int i = 0; i < POINTS; ++i) {
            const T value = features[i64(feature) * n + min(first + i * WARP, n - 1)];
#pragma unroll
            for (int c = 0; c < GROUP; ++c) {
                const T difference = value - centre[c / 4].at[c % 4];
                distance[i][c] = fma(difference, difference, distance[i][c]);
            }
        }
    }
}

__device__ __forceinline__ double warp_sum(double value) {
    for (int offset = WARP / 2; offset; offset /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, offset);
    }
    return value;
}

__device__ __forceinline__ double sum_of(const double* values, int count) {
    double sum = 0;
    for (int i = 0; i < count; ++i) sum += values[i];
    return sum;
}

// The point at `fraction` of the total weight, given the weight of each thread's `share` of points.
template <class T>
__device__ int draw_point(const T* weights, const double* share_weights, int share, int n,
                          double fraction) {
    double left = fraction * sum_of(share_weights, THREADS);
    int owner = 0;
    while (owner < THREADS - 1 && share_weights[owner] <= left) left -= share_weights[owner++];
    int point = min(owner * share, n - 1);
    while (point < n - 1 && weights[point] <= left) left -= weights[point++];
    return point;
}

// Greedy k-means++: each centre is the best of `trials` points drawn by squared distance.
// `draws` holds uniform numbers, [run][clusters][trials]. Scratch space: `candidates`,
// [run][max_dimensions][GROUP], and `closest`, [run][trials][n].
template <class T>
__global__ void __launch_bounds__(THREADS, 2)
    kmeans_seed(const T* __restrict__ table, const int* __restrict__ first_rows,
                const int* __restrict__ dimensions, const double* __restrict__ draws, int n,
                int clusters, int trials, int max_dimensions, int width, T* candidates, T* closest,
                T* __restrict__ centres) {
    __shared__ double share_weights[THREADS], potentials[GROUP][WARPS];
    __shared__ int drawn[GROUP];
    const i64 run = blockIdx.x;
    const T* features = table + i64(first_rows[run]) * n;
    const int d = dimensions[run], lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const int share = (n + THREADS - 1) / THREADS;
    draws += run * clusters * trials;
    candidates += run * max_dimensions * GROUP;
    closest += run * trials * n;
    centres += run * max_dimensions * width;

    const T* weights = nullptr;  // each point's squared distance to its closest centre so far
    for (int cluster = 0; cluster < clusters; ++cluster) {
        if (threadIdx.x < GROUP) {
            const double draw = draws[cluster * trials + min(int(threadIdx.x), trials - 1)];
            drawn[threadIdx.x] =
                weights ? draw_point(weights, share_weights, share, n, draw) : int(draws[0] * n);
        }
        __syncthreads();

        for (int entry = threadIdx.x; entry < d * GROUP; entry += THREADS) {
            candidates[entry] = features[i64(entry / GROUP) * n + drawn[entry % GROUP]];
        }
        __syncthreads();

        double potential[GROUP] = {};
        for (int first = warp * WARP_SPAN + lane; first < n; first += WARPS * WARP_SPAN) {
            T distance[POINTS][GROUP];
            measure(features, n, d, first, candidates, GROUP, distance);
#pragma unroll
            for (int i = 0; i < POINTS; ++i) {
                const int point = first + i * WARP;
                if (point >= n) continue;
                const T before = weights ? weights[point] : infinity<T>();
#pragma unroll
                for (int trial = 0; trial < GROUP; ++trial) {
                    const T after = fmin(before, distance[i][trial]);
                    if (trial < trials) closest[i64(trial) * n + point] = after;
                    potential[trial] += after;
                }
            }
        }
#pragma unroll
        for (int trial = 0; trial < GROUP; ++trial) {
            const double sum = warp_sum(potential[trial]);
            if (lane == 0) potentials[trial][warp] = sum;
        }
        __syncthreads();

        int best = 0;
        double lowest = infinity<double>();
        for (int trial = 0; trial < trials; ++trial) {
            const double sum = sum_of(potentials[trial], WARPS);
            if (sum < lowest * CLEARLY_LESS) {
                lowest = sum;
                best = trial;
            }
        }
        for (int feature = threadIdx.x; feature < d; feature += THREADS) {
            centres[i64(feature) * width + cluster] = candidates[feature * GROUP + best];
        }
        weights = closest + i64(best) * n;
        const int first = threadIdx.x * share, end = min(first + share, n);
        double share_weight = 0;
        for (int point = first; point < end; ++point) share_weight += weights[point];
        share_weights[threadIdx.x] = share_weight;
        __syncthreads();
    }
}

// Lloyd's iterations, until no point changes cluster. A warp owns a range of points and lists those
// that moved; then a thread owns one coordinate of one centre and goes through the lists, so late
// iterations cost almost nothing beyond the distances. A centre with no points stays where it is.
// `labels` starts at -1. Scratch space: `sums` and `sizes`, zeroed and shaped like the centres, and
// `moves`, [run][n][3]: a point, its old cluster and its new one.
template <class T>
__global__ void __launch_bounds__(THREADS, 2)
    kmeans_lloyd(const T* __restrict__ table, const int* __restrict__ first_rows,
                 const int* __restrict__ dimensions, int n, int clusters, int max_dimensions,
                 int width, int max_iterations, T* centres, double* sums, int* sizes, int* moves,
                 int* labels, double* __restrict__ inertias, int* __restrict__ iterations) {
    __shared__ int move_counts[WARPS];
    __shared__ double warp_inertias[WARPS];
    const i64 run = blockIdx.x;
    const T* features = table + i64(first_rows[run]) * n;
    const int d = dimensions[run], lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const int range = (n + WARPS * WARP_SPAN - 1) / (WARPS * WARP_SPAN) * WARP_SPAN;
    centres += run * max_dimensions * width;
    sums += run * max_dimensions * width;
    sizes += run * max_dimensions * width;
    moves += run * n * 3;
    labels += run * n;

    int iteration = 1;
    for (;; ++iteration) {
        int moved = 0;
        double inertia = 0;
        for (int base = warp * range; base < min((warp + 1) * range, n); base += WARP_SPAN) {
            T lowest[POINTS];
            int nearest[POINTS] = {};
#pragma unroll
            for (int i = 0; i < POINTS; ++i) lowest[i] = infinity<T>();
            for (int group = 0; group < clusters; group += GROUP) {
                T distance[POINTS][GROUP];
                measure(features, n, d, base + lane, centres + group, width, distance);
#pragma unroll
                for (int i = 0; i < POINTS; ++i) {
#pragma unroll
                    for (int c = 0; c < GROUP; ++c) {
                        if (group + c < clusters && distance[i][c] < lowest[i]) {
                            lowest[i] = distance[i][c];
                            nearest[i] = group + c;
                        }
                    }
                }
            }
#pragma unroll
            for (int i = 0; i < POINTS; ++i) {
                const int point = base + lane + i * WARP;
                const int before = point < n ? labels[point] : nearest[i];
                if (point < n) inertia += lowest[i];
                const unsigned movers = __ballot_sync(ALL_LANES, before != nearest[i]);
                if (before != nearest[i]) {
                    const int slot = moved + __popc(movers & ((1u << lane) - 1));
                    int* move = moves + 3 * (warp * range + slot);
                    move[0] = point;
                    move[1] = before;
                    move[2] = labels[point] = nearest[i];
                }
                moved += __popc(movers);
            }
        }
        inertia = warp_sum(inertia);
        if (lane == 0) {
            move_counts[warp] = moved;
            warp_inertias[warp] = inertia;
        }
        if (!__syncthreads_or(moved) || iteration == max_iterations) break;

        for (int entry = threadIdx.x; entry < d * clusters; entry += THREADS) {
            const int feature = entry / clusters, cluster = entry % clusters;
            const i64 at = i64(feature) * width + cluster;
            double sum = sums[at];
            int size = sizes[at];
            for (int lister = 0; lister < WARPS; ++lister) {
#pragma unroll 4
                for (int slot = 0; slot < move_counts[lister]; ++slot) {
                    const int* move = moves + 3 * (lister * range + slot);
                    const int sign = (move[2] == cluster) - (move[1] == cluster);
                    // Loading whatever the sign lets several loads be in flight at once.
                    sum += sign * double(features[i64(feature) * n + move[0]]);
                    size += sign;
                }
            }
            sums[at] = sum;
            sizes[at] = size;
            if (size) centres[at] = sum / size;
        }
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        inertias[run] = sum_of(warp_inertias, WARPS);
        iterations[run] = iteration;
    }
}
