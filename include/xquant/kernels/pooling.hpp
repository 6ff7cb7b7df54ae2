// Max and average pooling of channels-last tensors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/fixed_point.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/integer/unary_plan.hpp"
#include "xquant/kernels/window.hpp"

namespace xq::inline XQUANT_ISA {

template <requantization Rounding = single_rounding>
using pool_plan = detail::integer::unary_plan<detail::integer::pool_args, detail::integer::pool_loop<Rounding>,
                                              detail::integer::in_place::refused>;

// The input is {batch, length, channels} or {batch, height, width, channels}; `size` has an extent for each middle
// axis.
template <requantization Rounding = single_rounding>
constexpr result<pool_plan<Rounding>> plan_pool(pooling kind, const shape& input_shape, const activation& input,
                                                const shape& size, const activation& output,
                                                const window& slide = {}) noexcept {
    namespace integer = detail::integer;
    const status given =
        integer::first_of(integer::check_unary(input_shape, input, output), integer::check_extents(size));
    if (!given.ok()) return given;
    if (size.rank() == 0 || size.rank() > 2 || input_shape.rank() != size.rank() + 2) return errc::shape_mismatch;
    if (kind > pooling::average_with_padding) return errc::invalid_window;
    const result<integer::placed_slide> y = integer::place(slide, input_shape, 0, size[0], false);
    const result<integer::placed_slide> x = integer::place(slide, input_shape, 1, size[-1], false);
    const result<fixed_multiplier> factor = to_fixed_multiplier(input.scale, 1, output.scale);
    if (const status placed = integer::first_of(y.status(), x.status(), factor.status()); !placed.ok()) return placed;

    const integer::codes from = integer::input_codes(input);
    if (kind != pooling::max && size.size() > static_cast<std::size_t>(INT32_MAX / integer::reach_of(from))) {
        return errc::accumulator_overflow;
    }
    const shape output_shape = integer::slid_shape(input_shape, y.value().axis, x.value().axis, input_shape[-1]);
    if (!integer::check_extents(output_shape).ok()) return errc::invalid_shape;
    const integer::pool_args job{.kind = kind,
                                 .keeps_codes = integer::keeps_codes(input, output),
                                 .count = output_shape.size(),
                                 .channels = input_shape[-1],
                                 .input = from,
                                 .output = integer::output_codes(output),
                                 .factor = factor.value(),
                                 .y = y.value(),
                                 .x = x.value()};
    return pool_plan<Rounding>{integer::completed(job), input_shape, output_shape};
}

}  // namespace xq::inline XQUANT_ISA
