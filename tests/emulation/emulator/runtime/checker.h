// Finds the region that each access of a kernel falls in, or reports it as out of bounds.
#pragma once

#include <vector>

#include "fiber.h"
#include "shadow.h"

// The linker's marks for the two ends of this library.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];

namespace emulator {

class Checker {
public:
    void start_launch(const Launch& launch) {
        active = launch.checked;
        for (int i = 0; i < launch.region_count; ++i) shadows.emplace_back(launch.regions[i]);
        std::fill(std::begin(last_hit), std::end(last_hit), nullptr);
    }

    void end_launch() {
        active = false;
        shadows.clear();
    }

    void switch_to(const char* stack_bottom) { stack = reinterpret_cast<uintptr_t>(stack_bottom); }

    template <Access access>
    void check(const volatile void* pointer, size_t size, const void* site) {
        const auto address = reinterpret_cast<uintptr_t>(pointer);
        if (address - stack < Stack::size || !active) return;

        // An instruction nearly always goes back to the region that it touched last.
        Shadow*& shadow = last_hit[reinterpret_cast<uintptr_t>(site) / 4 % std::size(last_hit)];
        if (!shadow || !shadow->contains(address, size)) shadow = find(address, size);
        if (shadow) return shadow->record<access>(address, size, site);

        constexpr bool reads = access == Access::read || access == Access::volatile_read;
        if (reads && is_constant(address)) return;
        fail_at(address, reads ? "out-of-bounds read" : "out-of-bounds write", site);
    }

private:
    Shadow* find(uintptr_t address, size_t size) {
        for (Shadow& shadow : shadows) {
            if (shadow.contains(address, size)) return &shadow;
        }
        return nullptr;
    }

    static bool is_constant(uintptr_t address) {
        return address >= reinterpret_cast<uintptr_t>(__ehdr_start) &&
               address < reinterpret_cast<uintptr_t>(_end);
    }

    bool active = false;
    uintptr_t stack = 0;
    std::vector<Shadow> shadows;
    Shadow* last_hit[1024] = {};
};

inline Checker checker;

}  // namespace emulator
