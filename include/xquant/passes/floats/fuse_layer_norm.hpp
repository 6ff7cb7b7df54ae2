// Before: d / Sqrt(mean(d ^ 2) + epsilon) * scale + bias, where d = x - mean(x) and the scale and the bias are
// optional. After: LayerNormalization(x, scale, bias), which needs opset 17. Conditions: the types are float32, the
// means are over the last axis, whose size is known, and nothing else reads the quotient or the product.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/normalization.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/passes/patterns/scalar_operand.hpp"

namespace xq {

struct fuse_layer_norm {
    static constexpr auto name = "fuse_layer_norm";

    struct found {
        value_id x;
        float epsilon;
        value_id scale;
        value_id bias;
        node_id last;
    };

    static std::optional<found> match(const any_graph& g, node_id node) {
        if (!g.is<ops::div>(node) || g.element(g.result(node)) != element_type::float32) return std::nullopt;
        const value_id distance = g.input(node);
        const node_id centring = g.producer(distance);
        const node_id root = g.producer(g.input(node, 1));
        const value_id x = g.input(centring);
        if (!g.is<ops::sub>(centring) || !g.is<ops::sqrt>(root) || averaged(g, g.input(centring, 1)) != x)
            return std::nullopt;
        const auto padded = detail::scalar_operand<ops::add>(g, g.producer(g.input(root)));
        if (!padded || squared(g, averaged(g, padded->source)) != distance) return std::nullopt;
        const dim length = g.shape(x)[-1];
        if (!length.known() || length.size() > longest_row) return std::nullopt;

        found made{x, padded->number, {}, {}, node};
        made.scale = take<ops::mul>(g, made.last, length);
        made.bias = take<ops::add>(g, made.last, length);
        return made;
    }
    template <class = void>
    static void rewrite(rewriter& edit, node_id /*node*/, const found& norm) {
        const std::size_t length = edit.graph().shape(norm.x)[-1].size();
        const value_id scale = norm.scale ? norm.scale : edit.constant("", std::vector<float>(length, 1));
        edit.replace(norm.last,
                     edit.apply(ops::layer_normalization{.epsilon = norm.epsilon}, norm.x, scale, norm.bias));
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    static constexpr std::size_t longest_row = std::size_t{1} << 20U;  // a scale of ones must stay small

    // What the value is the mean of, along the last axis, which stays. Otherwise none.
    static value_id averaged(const any_graph& g, value_id value) {
        const node_id node = g.producer(value);
        const auto* mean = g.as<ops::reduce_mean>(node);
        const tensor& axes = g.values(g.input(node, 1));
        if (mean == nullptr || !mean->keep_dims || axes.type() != element_type::int64 || axes.size() != 1) return {};
        const dims& extents = g.shape(g.input(node));
        return extents.axis(axes.values<std::int64_t>()[0]) == extents.rank() - 1 ? g.input(node) : value_id{};
    }

    static value_id squared(const any_graph& g, value_id value) {
        const node_id node = g.producer(value);
        if (g.is<ops::mul>(node) && g.input(node) == g.input(node, 1)) return g.input(node);
        const auto power = detail::scalar_operand<ops::pow>(g, node);
        return power && power->number == 2 ? power->source : value_id{};
    }

    // If only an Op with a constant vector reads the node's result, moves on to it and gives the vector.
    template <class Op>
    static value_id take(const any_graph& g, node_id& node, dim length) {
        const node_id next = g.sole_user(g.result(node));
        const value_id other = g.input(next, g.input(next) == g.result(node) ? 1 : 0);
        if (!g.is<Op>(next) || !g.is_constant(other) || g.shape(other) != dims{length}) return {};
        node = next;
        return other;
    }
};

}  // namespace xq
