// All the leaf loops on compressed weights, and the way to those of the best instruction set.
#pragma once

#include "xquant/codec/ggml/loops.hpp"
#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/core/type_list.hpp"
#include "xquant/kernels/gemm_compressed/band_floats.hpp"
#include "xquant/kernels/gemm_compressed/band_loops.hpp"
#include "xquant/kernels/gemm_compressed/float_loops.hpp"
#include "xquant/kernels/gemm_compressed/ggml_panels.hpp"
#include "xquant/kernels/gemm_compressed/integer_panels.hpp"
#include "xquant/kernels/gemm_compressed/panel_loops.hpp"
#include "xquant/simd/dispatch.hpp"

namespace xq::detail {

struct weights_layer;

template <>
any_loop dispatched_loop<weights_layer, dispatch_level::baseline>(int place) noexcept;
template <>
any_loop dispatched_loop<weights_layer, dispatch_level::avx2>(int place) noexcept;
template <>
any_loop dispatched_loop<weights_layer, dispatch_level::avx512>(int place) noexcept;
template <>
any_loop dispatched_loop<weights_layer, dispatch_level::avx512_vnni>(int place) noexcept;

inline namespace XQUANT_ISA {

// Codes of 5 to 7 bits are multiplied alike.
template <class Format>
using band_loop_for = band_product_loop<(Format::code_bits % 4 == 0 ? Format::code_bits : 7), Format::extra>;

using integer_panel_formats =
    type_list<integer_panels<4, false>, integer_panels<4, true>, integer_panels<8, false>, integer_panels<8, true>>;

template <class... Blocks, class... Integers>
type_list<tile_product_loop<ggml_panels<Blocks>>..., tile_product_loop<Integers>...,
          to_band_loop<ggml_panels<Blocks>>..., to_band_loop<Integers>..., band_loop_for<ggml_panels<Blocks>>...,
          band_loop_for<Integers>..., interleave_loop<>, band_few_floats_loop<>, band_floats_loop<>, float_dots_loop<1>,
          float_dots_loop<3>, add_scaled_loop<>>
    weight_loops_of(type_list<Blocks...>, type_list<Integers...>);

template <class Blocks = formats_with_panels>
using weight_loops = decltype(weight_loops_of(Blocks{}, integer_panel_formats{}));

template <class Loop, class Blocks = formats_with_panels>
pointer_to<Loop> select_weight_microkernel() noexcept {
    if constexpr (dispatches_kernels)
        return best_kernel<Loop, weights_layer>(weight_loops<Blocks>{});
    else
        return &Loop::run;
}

}  // namespace XQUANT_ISA
}  // namespace xq::detail
