// Softmax from codes to codes, with no floating point.
#pragma once

#include <cstddef>
#include <numbers>

#include "xquant/core/fixed_point.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/integer/unary_plan.hpp"

namespace xq::inline XQUANT_ISA {

using softmax_plan =
    detail::integer::unary_plan<detail::integer::softmax_args, detail::integer::softmax_loop<detail::element_lanes>,
                                detail::integer::in_place::allowed>;

// Along the last axis.
constexpr result<softmax_plan> plan_softmax(const shape& extents, const activation& input,
                                            const activation& output) noexcept {
    namespace integer = detail::integer;
    if (const status given = integer::check_unary(extents, input, output); !given.ok()) return given;
    if (extents.rank() == 0) return errc::invalid_axis;
    const result<fixed_multiplier> to_output = to_fixed_multiplier(1, 1, output.scale);
    if (!to_output.ok()) return to_output.status();
    const double halvings =
        detail::min(double{input.scale} / std::numbers::ln2, 31);  // More would leave zero just the same.
    const fixed_multiplier to_exponent = to_fixed_multiplier(halvings * (1 << integer::exponent_bits)).value();
    const std::size_t length = extents[-1];
    return softmax_plan{{length == 0 ? 0 : extents.size() / length, length, integer::input_codes(input),
                         integer::output_codes(output), to_exponent, to_output.value()},
                        extents,
                        extents};
}

}  // namespace xq::inline XQUANT_ISA
