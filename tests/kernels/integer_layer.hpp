// A convolution with its own constants, and its sums as the textbook gives them.
#pragma once

#include "integer_samples.hpp"

namespace integer_test {

struct layer {
    xq::shape input_shape;   // of rank 3 or 4
    xq::shape weight_shape;  // of the same rank
    std::size_t groups = 1;
    bool transposed = false;
    xq::window window;  // with given padding
    xq::activation input;
    xq::activation output{integer_type::int32};
    int bits = 8;
    numbers codes;
    numbers bias;
    numbers zero_points;
    std::vector<xq::fixed_multiplier> multipliers;
    std::vector<std::int8_t> stored_codes;

    xq::integer_weights weights() {
        stored_codes.assign((codes.size() * static_cast<std::size_t>(bits) + 7) / 8, 0);
        for (std::size_t i = 0; i < codes.size(); ++i) {
            std::int8_t& byte = stored_codes[bits == 8 ? i : i / 2];
            byte = static_cast<std::int8_t>(bits == 8 ? codes[i] : byte | (codes[i] & 15) << (i % 2 * 4));
        }
        return {stored_codes, weight_shape, bits, groups, multipliers, bias, zero_points};
    }

    template <class Rounding = xq::single_rounding>
    xq::result<xq::convolution_plan<Rounding>> plan(const xq::window& slide) {
        return transposed ? xq::plan_transposed_convolution<Rounding>(input_shape, input, weights(), output, slide)
                          : xq::plan_convolution<Rounding>(input_shape, input, weights(), output, slide);
    }

    static long along(const xq::shape& extents, std::size_t axis) {
        return axis + 2 < extents.rank() ? static_cast<long>(extents[axis + 1]) : 1;
    }

    // Below 1 if the window does not fit.
    [[nodiscard]] long outputs_along(std::size_t axis) const {
        if (axis + 2 >= input_shape.rank()) return 1;
        const auto stride = static_cast<long>(window.stride[axis]);
        const auto pads = static_cast<long>(window.before[axis] + window.after[axis]);
        const long span = static_cast<long>(window.dilation[axis]) * (along(weight_shape, axis) - 1) + 1;
        const long in = along(input_shape, axis);
        if (transposed) return (in - 1) * stride - pads + span + static_cast<long>(window.output_padding[axis]);
        return in + pads < span ? 0 : (in + pads - span) / stride + 1;
    }

    [[nodiscard]] xq::shape output_shape() const {
        if (input_shape.rank() == 3) return {input_shape[0], outputs_along(0), weight_shape[0]};
        return {input_shape[0], outputs_along(0), outputs_along(1), weight_shape[0]};
    }

    // Calls visit(input, output, tap) for each pair of positions that a tap joins.
    template <class Visit>
    void for_each_link(std::size_t axis, Visit visit) const {
        if (axis + 2 >= input_shape.rank()) return visit(0, 0, 0);
        const long sources = transposed ? along(input_shape, axis) : outputs_along(axis);
        const long targets = transposed ? outputs_along(axis) : along(input_shape, axis);
        for (long source = 0; source < sources; ++source) {
            for (long tap = 0; tap < along(weight_shape, axis); ++tap) {
                const long target = source * static_cast<long>(window.stride[axis]) +
                                    tap * static_cast<long>(window.dilation[axis]) -
                                    static_cast<long>(window.before[axis]);
                if (target >= 0 && target < targets)
                    visit(transposed ? source : target, transposed ? target : source, tap);
            }
        }
    }

    [[nodiscard]] std::vector<std::int64_t> sums(const numbers& x) const {
        const std::size_t outputs = weight_shape[0];
        const std::size_t depth = weight_shape[-1];
        const auto taps = static_cast<std::size_t>(along(weight_shape, 0) * along(weight_shape, 1));
        std::vector<std::int64_t> all(output_shape().size());
        for (std::size_t i = 0; i < all.size() && !bias.empty(); ++i) all[i] = bias[i % outputs];
        const auto add = [&](long from, long to, long tap) {
            for (std::size_t channel = 0; channel < outputs; ++channel) {
                const std::int32_t* in =
                    x.data() + (static_cast<std::size_t>(from) * groups + channel * groups / outputs) * depth;
                const std::int32_t* w = codes.data() + (channel * taps + static_cast<std::size_t>(tap)) * depth;
                const std::int64_t zero = zero_points.empty() ? 0 : zero_points[channel % zero_points.size()];
                std::int64_t& sum = all[static_cast<std::size_t>(to) * outputs + channel];
                for (std::size_t k = 0; k < depth; ++k) sum += (in[k] - input.zero_point) * (w[k] - zero);
            }
        };
        for (long image = 0; image < static_cast<long>(input_shape[0]); ++image) {
            for_each_link(0, [&](long in_row, long out_row, long tap_row) {
                for_each_link(1, [&](long in_column, long out_column, long tap_column) {
                    add((image * along(input_shape, 0) + in_row) * along(input_shape, 1) + in_column,
                        (image * outputs_along(0) + out_row) * outputs_along(1) + out_column,
                        tap_row * along(weight_shape, 1) + tap_column);
                });
            });
        }
        return all;
    }

    template <class Rounding = xq::single_rounding>
    [[nodiscard]] numbers expected(const numbers& x) const {
        numbers y;
        for (const std::int64_t wide : sums(x)) {
            const auto sum = static_cast<std::int32_t>(wide);
            if (sum != wide) FAIL("a sum overflows");
            if (multipliers.empty())
                y.push_back(sum);
            else
                y.push_back(code_of(Rounding::apply(sum, multipliers[y.size() % multipliers.size()]), output));
        }
        return y;
    }
};

// Runs a plan as it is and packed, with the packed bytes and the scratch off their cache lines, and checks both.
template <class Plan>
void check_both_ways(Plan plan, const bytes& x, const numbers& wanted, integer_type type, std::size_t parts = 1) {
    bytes packed(plan.packed_bytes() + 1, std::byte{0x5A});
    bytes scratch;
    const auto run = [&](bytes& y, xq::part share) { return plan.run(x, y, std::span{scratch}.subspan(1), share); };
    scratch.resize(1);
    REQUIRE(in_parts(wanted.size(), type, parts, run) == wanted);
    if (plan.packed_bytes() == 0) return;
    scratch = bytes(plan.scratch_bytes() + 1, std::byte{0x5A});
    REQUIRE(plan.pack(std::span{packed}.subspan(1)).ok());
    REQUIRE(in_parts(wanted.size(), type, parts, run) == wanted);
}

}  // namespace integer_test
