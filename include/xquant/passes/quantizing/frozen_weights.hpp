// Before: FakeQuant(w), of a constant. After: DequantizeLinear(codes), which the scheme's own arithmetic makes from the
// weight as it is now.
//
// For integer sums a bias becomes int32, at the input's scale times the weight's. A channel's scale is first raised
// until its bias takes at most half of int32, and its largest sum fits too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "xquant/graph/session.hpp"
#include "xquant/passes/patterns/channel_affine.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"
#include "xquant/passes/weights/linear_weight.hpp"

namespace xq::detail {

inline result<tensor, error> fake_quantized(const ops::fake_quant& op, const block_parameters& given, const tensor& x) {
    tensor y = tensor::allocate(element_type::float32, x.shape());
    const status done = given.firsts.defined() ? given.fake_quantize(op.scheme, x.values<float>(), y.writable<float>())
                                               : fake_quantize(op.scheme, x.values<float>(), y.writable<float>());
    if (!done.ok()) return error{done};
    return y;
}

// A layer that can sum products of codes, with its bias for each channel where that can be stored as int32.
struct integer_layer {
    node_id node;
    weight_facts facts;
    double input_scale = 1;
    double below = 0;  // how far the input's codes reach from their zero point
    double above = 0;
    std::vector<double> bias;
};

inline std::optional<integer_layer> integer_layer_at(const graph_view& g, use weight, const descriptor& scheme) {
    const auto facts = g.weights(weight.node);
    if (!facts || facts->weight != weight.input || scheme.format != format_kind::integer || scheme.bits > 8)
        return std::nullopt;
    const shape extents = g.shape(g.input(weight.node, weight.input)).shape();
    const tiling& tiles = scheme.granularity;
    const bool by_channel = tiles.kind == tiling_kind::channel && dims{extents}.axis(tiles.axis) == facts->channel_axis;
    if (!by_channel && tiles.kind != tiling_kind::tensor) return std::nullopt;

    const node_id decoder = g.producer(g.input(weight.node, facts->data));
    const tensor& scale = g.values(g.input(decoder, 1));
    const code_storage* storage = storage_of(g.element(g.input(decoder)));
    if (!g.is<ops::dequantize_linear>(decoder) || scale.type() != element_type::float32 || scale.size() != 1 ||
        !(real_at(scale, 0) > 0) || storage == nullptr || storage->format.format != format_kind::integer) {
        return std::nullopt;
    }
    const double zero = code_at(g.values(g.input(decoder, 2)), 0);
    integer_layer made{
        weight.node, *facts, real_at(scale, 0), zero - storage->format.q_min, storage->format.q_max - zero, {}};
    const std::size_t channels = facts->channels_of(extents);
    if (facts->bias) {
        made.bias = channel_constant(g, g.input(weight.node, *facts->bias), 2, 1, channels);
    } else if (const node_id next = g.sole_user(g.result(weight.node)); shifts(g, next)) {
        // It stays in float here, but ONNX Runtime joins it to the sums without checking that it fits.
        const auto affine = affine_after(g, next, g.result(weight.node), facts->result_axis, channels);
        if (affine) made.bias = affine->shift;
    }
    return made;
}

// The lower bounds on the scale of one output channel.
struct min_scales {
    double for_bias = 0;
    double for_sums = 0;
    bool is_dead = false;  // All of its weights are zero.
};

inline std::vector<min_scales> find_min_scales(const integer_layer& layer, const tensor& weight) {
    const std::size_t channels = weight.shape()[layer.facts.channel_axis];
    const std::size_t run = dims{weight.shape()}.size(layer.facts.channel_axis + 1).size();
    std::vector<double> sums(channels);
    std::vector<double> sizes(channels);
    const view<const float> w = weight.values<float>();
    for (const float* at = w.begin(); at != w.end();) {
        for (std::size_t channel = 0; channel < channels; ++channel) {
            double sum = 0;
            double size = 0;
            for (const float* end = at + run; at != end; ++at) sum += *at, size += std::fabs(*at);
            sums[channel] += sum;
            sizes[channel] += size;
        }
    }
    std::vector<min_scales> bounds(channels);
    for (std::size_t channel = 0; channel < channels; ++channel) {
        double bias = 0;
        for (std::size_t each = channel; each < layer.bias.size(); each += channels)
            bias = std::max(bias, std::fabs(layer.bias[each]) / layer.input_scale);
        // integer-kernels.md (6), with room for the rounding of the codes
        const double sum = sizes[channel] * (layer.above + layer.below) / 2 +
                           std::fabs(sums[channel] * (layer.above - layer.below)) / 2;
        bounds[channel] = {std::max(bias / 0x1p30, FLT_MIN / layer.input_scale), (bias + sum) / (0.9 * 0x1p31),
                           sizes[channel] == 0};
    }
    return bounds;
}

class weight_freezer {
public:
    weight_freezer(rewriter& edit, node_id node)
        : edit_{&edit},
          g_{&edit.graph()},
          node_{node},
          op_{*g_->as<ops::fake_quant>(node)},
          name_{g_->name(g_->input(node))},
          weight_{g_->values(g_->input(node))} {}

