// Before: layer(x, w, b) * k + s, where k and s are constants for each output channel: a batch norm, or an Add, Sub,
// Mul or Div. After: layer(x, w * k, b * k + s). A MatMul that gains a bias becomes a Gemm. Conditions: the layer is
// linear, and nothing else reads its result. w and b are float32 constants, so a layer with quantized weights stays.
// The new numbers are finite.
//
// fold_batch_norm, fold_bias, fold_scale and matmul_to_gemm each do one kind of this.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/matmul.hpp"
#include "xquant/passes/patterns/channel_affine.hpp"

namespace xq {
namespace detail {

// Of a linear layer whose weight is a float32 constant.
inline std::optional<weight_facts> foldable_weights(const graph_view& g, node_id node) {
    const auto facts = g.weights(node);
    if (!facts || !facts->linear) return std::nullopt;
    const tensor& weight = g.values(g.input(node, facts->weight));
    return weight.type() == element_type::float32 && weight.size() != 0 ? facts : std::nullopt;
}

// Not `defined()` if a product is not finite.
inline tensor scale_channels(const tensor& weight, const weight_facts& facts, const std::vector<double>& factors) {
    const dims extents = weight.shape();
    const std::size_t channel_step = extents.size(facts.channel_axis + 1).size();
    const std::size_t summed_step = extents.size(facts.summed_axis + 1).size();
    const std::size_t channels = extents[facts.channel_axis].size();
    const std::size_t summed = extents[facts.summed_axis].size();
    // A run has one channel; or, where the channels are the last axis, one of each.
    const bool across = channel_step == 1;
    const std::size_t run =
        across ? channels : std::min(channel_step, facts.stacked_groups > 1 ? summed_step : channel_step);

    const tensor scaled = tensor::allocate(element_type::float32, weight.shape());
    const float* const from = weight.values<float>().data();
    float* const to = scaled.writable<float>().data();
    const std::size_t size = weight.size();
    bool finite = true;
    for (std::size_t start = 0; start < size; start += run) {
        const std::size_t group = start / summed_step % summed * facts.stacked_groups / summed;
        const double* const factor = &factors[group * channels + start / channel_step % channels];
        for (std::size_t i = 0; i < run; ++i) {
            to[start + i] = static_cast<float>(from[start + i] * factor[across ? i : 0]);
            finite &= std::isfinite(to[start + i]);
        }
    }
    return finite ? scaled : tensor{};
}

// A layer as it is after a fold. A tensor that is not `defined()` stays as it was.
struct folded_layer {
    node_id layer;
    operation op;
    std::size_t weight_input = 0;
    std::size_t bias_input = 0;
    tensor weight;
    tensor bias;
};

inline bool all_are(const std::vector<double>& numbers, double one) {
    return std::all_of(numbers.begin(), numbers.end(), [&](double each) { return each == one; });
}

// Gives the layer b * k + s, if it can take it.
template <class = void>
bool fold_shift(const graph_view& g, const weight_facts& facts, const channel_affine& step, folded_layer& made) {
    const std::size_t channels = step.shift.size();
    const value_id old = facts.bias ? g.input(made.layer, *facts.bias) : value_id{};
    if (!old && all_are(step.shift, 0)) return true;
    std::vector<double> bias = old ? channel_constant(g, old, 2, 1, channels) : std::vector<double>(channels);
    if (bias.empty()) return false;

    double beta = 1;
    if (const auto* gemm = g.as<ops::gemm>(made.layer)) {
        beta = gemm->beta;
        made.op = ops::gemm{.alpha = gemm->alpha, .trans_a = gemm->trans_a, .trans_b = gemm->trans_b};
    } else if (!facts.bias) {
        const auto is_matrix = [&](std::size_t input) { return g.shape(g.input(made.layer, input)).rank() == 2; };
        if (!g.is<ops::matmul>(made.layer) || !is_matrix(0) || !is_matrix(1)) return false;
        made.op = ops::gemm{};
    }
    made.bias_input = facts.bias.value_or(2);
    made.bias = tensor::allocate(element_type::float32, {channels});
    const auto to = made.bias.writable<float>();
    for (std::size_t channel = 0; channel < channels; ++channel) {
        to[channel] = static_cast<float>(std::fma(bias[channel] * beta, step.scale[channel], step.shift[channel]));
        if (!std::isfinite(to[channel])) return false;
    }
    return true;
}

template <class = void>
std::optional<folded_layer> fold_into_producer(const graph_view& g, node_id node, value_id value) {
    const node_id layer = g.producer(value);
    if (g.sole_user(value) != node || g.results(layer).size() != 1) return std::nullopt;
    const auto facts = foldable_weights(g, layer);
    if (!facts) return std::nullopt;
    const tensor& weight = g.values(g.input(layer, facts->weight));
    const auto step = affine_after(g, node, value, facts->result_axis, facts->channels_of(weight.shape()));
    if (!step) return std::nullopt;

    folded_layer made{layer, g.op(layer), facts->weight, 0, {}, {}};
    if (!fold_shift(g, *facts, *step, made)) return std::nullopt;
    if (all_are(step->scale, 1)) return made;
    made.weight = scale_channels(weight, *facts, step->scale);
    if (!made.weight.defined()) return std::nullopt;
    return made;
}

}  // namespace detail

struct fold_affine {
    static constexpr auto name = "fold_affine";

    template <class = void>
    static std::optional<detail::folded_layer> match(const any_graph& g, node_id node) {
        if (!g.is<ops::batch_normalization>(node) && !detail::shifts(g, node) && !detail::scales(g, node))
            return std::nullopt;
        return detail::fold_into_producer(g, node, detail::varying_input(g, node));
    }
    template <class = void>
    static void rewrite(rewriter& edit, node_id node, const detail::folded_layer& fold) {
        any_graph& g = edit.graph();
        std::vector<value_id> inputs{g.inputs(fold.layer).begin(), g.inputs(fold.layer).end()};
        if (fold.bias.defined()) {
            inputs.resize(std::max(inputs.size(), fold.bias_input + 1));
            // A layer without a bias gets the name of what was added: a batch norm's is its third input.
            const value_id added =
                g.input(node, g.is_constant(g.input(node)) ? 0 : std::min<std::size_t>(g.inputs(node).size() - 1, 2));
            value_id& bias = inputs[fold.bias_input];
            bias = edit.constant_like(bias ? bias : added, fold.bias);
        }
        if (fold.weight.defined())
            inputs[fold.weight_input] = edit.constant_like(inputs[fold.weight_input], fold.weight);
        edit.name_like(fold.layer);
        edit.replace(node, g.result(g.add({.op = fold.op, .inputs = inputs})));
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
