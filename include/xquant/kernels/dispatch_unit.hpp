// The whole of a dispatch unit for the kernels: one file that includes this is compiled for SSE2, for AVX2, for
// AVX-512, and for AVX-512 with VNNI.
#pragma once

#include "xquant/core/require_cpp20.hpp"

#define XQUANT_KERNELS_UNIT

#include "xquant/kernels/gemm_compressed/loops.hpp"
#include "xquant/kernels/microkernels_f32.hpp"
#include "xquant/kernels/microkernels_int.hpp"
#include "xquant/simd/dispatch.hpp"
#include "xquant/simd/x86/unit_features.hpp"

namespace xq::detail {

// NOLINTBEGIN(misc-definitions-in-headers): each program has one unit for each level

template <>
any_loop dispatched_loop<weights_layer, kernel_unit_level>(int place) noexcept {
    return loop_at(weight_loops<>{}, place);
}

template <>
any_loop dispatched_loop<integer::layer, kernel_unit_level>(int place) noexcept {
    return loop_at(integer::loops{}, place);
}

template <>
any_loop dispatched_loop<floating::layer, kernel_unit_level>(int place) noexcept {
    return loop_at(floating::loops{}, place);
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace xq::detail
