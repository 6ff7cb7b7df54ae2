// The arithmetic of a run of weights and a run of 8-bit activations: weight-kernels.md (4). All loops share it, so a
// result does not depend on which of them ran.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

template <int Bits, run_extra Extra, class V, bool Alone = false>
struct run_product {
    using ints = ints_of<V>;
    using whole_sum = code_sum<Bits, ints, Alone>;

    // The products under one scale are summed as integers.
    static constexpr std::size_t pieces = Extra == run_extra::second_scale ? 2 : 1;
    static constexpr std::size_t words = run_words / pieces;

    XQUANT_INLINE static whole_sum start(const V& extra, const activation_run& x, std::size_t piece) noexcept {
        if constexpr (Extra == run_extra::zero_point)
            return whole_sum{(bits_of(extra) - code_bias<Bits>)*x.starts[0]};
        else
            return whole_sum{Extra == run_extra::minimum ? 0 : x.starts[piece]};
    }

    XQUANT_INLINE static V add_to(V sum, const whole_sum& whole, const V& scale, const V& extra,
                                  const activation_run& x, std::size_t piece) noexcept {
        const V step = (piece == 0 ? scale : extra) * x.scale;
        if constexpr (Extra == run_extra::minimum)
            return sum + multiply_add(to_float(whole.total()), step, unfused(extra * x.total));
        else
            return multiply_add(to_float(whole.total()), step, sum);
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
