// The float kernels' leaf loops, and the way to those of the best instruction set.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/type_list.hpp"
#include "xquant/kernels/conv_f32/staging.hpp"
#include "xquant/kernels/conv_f32/stencil.hpp"
#include "xquant/kernels/conv_f32/winograd.hpp"
#include "xquant/kernels/elementwise/binary_f32.hpp"
#include "xquant/kernels/elementwise/rows_f32.hpp"
#include "xquant/kernels/elementwise/unary_f32.hpp"
#include "xquant/kernels/gemm_f32/pack.hpp"
#include "xquant/kernels/gemm_f32/product.hpp"
#include "xquant/simd/dispatch.hpp"

namespace xq::detail::floating {

struct layer;

inline namespace XQUANT_ISA {

using loops = type_list<curve_loop<>, arithmetic_loop<>, transpose_loop<>, row_sums_loop<>, moments_loop<>,
                        normalize_loop<>, softmax_loop<>, pack_loop<>, product_loop<>, fill_loop<>, stage_loop<>,
                        stencil_loop<>, winograd_weights_loop<>, winograd_loop<>>;

template <template <class> class Loop>
XQUANT_INLINE auto best() noexcept {
    return best_kernel<Loop<narrow_floats>, layer>(loops{});
}

inline void apply(function given, const float* x, float* y, std::size_t count) noexcept {
    best<curve_loop>()(given, x, y, count);
}

inline void combine(arithmetic kind, const float* a, std::size_t a_step, const float* b, std::size_t b_step, float* y,
                    std::size_t count) noexcept {
    best<arithmetic_loop>()(kind, a, a_step, b, b_step, y, count);
}

inline void transpose(const void* from, std::size_t from_stride, void* to, std::size_t to_stride, std::size_t rows,
                      std::size_t columns) noexcept {
    best<transpose_loop>()(from, from_stride, to, to_stride, rows, columns);
}

inline void sum_rows(const float* x, std::size_t rows, std::size_t columns, float* sums) noexcept {
    best<row_sums_loop>()(x, rows, columns, sums);
}

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
