// Gives Python a kernel's signature and a way to call it. Both come from the C++ type system,
// so nothing has to parse a declaration. abi.py mirrors the structs.
#pragma once

#include <type_traits>
#include <utility>

namespace emulator {

struct Parameter {
    char kind;  // NumPy's letter for the type or, for a pointer, for what it points to
    bool is_pointer;
    bool is_const;
    int size;
};

struct Entry {
    void (*invoke)(void** arguments);
    const Parameter* parameters;
    int parameter_count;
};

template <class T>
constexpr char kind_of() {
    if constexpr (std::is_enum_v<T>) return kind_of<std::underlying_type_t<T>>();
    if (std::is_same_v<T, bool>) return 'b';
    if (std::is_floating_point_v<T>) return 'f';
    if (std::is_signed_v<T>) return 'i';
    if (std::is_unsigned_v<T>) return 'u';
    return 'V';
}

template <class T>
constexpr Parameter describe() {
    using Target = std::remove_pointer_t<T>;
    using Value = std::remove_cv_t<Target>;
    using Sized = std::conditional_t<std::is_void_v<Value>, char, Value>;
    return {kind_of<Value>(), std::is_pointer_v<T>, std::is_const_v<Target>, sizeof(Sized)};
}

template <auto kernel, class = decltype(kernel)>
struct Adapter;

template <auto kernel, class... Types>
struct Adapter<kernel, void (*)(Types...)> {
    // The arguments lie in host memory, which the checker would call out of bounds.
    template <std::size_t... index>
    __attribute__((no_sanitize("thread"))) static void unpack(void** arguments,
                                                              std::index_sequence<index...>) {
        kernel(*static_cast<Types*>(arguments[index])...);
    }

    static void invoke(void** arguments) { unpack(arguments, std::index_sequence_for<Types...>{}); }

    // One spare element, since an array cannot be empty.
    static constexpr Parameter parameters[] = {describe<Types>()..., {}};
    static constexpr Entry entry = {invoke, parameters, sizeof...(Types)};
};

}  // namespace emulator