    error freeze(bool stores_codes, bool integer_sums) {
        result<linear_tensor, error> stored = encode();
        if (!stored.ok()) return stored.status();
        std::vector<integer_layer> layers;
        for (const use read : g_->uses(g_->result(node_))) {
            if (auto layer = integer_sums ? integer_layer_at(*g_, read, op_.scheme) : std::nullopt)
                layers.push_back(std::move(*layer));
        }
        std::sort(layers.begin(), layers.end(), [](const auto& a, const auto& b) { return a.node < b.node; });
        if (const std::vector<float> scales = raised_scales(stored.value().scales, layers); !scales.empty())
            stored = encode(scales, zero_points_of(stored.value()));
        if (!stored.ok()) return stored.status();

        const value_id decoded = add_decoder(*g_, name_, stored.value());
        XQUANT_TRY(stores_codes ? error{} : encode_in_graph(g_->producer(decoded)));
        edit_->replace(node_, decoded);
        for (const integer_layer& layer : layers) store_bias(layer, stored.value().scales);
        return {};
    }

private:
    [[nodiscard]] result<linear_tensor, error> encode() const {
        const block_parameters given = parameters_of(*g_, node_);
        if (!given.firsts.defined()) return to_linear(op_.scheme, weight_);
        if (const status finite = min_max(weight_.values<float>()).status(); !finite.ok()) return error{finite};
        std::vector<float> scales;
        std::vector<std::int32_t> zero_points;
        for (const float kept : given.firsts.values<float>()) {
            if (given.seconds.defined()) zero_points.push_back(code_at(given.seconds, scales.size()));
            scales.push_back(linear_scale(op_.scheme, kept));
        }
        return encode(scales, zero_points);
    }

    // What takes no scales as they are makes its values first, and their codes are then beyond doubt.
    [[nodiscard]] result<linear_tensor, error> encode(std::span<const float> scales,
                                                      std::span<const std::int32_t> zero_points) const {
        if (param_kind_of(op_.scheme) == param_kind::scale && op_.scheme.format != format_kind::mx_int8)
            return to_linear(op_.scheme, weight_, {scales, zero_points});
        const result<tensor, error> values = fake_quantized(op_, parameters_of(*g_, node_), weight_);
        if (!values.ok()) return values.status();
        const descriptor plain{.bits = op_.scheme.bits,
                               .q_min = op_.scheme.q_min,
                               .q_max = op_.scheme.q_max,
                               .granularity = op_.scheme.granularity};
        return to_linear(plain, values.value(), {scales, zero_points});
    }

    static std::vector<std::int32_t> zero_points_of(const linear_tensor& stored) {
        std::vector<std::int32_t> all(stored.scales.size());
        for (std::size_t i = 0; i < all.size(); ++i) all[i] = code_at(stored.zero_points, i);
        return all;
    }

    // With 16-bit inputs, the sums of a long row fit only if its weights lose more precision than the inputs gained.
    // Such a layer keeps its weights, and runs in float.
    static bool is_cheap_to_fit_sums(std::span<const min_scales> bounds, view<const float> scales) {
        constexpr double max_factor = 1.25;
        for (std::size_t channel = 0; channel < bounds.size(); ++channel) {
            const double scale = std::max<double>(scales[channel % scales.size()], bounds[channel].for_bias);
            if (bounds[channel].for_sums > max_factor * scale) return false;
        }
        return true;
    }

