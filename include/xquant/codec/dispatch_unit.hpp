// The whole of a dispatch unit: one file that includes this is compiled for SSE2, for AVX2 and for AVX-512.
#pragma once

#include "xquant/core/require_cpp20.hpp"

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/simd/x86/unit_features.hpp"

namespace xq::detail {

template <>
// NOLINTNEXTLINE(misc-definitions-in-headers): each program has one unit for each level
any_loop dispatched_loop<codec_layer, unit_level>(int place) noexcept {
    return loop_at(codec_loops{}, place);
}

}  // namespace xq::detail
