// Each kernel has one fault. The comment on its line is the report that is expected there.
// All are launched as 2 blocks of 64 threads, on 128 zeros, with 64 ints of dynamic shared memory.

constexpr unsigned all_lanes = 0xffffffff;

struct alignas(32) Octet {
    int values[8];
};

__device__ int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void missing_barrier(int* data) {
    __shared__ int tile[64];
    tile[threadIdx.x] = 0;
    __syncthreads();
    tile[threadIdx.x] = data[global_id()];
    if (threadIdx.x == 63) data[global_id()] = tile[0];  // fault: read-after-write race
}

__global__ void overwrite_while_others_read(int* data) {
    __shared__ int value;
    if (threadIdx.x == 0) value = data[global_id()];
    __syncthreads();
    data[global_id()] = value;
    if (threadIdx.x == 63) value = 1;  // fault: write-after-read race
}

__global__ void warp_fence_for_a_block(int* data) {
    __shared__ int value;
    if (threadIdx.x == 0) value = data[global_id()];
    __syncthreads();
    if (threadIdx.x % 32 == 0) data[global_id()] = value;
    __syncwarp();
    if (threadIdx.x == 1) value = 1;  // fault: write-after-read race
}

__global__ void fence_without_the_writer(int* data) {
    if (threadIdx.x == 0) data[blockIdx.x] = 1;
    __syncwarp(threadIdx.x % 32 < 16 ? 0x0000ffff : 0xffff0000);
    if (threadIdx.x == 16) data[blockIdx.x] = 2;  // fault: write-after-write race
}

__global__ void shuffle_as_a_fence(int* data) {
    if (threadIdx.x == 0) data[blockIdx.x] = 1;
    const int value = __shfl_sync(all_lanes, 2, 0);
    if (threadIdx.x == 1) data[blockIdx.x] = value;  // fault: write-after-write race
}

__global__ void blocks_collide(int* data) {
    __syncthreads();
    data[threadIdx.x] = 1;  // fault: write-after-write race
}

__global__ void byte_inside_a_word(int* data) {
    if (global_id() == 0) data[5] = 1;
    char* bytes = reinterpret_cast<char*>(data);
    if (global_id() == 1) bytes[22] = 1;  // fault: write-after-write race
}

__global__ void plain_read_beside_atomics(int* data) {
    if (global_id() == 0) atomicAdd(data, 1);
    if (global_id() == 1) data[1] = data[0];  // fault: read-after-atomic race
}

__global__ void plain_write_beside_atomics(int* data) {
    atomicAdd(data, 1);
    if (global_id() == 127) data[0] = 0;  // fault: write-after-atomic race
}

__global__ void volatile_read_beside_a_plain_write(volatile int* data) {
    if (global_id() == 0) data[0] = 1;
    if (global_id() == 1) data[1] = data[0];  // fault: read-after-write race
}

__global__ void read_past_the_end(int* data) {
    if (global_id() == 127) data[0] = data[global_id() + 1];  // fault: out-of-bounds read
}

__global__ void write_before_the_start(int* data) {
    data[global_id() - 1] = 1;  // fault: out-of-bounds write
}

__global__ void overrun_a_row(int* data) {
    __shared__ int tile[64][4];
    tile[0][threadIdx.x] = data[0];  // fault: out-of-bounds array index
}

__global__ void overrun_shared_by_pointer(int* data) {
    __shared__ int first[64];
    __shared__ int second[64];
    int* tile = data[0] == 0 ? first : second;
    tile[threadIdx.x + 1] = 1;  // fault: out-of-bounds write
}

__global__ void overrun_dynamic_shared(int*) {
    extern __shared__ int dynamic[];
    dynamic[threadIdx.x + 1] = 1;  // fault: out-of-bounds write
}

__global__ void misaligned_vector(int* data) {
    if (global_id() != 0) return;
    const Octet octet = *reinterpret_cast<Octet*>(data + 4);  // fault: misaligned access
    data[0] = octet.values[0] + octet.values[7];
}

__device__ Octet doubled(Octet octet) {
    for (int& value : octet.values) value *= 2;
    return octet;
}

__global__ void struct_through_a_call(int* data) {
    if (global_id() != 0) return;
    Octet* octets = reinterpret_cast<Octet*>(data);
    octets[16] = doubled(doubled(octets[0]));  // fault: out-of-bounds write
}

__global__ void left_by_an_earlier_block(int* data) {
    __shared__ int tile[64];
    if (blockIdx.x == 0) tile[threadIdx.x] = 1;
    data[global_id()] = tile[threadIdx.x];  // fault: read of unwritten shared memory
}

__global__ void count_from_garbage(int*) {
    __shared__ int count;
    atomicAdd(&count, 1);  // fault: read of unwritten shared memory
}

__global__ void barriers_in_two_branches(int*) {
    if (threadIdx.x < 32) {
        __syncthreads();
    } else {
        __syncthreads();  // fault: divergent barrier
    }
}

__global__ void shuffle_in_a_branch(int* data) {
    if (threadIdx.x < 16) data[global_id()] = __shfl_sync(all_lanes, 1, 0);  // fault: warp deadlock
    __syncthreads();
}

__global__ void outside_its_mask(int*) {
    __syncwarp(1);  // fault: lane missing from its own mask
}

__global__ void index_overflow(int* data) {
    data[global_id()] = global_id() * (1 << 30);  // fault: signed integer overflow
}

__global__ void divide_by_zero(int* data) {
    data[global_id()] = 7 / data[global_id()];  // fault: integer division by zero
}
