// Runs a grid, one block at a time. Each thread runs until it has to wait for others.
#pragma once

#include "checker.h"
#include "fault.h"
#include "fiber.h"
#include "ordering.h"

extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
}

namespace emulator {

class Scheduler {
public:
    void run(const Launch& request) {
        launch = &request;
        gridDim = launch->grid;
        blockDim = launch->block;
        thread_count = volume(blockDim);
        for (int id = 0; id < thread_count; ++id) threads[id].index = unflatten(id, blockDim);

        ordering.start_launch();
        for (size_t turn = 0; turn < volume(gridDim); ++turn) run_block(launch->block_order[turn]);
    }

    int lane() const { return current % warp_size; }

    int wait_at_barrier(int line, bool vote, const void* site) {
        threads[current].barrier_line = line;
        votes += vote;
        return suspend(State::at_barrier, site);
    }

    unsigned long long wait_for_warp(WarpRequest request, const void* site) {
        if (!(request.mask >> lane() & 1)) fail("lane missing from its own mask", site);
        threads[current].request = request;
        return suspend(State::in_warp_operation, site);
    }

private:
    enum class State { ready, at_barrier, in_warp_operation, finished };

    struct Thread {
        Context context;
        Stack stack;
        uint3 index;
        State state;
        const void* site;
        int barrier_line;
        WarpRequest request;
        unsigned long long result;
    };

    static size_t volume(uint3 shape) { return size_t{shape.x} * shape.y * shape.z; }

    static uint3 unflatten(unsigned id, uint3 shape) {
        return {id % shape.x, id / shape.x % shape.y, id / shape.x / shape.y};
    }

    static void run_thread();

    void run_block(unsigned block) {
        fault.block = block;
        blockIdx = unflatten(block, gridDim);
        votes = 0;
        ordering.start_block(thread_count);
        for (int id = 0; id < thread_count; ++id) {
            // Stacks that all began at a page boundary would fight over the same cache sets.
            const size_t stagger = id % 64 * 64;
            Thread& thread = threads[id];
            thread.state = State::ready;
            prepare_context(&thread.context, thread.stack.bottom(), Stack::size - stagger,
                            run_thread);
        }

        do {
            for (int turn = 0; turn < thread_count; ++turn) resume(launch->thread_order[turn]);
        } while (release_warps() || release_barrier());
    }

    void resume(int id) {
        Thread& thread = threads[id];
        if (thread.state != State::ready) return;
        current = id;
        fault.thread = id;
        threadIdx = thread.index;
        ordering.switch_to(id);
        checker.switch_to(thread.stack.bottom());
        switch_context(&own_context, &thread.context);
    }

    unsigned long long suspend(State state, const void* site) {
        Thread& thread = threads[current];
        thread.state = state;
        thread.site = site;
        switch_context(&thread.context, &own_context);
        return thread.result;
    }

    // Completes each warp operation whose lanes have all arrived, and says if there was one.
    bool release_warps() {
        bool released = false;
        for (int id = 0; id < thread_count; ++id) {
            if (threads[id].state != State::in_warp_operation) continue;
            const int first_thread = id - id % warp_size;
            const WarpRequest request = threads[id].request;
            const unsigned lanes = gather(first_thread, request);
            if (lanes == 0) continue;

            Thread* warp = threads + first_thread;
            for (int lane = 0; lane < warp_size; ++lane) {
                if (!(lanes >> lane & 1)) continue;
                warp[lane].result = answer(warp[lane].request, warp, lanes);
                warp[lane].state = State::ready;
            }
            if (request.operation == WarpOperation::fence) ordering.pass_fence(first_thread, lanes);
            released = true;
        }
        return released;
    }

    // The lanes that take part, or none if one is yet to come. Nobody waits for an exited lane.
    unsigned gather(int first_thread, WarpRequest request) const {
        unsigned lanes = 0;
        for (int lane = 0; lane < warp_size && first_thread + lane < thread_count; ++lane) {
            const Thread& thread = threads[first_thread + lane];
            if (!(request.mask >> lane & 1) || thread.state == State::finished) continue;
            const bool has_arrived = thread.state == State::in_warp_operation &&
                                     thread.request.operation == request.operation &&
                                     thread.request.mask == request.mask;
            if (!has_arrived) return 0;
            lanes |= 1u << lane;
        }
        return lanes;
    }

    static unsigned long long answer(WarpRequest request, const Thread* warp, unsigned lanes) {
        switch (request.operation) {
            case WarpOperation::shuffle:
                // An absent lane's value is undefined, which is harmless until it is used.
                if (!(lanes >> request.source_lane & 1)) return ~0ull;
                return warp[request.source_lane].request.value;
            case WarpOperation::ballot:
                return lanes_holding(true, warp, lanes);
            case WarpOperation::match:
                return lanes_holding(request.value, warp, lanes);
            default:
                return 0;
        }
    }

    static unsigned lanes_holding(unsigned long long value, const Thread* warp, unsigned lanes) {
        unsigned holders = 0;
        for (int lane = 0; lane < warp_size; ++lane) {
            holders |= unsigned{warp[lane].request.value == value} << lane;
        }
        return holders & lanes;
    }

    // Called when no thread can run: all that have not exited must be at one and the same barrier.
    bool release_barrier() {
        int first_waiter = nobody;
        for (int id = 0; id < thread_count; ++id) {
            Thread& thread = threads[id];
            if (thread.state == State::finished) continue;
            fault.thread = id;
            if (thread.state == State::in_warp_operation) fail("warp deadlock", thread.site);

            if (first_waiter == nobody) first_waiter = id;
            if (thread.barrier_line != threads[first_waiter].barrier_line) {
                fault.other_thread = first_waiter;
                fault.other_site = threads[first_waiter].site;
                fail("divergent barrier", thread.site);
            }
            thread.result = votes;
            thread.state = State::ready;
        }
        votes = 0;
        ordering.pass_barrier();
        return first_waiter != nobody;
    }

    const Launch* launch;
    Context own_context;
    Thread threads[max_threads];
    int thread_count;
    int current;
    int votes;
};

inline Scheduler scheduler;

inline void Scheduler::run_thread() {
    scheduler.launch->invoke(scheduler.launch->arguments);
    scheduler.suspend(State::finished, nullptr);
}

}  // namespace emulator
