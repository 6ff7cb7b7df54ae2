// From a user's description of a convolution to a job, with every check on the way.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/conv_int/convolution_args.hpp"
#include "xquant/kernels/integer/operand.hpp"
#include "xquant/kernels/integer_weights.hpp"
#include "xquant/kernels/window.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

enum class layer_kind : std::uint8_t { fully_connected, convolution, transposed };

struct convolution_layer {
    convolution_args job;
    operand input;
    operand output;
    window slides;
    std::size_t rank = 0;  // of the weights
};

// Each phase has a packed copy of the bias.
inline constexpr std::size_t max_phases = 1 << 16;

constexpr bool is_pointwise(const slide& axis) noexcept {
    return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.inputs == axis.outputs;
}

// Whether the bytes of the packed weights and of the scratch can be counted.
constexpr bool sizes_fit(const convolution_args& job) noexcept {
    const auto reach = [](const slide& axis) { return axis.inputs + axis.outputs + 2 * axis.span(); };
    const std::size_t phases = job.is_transposed ? job.y.stride * job.x.stride : 1;
    const std::size_t stride = job.is_transposed ? 1 : job.y.stride;
    const std::size_t width = job.is_transposed ? reach(job.x) : job.x.span(job.x.outputs);
    return shape{max(job.y.span(), stride), width, max(job.inputs(), job.outputs()), 512}.valid() &&
           shape{job.groups, job.group_outputs + 16, 2 * job.y.taps * job.x.taps + 4 * phases, job.group_inputs + 8, 4}
               .valid();
}

constexpr result<convolution_layer> with_input(convolution_layer layer, const shape& input) noexcept {
    convolution_args& job = layer.job;
    if (const status given = check_extents(input); !given.ok()) return given;
    if (input.rank() == 0 || input[-1] != job.inputs() || (layer.rank != 2 && input.rank() != layer.rank)) {
        return errc::shape_mismatch;
    }
    shape output = input;
    output[-1] = job.outputs();
    if (layer.rank != 2) {
        const result<placed_slide> y = place(layer.slides, input, 0, job.y.taps, job.is_transposed);
        const result<placed_slide> x = place(layer.slides, input, 1, job.x.taps, job.is_transposed);
        if (const status given = first_of(y.status(), x.status()); !given.ok()) return given;
        job.batch = input[0];
        job.y = y.value().axis;
        job.x = x.value().axis;
        if (job.is_transposed && job.y.stride > max_phases / job.x.stride) return errc::invalid_window;
        output = slid_shape(input, job.y, job.x, job.outputs());
    }
    if (layer.rank == 2 || (is_pointwise(job.y) && is_pointwise(job.x))) {  // Rows and images need not be told apart.
        shape pixels = input;
        pixels[-1] = 1;
        job.batch = 1;
        job.y = {pixels.size(), pixels.size(), 1, 1, job.y.dilation};
        job.x = {1, 1, 1, 1, job.x.dilation};
    }
    if (!check_extents(output).ok() || (has_vectors && !sizes_fit(job))) return errc::invalid_shape;
    layer.input = operand_of(job.input.type, input);
    layer.output = operand_of(job.output.type, output);
    return layer;
}

constexpr status check_requantization(const integer_weights& weights, const activation& output) noexcept {
    const std::size_t count = weights.multipliers.size();
    if (output.type == integer_type::int32) {
        if (output.zero_point != 0) return errc::invalid_zero_point;
        if (output.min != INT32_MIN || output.max != INT32_MAX) return errc::invalid_range;
        return count == 0 ? errc::ok : errc::parameter_count;
    }
    if (count != 1 && count != weights.shape[0]) return errc::parameter_count;
    for (std::size_t i = 0; i < count; ++i) {
        if (!weights.multipliers[i].valid()) return {errc::invalid_scale, i};
    }
    return check_activation(output);
}

constexpr result<convolution_layer> layer_of(layer_kind kind, const shape& input_shape, const activation& input,
                                             const integer_weights& weights, const activation& output,
                                             const window& slides) noexcept {
    const status sums = weights.codes.sums_fit() ? first_of(check_weights(weights), check_activation(input))
                                                 : check_accumulators(weights, input);
    if (!sums.ok()) return sums;
    if (const status given = check_requantization(weights, output); !given.ok()) return given;
    const shape& extents = weights.shape;
    const std::size_t rank = extents.rank();
    if (rank > 4 || (rank == 2) != (kind == layer_kind::fully_connected) || weights.groups == 0 ||
        extents[0] % weights.groups != 0 || !shape{weights.groups, extents[-1]}.valid()) {
        return errc::shape_mismatch;
    }

    convolution_args job;
    job.y.taps = rank > 2 ? extents[1] : 1;
    job.x.taps = rank > 3 ? extents[2] : 1;
    job.groups = weights.groups;
    job.group_inputs = extents[-1];
    job.group_outputs = extents[0] / weights.groups;
    job.input = input_codes(input);
    job.output = output.type == integer_type::int32 ? codes{output.type} : output_codes(output);
    job.weights = weights.codes.data();
    job.multipliers = weights.multipliers.data();
    job.bias = weights.bias.empty() ? nullptr : weights.bias.data();
    job.zero_points = weights.zero_points.data();
    job.has_bias = !weights.bias.empty();
    job.has_nibbles = weights.bits == 4;
    for (const std::int32_t zero_point : weights.zero_points)
        job.has_zero_points = job.has_zero_points || zero_point != 0;
    job.shares_multiplier = weights.multipliers.size() == 1;
    job.shares_zero_point = weights.zero_points.size() == 1;
    job.is_transposed = kind == layer_kind::transposed;
    job.is_line = rank < 4;
    return with_input({job, {}, {}, slides, rank}, input_shape);
}

template <class Plan>
constexpr result<Plan> plan_of(const result<convolution_layer>& layer, const std::byte* packed = nullptr) noexcept {
    if (!layer.ok()) return layer.status();
    return Plan{layer.value(), packed};
}

}  // namespace xq::detail::integer::inline XQUANT_ISA
