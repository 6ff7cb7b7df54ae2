// Which of a graph's constants training may change.
#pragma once

#include <cstddef>
#include <vector>

#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/gather.hpp"
#include "xquant/ops/normalization.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"
#include "xquant/train/gradients.hpp"
#include "xquant/train/gradients/fake_quant.hpp"

namespace xq {
namespace detail {

// The float32 constant of which the value is a rounded or rearranged form, if any.
inline value_id constant_behind(const graph_view& g, value_id value) {
    for (node_id at = g.producer(value);
         g.is<ops::fake_quant>(at) || g.is<ops::transpose>(at) || g.facts(at).only_reshapes; at = g.producer(value))
        value = g.input(at);
    return g.is_constant(value) && g.element(value) == element_type::float32 ? value : value_id{};
}

inline bool is_one_for_each_channel(const graph_view& g, value_id value) {
    bool found = false;
    for (const dim extent : g.shape(value)) found = found || (extent != 1 && extent == g.shape(value).size());
    return found;
}

// Scales and shifts before the first layer prepare the data, and stay.
inline std::vector<value_id> trained_inputs(const graph_view& g, node_id node, bool follows_a_layer) {
    if (const auto facts = g.weights(node))
        return {g.input(node, facts->weight), facts->bias ? g.input(node, *facts->bias) : value_id{}};
    if (g.is<ops::batch_normalization>(node) || g.is<ops::layer_normalization>(node) || g.is<ops::prelu>(node))
        return {g.input(node, 1), g.input(node, 2)};
    if (g.is<ops::gather>(node) && g.shape(g.input(node)).rank() > 1) return {g.input(node)};
    if (!follows_a_layer || !(g.is<ops::add>(node) || g.is<ops::mul>(node))) return {};
    std::vector<value_id> found;
    for (std::size_t i = 0; i < 2; ++i) {
        const bool is_bias = g.is<ops::add>(node) && g.weights(g.producer(g.input(node, 1 - i)));
        if (is_bias || is_one_for_each_channel(g, g.input(node, i))) found.push_back(g.input(node, i));
    }
    return found;
}

// A learned scale may be any float.
inline bool can_learn_steps(const descriptor& scheme) {
    return has_even_steps(scheme) && scheme.scale == scale_kind::f32 && param_kind_of(scheme) != param_kind::limits;
}

// Gives each weight's fake-quant that chooses its parameters in every run those that it would choose now.
struct settle_weight_steps {
    static constexpr auto name = "settle_weight_steps";
    bool searches = false;  // for the scales of least error, which clip

    [[nodiscard]] static bool match(const any_graph& g, node_id node) {
        if (!quantizes(g, node) || !g.is_constant(g.input(node)) || g.input(node, 1)) return false;
        const ops::fake_quant& op = *g.as<ops::fake_quant>(node);
        return !op.observer && can_learn_steps(op.scheme) && g.element(g.input(node)) == element_type::float32;
    }
    error rewrite(rewriter& edit, node_id node) const {
        const any_graph& g = edit.graph();
        descriptor scheme = g.as<ops::fake_quant>(node)->scheme;
        descriptor searching = scheme;
        searching.mse = true;
        if (searches && searching.valid()) scheme = searching;
        const view<const float> w = g.values(g.input(node)).values<float>();
        const result<layout> cut = layout_of(scheme, w.shape());
        if (!cut.ok()) return error{cut.status()};
        const std::size_t blocks = cut.value().param_shape.size();
        const auto chosen = block_parameters::allocate(scheme, blocks);
        const status done = choose_params(scheme, w, std::span{chosen.firsts.writable<float>().data(), blocks},
                                          std::span{chosen.seconds.writable<std::int32_t>().data(), blocks});
        if (done.ok()) set_parameters(edit, node, chosen, {});
        return error{done};
    }
};

// The scales of the fake-quant nodes that the parameters reach. What rounds the data itself stays as it is.
inline std::vector<value_id> learnable_steps(const graph_view& g, const std::vector<value_id>& parameters) {
    std::vector<bool> is_due = varying_with(g, parameters);
    std::vector<bool> is_listed(is_due.size());
    std::vector<value_id> found;
    for (const node_id node : g.nodes_of()) {
        const value_id steps = g.input(node, 1);
        if (!quantizes(g, node) || !is_due[g.input(node).index] || !g.is_constant(steps)) continue;
        if (can_learn_steps(g.as<ops::fake_quant>(node)->scheme) && !is_listed[steps.index]) found.push_back(steps);
        is_listed[steps.index] = true;
    }
    return found;
}

}  // namespace detail

// Weights, biases, tables, and the scales and shifts of channels, in the order of their first use.
inline std::vector<value_id> trainable_constants(const graph_view& g) {
    std::vector<value_id> found;
    std::vector<bool> is_listed(detail::store_of(g).values.size());
    for (const node_id node : g.nodes_of()) {
        for (const value_id input : detail::trained_inputs(g, node, !found.empty())) {
            const value_id constant = detail::constant_behind(g, input);
            if (constant && !is_listed[constant.index]) found.push_back(constant);
            is_listed[constant.index] = true;
        }
    }
    return found;
}

}  // namespace xq
