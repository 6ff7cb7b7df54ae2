// A table of leaf loops for each instruction set. A loop is a struct with a static `run`, whose signature names nothing
// from an instruction set's namespace. Every unit lists the same loops in the same order, so a place in the list is a
// name that they all share.
#pragma once

#include <cstddef>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/type_list.hpp"
#include "xquant/simd/cpu.hpp"

namespace xq::detail {

using any_loop = void (*)();

// Defined by the dispatch unit of that level. Layer is a tag for a list of loops.
template <class Layer, dispatch_level Level>
any_loop dispatched_loop(int place) noexcept;

inline namespace XQUANT_ISA {

// What a dispatch unit defines dispatched_loop with.
template <class... Loops>
XQUANT_INLINE any_loop loop_at(type_list<Loops...> /*list*/, int place) noexcept {
    static const any_loop table[]{reinterpret_cast<any_loop>(&Loops::run)...};
    return table[place];
}

template <class Layer>
XQUANT_INLINE any_loop loop_for_processor(int place) noexcept {
    switch (level_to_run()) {
        case dispatch_level::avx512:
            return dispatched_loop<Layer, dispatch_level::avx512>(place);
        case dispatch_level::avx2:
            return dispatched_loop<Layer, dispatch_level::avx2>(place);
        default:
            return dispatched_loop<Layer, dispatch_level::baseline>(place);
    }
}

// Loop::run for this processor. Of a loop that the dispatch units have, the caller's object holds no copy.
template <class Loop, class Layer, class... Loops>
XQUANT_INLINE decltype(&Loop::run) best_loop(type_list<Loops...> /*list*/) noexcept {
    constexpr int place = index_among<Loop, Loops...>;
    if constexpr (dispatches && place < int{sizeof...(Loops)}) {
        return reinterpret_cast<decltype(&Loop::run)>(loop_for_processor<Layer>(place));
    } else {
        return &Loop::run;
    }
}

// The same for a list of the kernels' loops, whose units a program asks for apart from the codec's.
template <class Loop, class Layer, class... Loops>
XQUANT_INLINE decltype(&Loop::run) best_kernel(type_list<Loops...> /*list*/) noexcept {
    constexpr int place = index_among<Loop, Loops...>;
    if constexpr (dispatches_kernels && place < int{sizeof...(Loops)}) {
        const bool has_vnni = kernel_level_to_run() == dispatch_level::avx512_vnni;
        return reinterpret_cast<decltype(&Loop::run)>(
            has_vnni ? dispatched_loop<Layer, dispatch_level::avx512_vnni>(place) : loop_for_processor<Layer>(place));
    } else {
        return &Loop::run;
    }
}

// The level that a dispatch unit is compiled for.
inline constexpr dispatch_level unit_level = [] {
    if (width<narrow_floats> == 16) return dispatch_level::avx512;
    return width<narrow_floats> == 8 ? dispatch_level::avx2 : dispatch_level::baseline;
}();
inline constexpr dispatch_level kernel_unit_level =
    unit_level == dispatch_level::avx512 && has_u8s8_dot ? dispatch_level::avx512_vnni : unit_level;

}  // namespace XQUANT_ISA
}  // namespace xq::detail
