// Fibers: a stack for each CUDA thread, and a way to switch between them.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include "launch.h"

namespace emulator {

// Pages take up memory only once they are touched.
inline char* reserve(size_t size) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    return static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0));
}

class Stack {
public:
    static constexpr size_t size = 256 * 1024;

    char* bottom() {
        if (!memory) {
            char* guard = reserve(guard_size + size);
            mprotect(guard, guard_size, PROT_NONE);
            memory = guard + guard_size;
        }
        return memory;
    }

private:
    static constexpr size_t guard_size = 64 * 1024;
    char* memory = nullptr;
};

#ifdef __x86_64__

// swapcontext makes a system call at every switch. This saves only what a callee must preserve.
using Context = void*;
extern "C" void switch_context(Context* from, Context* to);

asm(R"(
    .pushsection .text
    .globl switch_context
    .hidden switch_context
switch_context:
    push %rbp
    push %rbx
    push %r12
    push %r13
    push %r14
    push %r15
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    pop %r15
    pop %r14
    pop %r13
    pop %r12
    pop %rbx
    pop %rbp
    ret
    .popsection
)");

inline void prepare_context(Context* context, char* stack, size_t size, void (*start)()) {
    constexpr int saved_registers = 6;
    // Two slots down, so that start() finds the stack aligned as if it had been called.
    void** return_address = reinterpret_cast<void**>(stack + size) - 2;
    *return_address = reinterpret_cast<void*>(start);
    *context = return_address - saved_registers;
}

#else

using Context = ucontext_t;

inline void switch_context(Context* from, Context* to) { swapcontext(from, to); }

inline void prepare_context(Context* context, char* stack, size_t size, void (*start)()) {
    getcontext(context);
    context->uc_stack = {stack, 0, size};
    makecontext(context, start, 0);
}

#endif

}  // namespace emulator
