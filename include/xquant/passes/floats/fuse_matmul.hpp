// Before: activation(MatMul(x, w) + b), with the sum, the activation or both. After: FusedMatMul(x, w, b).
// Conditions: the types are float32, w is a matrix, b has a value for each of its columns, and nothing else reads the
// values in between.
#pragma once

#include <cstddef>
#include <optional>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/fused/fused_matmul.hpp"
#include "xquant/passes/patterns/fusable_activation.hpp"

namespace xq {

struct fuse_matmul {
    static constexpr auto name = "fuse_matmul";

    struct found {
        node_id layer;
        ops::fused_matmul op;
        value_id bias;
    };

    template <class = void>
    static std::optional<found> match(const any_graph& g, node_id node) {
        if (const auto activation = detail::activation_at(g, node)) {
            const node_id layer = open_layer(g, activation->source);
            if (!layer) return std::nullopt;
            return found{layer, {activation->fields}, g.input(layer, 2)};
        }
        for (std::size_t side = 0; side < 2 && g.is<ops::add>(node); ++side) {
            const node_id layer = open_layer(g, g.input(node, side));
            const value_id bias = g.input(node, 1 - side);
            if (!layer || g.input(layer, 2) || g.sole_user(g.result(layer)) != node) continue;
            if (same(g.shape(bias), dims{g.shape(g.input(layer, 1))[1]})) return found{layer, {}, bias};
        }
        return std::nullopt;
    }
    template <class = void>
    static void rewrite(rewriter& edit, node_id node, const found& fusion) {
        const auto input = [&](std::size_t index) { return edit.graph().input(fusion.layer, index); };
        edit.name_like(fusion.layer);
        edit.replace(node, edit.apply(fusion.op, input(0), input(1), fusion.bias));
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    // The product that makes the value, if it has no activation yet.
    static node_id open_layer(const any_graph& g, value_id value) {
        const node_id layer = g.producer(value);
        const auto* fused = g.as<ops::fused_matmul>(layer);
        const bool is_open =
            fused != nullptr ? fused->activation.kind == ops::fused_activation::none : g.is<ops::matmul>(layer);
        const bool fits = g.element(value) == element_type::float32 && g.shape(g.input(layer, 1)).rank() == 2;
        return is_open && fits ? layer : node_id{};
    }
};

}  // namespace xq
