// A layer's weights and bias on their way from a DQ to the integer kernels.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "xquant/ops/integer/packed_layer.hpp"
#include "xquant/passes/lowering/context.hpp"
#include "xquant/passes/patterns/channel_affine.hpp"

namespace xq::detail::lowering {

// A byte for each code, less the type's sign_offset.
inline tensor in_whole_bytes(const tensor& codes) {
    if (bits_of(codes.type()) == 8) return codes;
    return pack_codes(element_type::int8, codes.shape(), [&](std::size_t i) { return code_at(codes, i); });
}

inline tensor stored_codes(std::span<const std::int8_t> codes, const shape& extents, unsigned bits) {
    if (bits == 8) return tensor{element_type::int8, extents, std::as_bytes(codes)}.owned();
    return pack_codes(element_type::int4, extents, [&](std::size_t i) { return codes[i]; });
}

// One number if they are all the same.
template <class T>
tensor per_channel(const std::vector<T>& values) {
    const bool alike = std::all_of(values.begin(), values.end(), [&](T each) { return each == values[0]; });
    return alike ? tensor::scalar(values[0]) : tensor::copy_of(values);
}

// y[c] = scale[c] * sum of x * (code - zero_point[c]) + bias[c]
struct layer_constants {
    shape extents;  // {outputs, taps..., inputs}
    unsigned bits = 8;
    std::vector<std::int8_t> codes;
    std::vector<std::int32_t> zero_points;
    std::vector<double> scales;
    std::vector<double> bias;

    [[nodiscard]] std::size_t channels() const { return extents[0]; }

    void absorb(const channel_affine& after) {
        for (std::size_t channel = 0; channel < channels(); ++channel) {
            scales[channel] *= after.scale[channel];
            bias[channel] = std::fma(bias[channel], after.scale[channel], after.shift[channel]);
        }
    }

    // False if a number is beyond float32.
    bool make_scales_positive() {
        for (std::size_t channel = 0; channel < channels(); ++channel) {
            if (!(std::abs(scales[channel]) <= FLT_MAX && std::abs(bias[channel]) <= FLT_MAX)) return false;
            if (scales[channel] < 0) negate(channel);
            if (static_cast<float>(scales[channel]) == 0) silence(channel);
        }
        return true;
    }

    // The bias as terms of the sums, if that is within a quarter of the output's step; with no step, if it is exact.
    // A nearly dead channel whose scale cannot hold its bias gets another, if that costs at most a quarter step more.
    std::optional<std::vector<std::int32_t>> bias_codes(const activation& input, double step) {
        const auto reach = static_cast<double>(integer::reach_of(integer::input_codes(input)));
        std::vector<std::int32_t> made(channels());
        for (std::size_t channel = 0; channel < channels(); ++channel) {
            const double size = std::abs(bias[channel]);
            const auto unit = [&] { return double{input.scale} * static_cast<float>(scales[channel]); };
            const auto encode = [&] {
                const double code = std::nearbyint(bias[channel] / unit());
                const bool is_near =
                    std::abs(std::fma(code, unit(), -bias[channel])) <= std::max(step / 4, size * 0x1p-22);
                const bool fits = std::abs(code) <= 0x1p30 || std::abs(code) + weight_sum(channel) * reach <= INT32_MAX;
                if (is_near && fits) made[channel] = static_cast<std::int32_t>(code);
                return is_near && fits;
            };
            if (encode()) continue;
            const double factor = size > 0x1p30 * unit() ? std::ceil(size * 0x1p-30 / unit()) : step / 256 / unit();
            if (step == 0 || !rescale(channel, factor, step / 4 / (reach * unit())) || !encode()) return std::nullopt;
        }
        return made;
    }

    [[nodiscard]] std::vector<float> scales_times(float factor) const {
        std::vector<float> made;
        for (const double scale : scales) made.push_back(static_cast<float>(scale) * factor);
        return made;
    }

private:
    std::span<std::int8_t> row(std::size_t channel) {
        return std::span{codes}.subspan(channel * (codes.size() / channels()), codes.size() / channels());
    }

    // The lowest code has no opposite, so a channel that holds it takes a zero point.
    void negate(std::size_t channel) {
        const std::int32_t lowest = -(1 << (bits - 1));
        const std::span<std::int8_t> its = row(channel);
        const bool is_lopsided =
            zero_points[channel] == lowest || std::find(its.begin(), its.end(), lowest) != its.end();
        const std::int32_t centre = is_lopsided ? -1 : 0;
        for (std::int8_t& code : its) code = static_cast<std::int8_t>(centre - code);
        zero_points[channel] = centre - zero_points[channel];
        scales[channel] = -scales[channel];
    }

    void silence(std::size_t channel) {
        for (std::int8_t& code : row(channel)) code = 0;
        zero_points[channel] = 0;
        scales[channel] = 1;
    }

    double weight_sum(std::size_t channel) {
        double sum = 0;
        for (const std::int8_t code : row(channel)) sum += std::abs(code - zero_points[channel]);
        return sum;
    }

