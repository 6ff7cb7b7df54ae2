// Reads a convolution, a matrix product or a batch norm for layer_builder. A product of two activations needs none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "xquant/ops/conv.hpp"
#include "xquant/ops/integer/exact_sums.hpp"
#include "xquant/ops/integer/matmul.hpp"
#include "xquant/passes/lowering/layer_builder.hpp"

namespace xq::detail::lowering {

// An output_shape becomes the padding that gives it.
inline result<ops::integer_conv, error> convolution_of(const graph_view& g, node_id node) {
    if (const auto* plain = g.as<ops::conv>(node))
        return ops::integer_conv{.window = window_of(plain->window), .groups = static_cast<std::size_t>(plain->group)};
    const auto& op = *g.as<ops::conv_transpose>(node);
    ops::integer_conv made{
        .window = window_of(op.window), .groups = static_cast<std::size_t>(op.group), .transposed = true};
    if (op.window.output_shape.empty()) return made;

    const dims& x = g.shape(g.input(node));
    if (!x.size(2).known() || x.size(2) == 0) return error{"it has an output_shape, and its input's is open"};
    const window_over placed{op.window, x, &g.shape(g.input(node, 1)), true};
    made.window.padding = padding::given;
    for (std::size_t axis = 0; axis + 2 < x.rank(); ++axis) {
        const integer::slide along = placed.along(axis + 2 + max_window_axes - x.rank()).axis;
        const std::size_t end = static_cast<std::size_t>(along.before) + along.outputs;
        const std::size_t reach = along.span(along.inputs);
        made.window.before[axis] = static_cast<std::size_t>(along.before);
        made.window.after[axis] = max(reach, end) - end;
        made.window.output_padding[axis] = max(reach, end) - reach;
    }
    return made;
}

// Conv, ConvTranspose, Gemm, and MatMul with a constant matrix.
template <class = void>
error lower_layer(const context& at, node_id node) {
    const any_graph& g = at.g;
    const std::optional<weight_facts> facts = g.weights(node);
    const std::optional<coded> x = source_of(g, g.input(node));
    if (!x) return not_quantized();
    if (!facts) return error{"its inputs' ranks are not known"};
    result<layer_constants, error> read = read_weights(g, g.input(node, facts->weight), *facts);
    if (!read.ok()) return read.status();
    layer_constants& constants = read.value();

    const auto* gemm = g.as<ops::gemm>(node);
    if (facts->bias && g.input(node, *facts->bias)) {
        decode_constants(at.edit, node, *facts->bias);
        constants.bias = channel_constant(g, g.input(node, *facts->bias), 2, 1, constants.channels());
        if (constants.bias.empty()) return error{"its bias is not a constant for each channel"};
    }
    for (std::size_t channel = 0; gemm != nullptr && channel < constants.channels(); ++channel) {
        constants.scales[channel] *= gemm->alpha;
        constants.bias[channel] *= gemm->beta;
    }

    std::optional<ops::integer_conv> convolution;
    if (constants.extents.rank() > 2) {
        const result<ops::integer_conv, error> found = convolution_of(g, node);
        if (!found.ok()) return found.status();
        convolution = found.value();
    }
    return layer_builder<>{at, node, *x, std::move(constants), convolution}.build(facts->result_axis);
}

// One that no layer has absorbed is a depthwise convolution with one tap.
template <class = void>
error lower_batch_normalization(const context& at, node_id node) {
    const any_graph& g = at.g;
    const std::optional<coded> x = source_of(g, g.input(node));
    const dims input = g.shape(g.input(node));
    if (!x) return not_quantized();
    if (!at.destination_of(g.result(node))) return has_no_scale();
    decode_constants(at.edit, node, 1);
    const std::size_t channels = g.values(g.input(node, 1)).size();
    const std::optional<channel_affine> affine = affine_after(g, node, g.input(node), 1, channels);
    if (!affine || differ(input[1], channels) || (input.rank() != 3 && input.rank() != 4))
        return error{"it is not a constant scale and shift of a sequence or an image"};

    constexpr std::int8_t one = 127;  // The larger, the finer the bias.
    layer_constants constants{input.rank() == 3 ? shape{channels, 1, 1} : shape{channels, 1, 1, 1},
                              8,
                              std::vector<std::int8_t>(channels, one),
                              std::vector<std::int32_t>(channels),
                              std::vector<double>(channels, 1.0 / one),
                              std::vector<double>(channels)};
    constants.absorb(*affine);
    return layer_builder<>{at, node, *x, std::move(constants), ops::integer_conv{.groups = channels}}.build(1);
}

template <class = void>
error lower_matmul(const context& at, node_id node) {
    any_graph& g = at.g;
    const dims right = g.shape(g.input(node, 1));
    if (right.rank() == 2 && weight_decoder(g, g.input(node, 1))) return lower_layer(at, node);
    const std::optional<coded> a = source_of(g, g.input(node));
    const std::optional<coded> b = source_of(g, g.input(node, 1));
    if (!a || !b) return not_quantized();
    if (integer::bytes_of(b->meaning.type) != 1) return error{"its right operand has 16 bits"};

    // Bytes pass int32 only after 33,025 products at the very least, which an open length is trusted not to reach.
    const dim left_depth = g.shape(a->codes).ranked() ? g.shape(a->codes)[-1] : dim{};
    const dim depth = left_depth.known() || right.rank() < 2 ? left_depth : right[-2];
    const std::int64_t deepest = INT32_MAX / (integer::reach_of(integer::input_codes(a->meaning)) *
                                              integer::reach_of(integer::input_codes(b->meaning)));
    if (depth.known() ? depth.value() > deepest : integer::bytes_of(a->meaning.type) != 1)
        return error{errc::accumulator_overflow};

    ops::integer_matmul op{a->meaning, b->meaning, {integer_type::int32}, at.rounding};
    const std::optional<coded> to = at.destination_of(g.result(node));
    if (to && to_fixed_multiplier(op.a.scale, op.b.scale, to->meaning.scale).ok()) {
        op.output = to->meaning;
        at.edit.replace(to->codes, g.apply(op, a->codes, b->codes));
    } else {
        const value_id scale = g.constant("sum_scale", tensor::scalar(op.a.scale * op.b.scale));
        at.edit.replace(node, g.apply(ops::dequantize_linear{}, g.apply(op, a->codes, b->codes), scale));
    }
    return {};
}

}  // namespace xq::detail::lowering