    // Empty if none has to change. A channel of zeros may have any scale, so it gets one that keeps its bias exact.
    std::vector<float> raised_scales(const tensor& chosen, const std::vector<integer_layer>& layers) {
        if (layers.empty()) return {};
        const view<const float> old = chosen.values<float>();
        std::vector<double> least(chosen.size());
        std::vector<bool> is_dead(chosen.size(), true);
        for (const integer_layer& layer : layers) {
            const std::vector<min_scales> bounds = find_min_scales(layer, weight_);
            const bool fits_sums = layer.above + layer.below <= UINT8_MAX || is_cheap_to_fit_sums(bounds, old);
            for (std::size_t channel = 0; channel < bounds.size(); ++channel) {
                const std::size_t block = channel % least.size();
                least[block] =
                    std::max({least[block], bounds[channel].for_bias, fits_sums ? bounds[channel].for_sums : 0});
                is_dead[block] = is_dead[block] && bounds[channel].is_dead;
            }
        }
        std::vector<float> scales(old.size());
        std::size_t raised = 0;
        for (std::size_t block = 0; block < scales.size(); ++block) {
            const auto bound = static_cast<float>(std::min<double>(least[block], FLT_MAX));
            scales[block] = std::max(is_dead[block] ? 0x1p-20F : old[block], bound);
            if (!is_dead[block] && scales[block] != old[block]) ++raised;
        }
        if (raised != 0)
            edit_->note(in_quotes(name_) + ": raised " + std::to_string(raised) + " of " +
                        std::to_string(scales.size()) + " scales, so that the bias and the sums fit int32");
        return std::equal(scales.begin(), scales.end(), old.begin()) ? std::vector<float>{} : scales;
    }

    // The codes' values, as floats, and a QuantizeLinear of those.
    error encode_in_graph(node_id decoder) {
        const ops::dequantize_linear op = *g_->as<ops::dequantize_linear>(decoder);
        const std::vector<value_id> inputs{g_->input(decoder), g_->input(decoder, 1), g_->input(decoder, 2)};
        const auto values = evaluate(op, {g_->values(inputs[0]), g_->values(inputs[1]), g_->values(inputs[2])});
        if (!values.ok()) return values.status();
        const ops::quantize_linear encoder{.axis = op.axis,
                                           .block_size = op.block_size,
                                           .output_type = inputs[2] ? element_type::undefined : g_->element(inputs[0])};
        edit_->before(decoder);
        const value_id floats = g_->constant(name_ + ".rounded", values.value()[0]);
        edit_->set_input(decoder, 0, g_->apply(encoder, floats, inputs[1], inputs[2]));
        return {};
    }

    void store_bias(const integer_layer& layer, const tensor& weight_scales) {
        if (layer.bias.empty() || !layer.facts.bias) return;
        const shape each{layer.bias.size()};
        const shape stored = weight_scales.shape().rank() == 0 ? shape{} : each;
        const linear_tensor made{tensor::allocate(element_type::int32, each),
                                 tensor::allocate(element_type::float32, stored),
                                 {},
                                 stored.rank() == 0 ? 1 : 0};
        const std::string name = g_->name(g_->input(layer.node, *layer.facts.bias));
        for (std::size_t channel = 0; channel < layer.bias.size(); ++channel) {
            const float scale =
                static_cast<float>(layer.input_scale) * real_at(weight_scales, channel % weight_scales.size());
            const double code = std::nearbyint(layer.bias[channel] / scale);
            if (!(std::fabs(code) < 0x1p31) || !std::isfinite(scale))
                return edit_->fail(about_tensor(name, error{"it is not finite, or too large for int32 at any scale"}));
            made.scales.writable<float>()[channel % stored.size()] = scale;
            made.codes.writable<std::int32_t>()[channel] = static_cast<std::int32_t>(code);
        }
        edit_->before(layer.node);
        edit_->name_like({});
        edit_->set_input(layer.node, *layer.facts.bias, add_decoder(*g_, name, made));
    }

    rewriter* edit_;
    any_graph* g_;
    node_id node_;
    ops::fake_quant op_;
    std::string name_;
    tensor weight_;
};

}  // namespace xq::detail
