// Before: activation(Conv(x, w, b) + r), with the sum, the activation or both. After: FusedConv(x, w, b, r).
// Conditions: the types are float32, nothing else reads the values in between, and r surely has the result's shape.
#pragma once

#include <cstddef>
#include <optional>

#include "xquant/graph/pass.hpp"
#include "xquant/passes/patterns/fusable_activation.hpp"

namespace xq {

struct fuse_conv {
    static constexpr auto name = "fuse_conv";

    struct found {
        node_id layer;
        ops::fused_conv op;
        value_id residual;
    };

    template <class = void>
    static std::optional<found> match(const any_graph& g, node_id node) {
        if (const auto activation = detail::activation_at(g, node)) {
            auto made = open_layer(g, activation->source);
            if (made) made->op.activation = activation->fields;
            return made;
        }
        for (std::size_t side = 0; side < 2 && g.is<ops::add>(node); ++side) {
            const value_id sums = g.input(node, side);
            const value_id other = g.input(node, 1 - side);
            if (g.sole_user(sums) != node || !same(g.shape(sums), g.shape(other))) continue;
            if (const auto made = open_layer(g, sums); made && !made->residual)
                return found{made->layer, made->op, other};
        }
        return std::nullopt;
    }
    template <class = void>
    static void rewrite(rewriter& edit, node_id node, const found& fusion) {
        const auto input = [&](std::size_t index) { return edit.graph().input(fusion.layer, index); };
        edit.name_like(fusion.layer);
        edit.replace(node, edit.apply(fusion.op, input(0), input(1), input(2), fusion.residual));
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    // The convolution that makes the value, if it has no activation yet.
    static std::optional<found> open_layer(const any_graph& g, value_id value) {
        const node_id layer = g.producer(value);
        if (g.element(value) != element_type::float32) return std::nullopt;
        if (const auto* conv = g.as<ops::conv>(layer)) return found{layer, {.convolution = *conv}, {}};
        const auto* fused = g.as<ops::fused_conv>(layer);
        if (fused == nullptr || fused->activation.kind != ops::fused_activation::none) return std::nullopt;
        return found{layer, *fused, g.input(layer, 3)};
    }
};

}  // namespace xq
