// The integer kernels' leaf loops: all that is dispatched.
#pragma once

#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/type_list.hpp"
#include "xquant/kernels/conv_int/packed_convolution.hpp"
#include "xquant/kernels/elementwise/elementwise_loops.hpp"
#include "xquant/kernels/elementwise/rescale_loop.hpp"
#include "xquant/kernels/elementwise/softmax_loop.hpp"
#include "xquant/kernels/elementwise/table_loop.hpp"
#include "xquant/kernels/integer/operand.hpp"
#include "xquant/kernels/pool/pool_loop.hpp"
#include "xquant/simd/dispatch.hpp"

namespace xq::detail::integer {

struct layer;

inline namespace XQUANT_ISA {

template <class Rounding>
using loops_with = type_list<finish_loop<Rounding>, binary_loop<Rounding, true>, binary_loop<Rounding, false>,
                             rescale_loop<Rounding>, pool_loop<Rounding>>;

using loops =
    decltype(type_list<packed_sizes_loop<dot_lanes>, pack_panels_loop<dot_lanes>, packed_convolution_loop<dot_lanes>,
                       table_loop<element_lanes>, softmax_loop<element_lanes>>{} +
             loops_with<single_rounding>{} + loops_with<double_rounding>{} + loops_with<float_rounding>{});

// The lanes, as a name that makes a template's loops wait until it is used.
template <class Dependent>
using lanes_for = std::conditional_t<sizeof(Dependent) != 0, dot_lanes, void>;

template <class Loop>
XQUANT_INLINE auto best() noexcept {
    return best_kernel<Loop, layer>(loops{});
}

// Inline, so that a constexpr job brings in one form of the loop and no other.
template <class Loop, class Job, class... Buffers>
XQUANT_INLINE void run_share(const Job& job, part share, Buffers... buffers) noexcept {
    const interval mine = my_share(job.count, job.unit, share);
    if (mine.first == mine.last) return;
    if constexpr (specialises)
        Loop::form_for(job)(job, buffers..., mine.first, mine.last);
    else
        best<Loop>()(job, buffers..., mine.first, mine.last);
}

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
