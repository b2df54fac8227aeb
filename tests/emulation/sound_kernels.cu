// Correct kernels, which between them use all of the CUDA that the emulator provides.

constexpr unsigned all_lanes = 0xffffffff;

template <class T>
struct alignas(4 * sizeof(T)) Quad {
    T values[4];
};

template <class T>
__device__ __forceinline__ T block_sum(T value) {
    __shared__ T partial[32];
#pragma unroll
    for (int offset = 16; offset > 0; offset /= 2) {
        value += __shfl_down_sync(all_lanes, value, offset);
    }
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    T total = 0;
    for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) total += partial[warp];
    return total;
}

template <class T>
__global__ void __launch_bounds__(64) row_sums(const T* __restrict__ rows, T* __restrict__ sums) {
    const auto quad = reinterpret_cast<const Quad<T>*>(rows)[blockIdx.x * blockDim.x + threadIdx.x];
    const auto pair = [&](int first) { return quad.values[first] + quad.values[first + 1]; };
    const T total = block_sum(pair(0) + pair(2));
    if (threadIdx.x == 0) sums[blockIdx.x] = total;
}

extern "C" __global__ void reverse(const int* source, int* target, int count) {
    extern __shared__ __align__(16) unsigned char storage[];
    int* staged = reinterpret_cast<int*>(storage);
    staged[threadIdx.x] = __ldg(source + threadIdx.x);
    __syncthreads();
    target[threadIdx.x] = staged[count - 1 - threadIdx.x];
}

__global__ void number_bytes(unsigned char* bytes) {
    const int block = blockIdx.y * gridDim.x + blockIdx.x;
    const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const int id = block * blockDim.x * blockDim.y * blockDim.z + thread;
    bytes[id] = id;
}

__global__ void collectives(long long* rows) {
    __shared__ alignas(16) int mailbox[32];
    const int lane = threadIdx.x;
    const long long wide = static_cast<long long>(lane) << 40;
    mailbox[lane] = lane;
    __syncwarp();
    rows[0 * 32 + lane] = mailbox[31 - lane];
    rows[1 * 32 + lane] = __shfl_sync(all_lanes, wide, 3, 8) >> 40;
    rows[2 * 32 + lane] = __shfl_up_sync(all_lanes, float(lane), 2);
    rows[3 * 32 + lane] = __shfl_down_sync(all_lanes, double(lane), 2, 16);
    rows[4 * 32 + lane] = __shfl_xor_sync(all_lanes, lane, 5);
    rows[5 * 32 + lane] = __ballot_sync(all_lanes, lane % 2);
    rows[6 * 32 + lane] = __match_any_sync(all_lanes, lane / 4);
    rows[7 * 32 + lane] = __any_sync(all_lanes, lane == 9) + 2 * __all_sync(all_lanes, lane != 9);
    rows[8 * 32 + lane] = __syncthreads_count(lane < 5);
    rows[9 * 32 + lane] = __syncthreads_or(lane == 31);
    rows[10 * 32 + lane] = __popc(lane) + 100 * __ffs(lane) + 10000 * __clz(lane);
}

__global__ void atomics(unsigned long long* cells) {
    const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(cells + 0, id);
    atomicMin(cells + 1, id + 3);
    atomicMax(cells + 2, id);
    atomicOr(cells + 3, 1ull << id);
    atomicAnd(cells + 4, ~(1ull << id / 2));
    atomicExch(cells + 5, 7);
    const auto seen = *static_cast<volatile unsigned long long*>(cells + 6);
    atomicCAS(cells + 6, seen, seen + 1);
}

template <class T>
__global__ void arithmetic(T x, T* results) {
    results[0] = fmin(x, T(__int_as_float(0x7fffffff)));
    results[1] = max(fabs(-x), T(1));
    results[2] = fma(sqrt(x), exp(x), expm1(x));
    results[3] = sizeof(sqrt(x));
    if constexpr (sizeof(T) == 4) {
        results[4] = __fadd_rn(__fmul_rn(x, x), __uint_as_float(__float_as_uint(x)));
    } else {
        results[4] = __dadd_rn(__dmul_rn(x, x), __longlong_as_double(__double_as_longlong(x)));
    }
}

__global__ void record_arrivals(int* count, int* arrivals) {
    arrivals[atomicAdd(count, 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}