    // Multiplies the channel's scale, if its weights then move by at most so many of the old steps in all.
    bool rescale(std::size_t channel, double factor, double allowed) {
        const double scale = scales[channel] * factor;
        const int half = 1 << (bits - 1);
        if (scale < FLT_MIN || scale > FLT_MAX) return false;
        std::vector<std::int8_t> made;
        for (const std::int8_t code : row(channel)) {
            const double weight = code - zero_points[channel];
            made.push_back(
                static_cast<std::int8_t>(std::clamp<double>(std::nearbyint(weight / factor), -half, half - 1)));
            allowed -= std::abs(std::fma(made.back(), factor, -weight));
        }
        if (allowed < 0) return false;
        std::copy(made.begin(), made.end(), row(channel).begin());
        zero_points[channel] = 0;
        scales[channel] = scale;
        return true;
    }
};

// The block of a DQ's parameters that each output channel has; nothing if one has several that differ.
inline std::optional<std::vector<std::size_t>> channel_blocks(const graph_view& g, node_id decoder,
                                                              const weight_order& order) {
    const auto& op = *g.as<ops::dequantize_linear>(decoder);
    const shape extents = g.values(g.input(decoder)).shape();
    const tensor& scales = g.values(g.input(decoder, 1));
    const tensor& zero_points = g.values(g.input(decoder, 2));
    const tiling tiles = linear_tiling(extents, scales.shape(), op.axis, op.block_size).value();
    const layout cut = cut_into_blocks(extents, tiles.block(extents)).value();
    const bool is_plain = tiles.kind == tiling_kind::tensor ||
                          (tiles.kind == tiling_kind::channel && tiles.axis == (order.outputs_first ? 0 : 1));
    std::vector<std::size_t> blocks;
    for (std::size_t channel = 0; channel < order.groups * order.outputs; ++channel) {
        const std::size_t mine = blocks.emplace_back(cut.block_at(order.first_of(channel)));
        for (std::size_t i = 0; !is_plain && i < order.inputs * order.taps; ++i) {
            const std::size_t other =
                cut.block_at(order.first_of(channel) + i / order.taps * order.input_step() + i % order.taps);
            if (real_at(scales, other) != real_at(scales, mine) ||
                code_at(zero_points, other) != code_at(zero_points, mine))
                return std::nullopt;
        }
    }
    return blocks;
}

// The DQ of constants behind a weight, or behind the Transpose of a matrix.
inline node_id weight_decoder(const graph_view& g, value_id weight) {
    node_id decoder = g.producer(weight);
    if (order_of(g, decoder) == std::vector<std::int64_t>{1, 0}) decoder = g.producer(g.input(decoder));
    return g.is<ops::dequantize_linear>(decoder) && reads_only_constants(g, decoder) ? decoder : node_id{};
}

// With no bias yet.
inline result<layer_constants, error> read_weights(const graph_view& g, value_id weight, const weight_facts& facts) {
    constexpr type_set takes{element_type::int8, element_type::uint8, element_type::int4, element_type::uint4};
    const node_id decoder = weight_decoder(g, weight);
    if (!decoder) return error{"its weights are not constant codes"};
    const tensor& codes = g.values(g.input(decoder));
    const tensor& scales = g.values(g.input(decoder, 1));
    const shape& stored = codes.shape();
    if (!takes.has(codes.type()))
        return error{"its weights are " + std::string{name_of(codes.type())} + ", not integers of 8 or 4 bits"};
    if (!linear_reals.has(scales.type()))
        return error{"its weights' scales are " + std::string{name_of(scales.type())}};
    if (stored.rank() > 4) return error{"its window has over two axes"};
    if (codes.size() == 0) return error{"it has no weights"};

    const bool outputs_first = (facts.channel_axis == 0) == (decoder == g.producer(weight));
    const weight_order order{facts.stacked_groups, stored[outputs_first ? 0 : 1],
                             stored[outputs_first ? 1 : 0] / facts.stacked_groups, dims{stored}.size(2).size(),
                             outputs_first};
    const auto blocks = channel_blocks(g, decoder, order);
    if (!blocks) return error{"an output channel has more than one scale"};

    layer_constants made;
    made.extents = {blocks->size()};
    for (std::size_t axis = 2; axis < stored.rank(); ++axis) made.extents.push_back(stored[axis]);
    made.extents.push_back(order.inputs);
    made.bits = bits_of(codes.type());
    made.codes.resize(codes.size());
    arrange_weights(in_whole_bytes(codes).bytes().data(), order, sign_offset(codes.type()), made.codes.data());
    for (const std::size_t block : *blocks) {
        made.zero_points.push_back(code_at(g.values(g.input(decoder, 2)), block) + sign_offset(codes.type()));
        made.scales.push_back(real_at(scales, block));
    }
    made.bias.resize(made.channels());
    return made;
}

}  // namespace xq::detail::lowering
