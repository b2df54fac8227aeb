// Abandons a launch at its first fault, be it found by the checker or by the processor.
#pragma once

#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include <iterator>

#include "launch.h"

namespace emulator {

// The scheduler keeps the block and thread up to date; a caller of fail() may add details first.
inline Fault fault;
inline sigjmp_buf escape;

[[noreturn]] inline void fail(const char* what, const void* site) {
    fault.what = what;
    fault.site = site;
    siglongjmp(escape, 1);
}

[[noreturn]] inline void fail_at(uintptr_t address, const char* what, const void* site) {
    fault.address = address;
    fail(what, site);
}

// While it lives, a crash in a kernel is a fault, and not the end of the process.
class CrashGuard {
public:
    CrashGuard() {
        // The handler needs a stack of its own, since the crash may be a stack overflow.
        const stack_t stack = {handler_stack, 0, sizeof handler_stack};
        sigaltstack(&stack, &previous_stack);

        struct sigaction action = {};
        action.sa_sigaction = on_crash;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        for (size_t i = 0; i < std::size(signals); ++i) {
            sigaction(signals[i], &action, &previous_actions[i]);
        }
    }

    ~CrashGuard() {
        for (size_t i = 0; i < std::size(signals); ++i) {
            sigaction(signals[i], &previous_actions[i], nullptr);
        }
        sigaltstack(&previous_stack, nullptr);
    }

private:
    static void on_crash(int signal, siginfo_t*, [[maybe_unused]] void* context) {
        const char* site = nullptr;
#ifdef __x86_64__
        // Like a return address, a site lies just past the instruction that it stands for.
        const auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
        site = reinterpret_cast<const char*>(registers[REG_RIP]) + 1;
#endif
        fail(signal == SIGFPE ? "integer division by zero" : "illegal access or instruction", site);
    }

    static constexpr int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    static inline char handler_stack[64 * 1024];
    struct sigaction previous_actions[std::size(signals)];
    stack_t previous_stack;
};

}  // namespace emulator
