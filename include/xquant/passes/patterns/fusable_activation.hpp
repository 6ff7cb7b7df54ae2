// Recognises an activation that a fused operator can do, as one node or spelled as x * gate(x).
#pragma once

#include <cstddef>
#include <optional>

#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/fused/fused_conv.hpp"
#include "xquant/passes/patterns/clamp.hpp"

namespace xq::detail {

struct fusable_activation {
    activation_fields fields;
    value_id source;  // which only the activation reads, in the block that makes it
};

// Of `node` alone. `none` if it is no such activation.
template <class = void>
activation_fields activation_fields_of(const graph_view& g, node_id node) {
    using kind = ops::fused_activation;
    if (g.is<ops::relu>(node)) return {kind::relu};
    if (const auto ends = clamp_of(g, node)) return {kind::clip, ends->min, ends->max};
    if (const auto* leaky = g.as<ops::leaky_relu>(node)) return {kind::leaky_relu, leaky->alpha};
    if (const auto* hard = g.as<ops::hard_sigmoid>(node)) return {kind::hard_sigmoid, hard->alpha, hard->beta};
    if (g.is<ops::hard_swish>(node)) return {kind::hard_swish};
    if (g.is<ops::sigmoid>(node)) return {kind::sigmoid};
    if (g.is<ops::tanh>(node)) return {kind::tanh};
    if (g.is<ops::swish>(node) && g.op(node) == ops::swish{}) return {kind::swish};
    if (g.is<ops::gelu>(node) && g.op(node) == ops::gelu{}) return {kind::gelu};
    return {};
}

// The activation that ends in `node`.
template <class = void>
std::optional<fusable_activation> activation_at(const graph_view& g, node_id node) {
    using kind = ops::fused_activation;
    if (!g.is<ops::mul>(node)) {
        const activation_fields fields = activation_fields_of(g, node);
        if (fields.kind == kind::none || g.sole_user(g.input(node)) != node) return std::nullopt;
        return fusable_activation{fields, g.input(node)};
    }
    for (std::size_t side = 0; side < 2; ++side) {
        const value_id x = g.input(node, side);
        const node_id gate = g.producer(g.input(node, 1 - side));
        if (g.input(gate) != x || g.sole_user(g.result(gate)) != node) continue;
        if (g.use_count(x) != 2 || g.block(g.producer(x)) != g.block(node)) continue;
        const activation_fields fields = activation_fields_of(g, gate);
        if (fields.kind == kind::sigmoid) return fusable_activation{{kind::swish}, x};
        if (fields.kind == kind::hard_sigmoid && fields.alpha == 1.0F / 6 && fields.beta == 0.5F)
            return fusable_activation{{kind::hard_swish}, x};
    }
    return std::nullopt;
}

}  // namespace xq::detail
