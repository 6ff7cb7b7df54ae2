// Before: Conv(x, DQ(w)) with a 1x1 kernel, beside a node that moves values. After: Conv(x, Max(DQ(w), DQ(w))).
//
// OpenVINO 2026.5 turns the former into a MatMul, and takes any Transpose or Reshape beside it for the conversion to or
// from channels-last: the result is wrong, or the model fails to compile.
#pragma once

#include <vector>

#include "xquant/ops/conv.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/passes/patterns/fusion_barrier.hpp"
#include "xquant/passes/patterns/moved_values.hpp"

namespace xq::detail {

struct guard_pointwise_weights {
    static constexpr auto name = "guard_pointwise_weights";

    static bool match(const any_graph& g, node_id node) {
        const value_id weight = g.input(node, 1);
        if (!g.is<ops::conv>(node) || g.shape(weight).rank() != 4 || g.shape(weight).size(2) != 1) return false;
        if (g.is_constant(weight) || g.is<ops::max>(g.producer(weight))) return false;
        node_id previous = g.producer(g.input(node));
        while (is_transparent(g, previous)) previous = g.producer(g.input(previous));
        return moves_values(g, previous) || is_moved(g, g.result(node));
    }
    static void rewrite(rewriter& edit, node_id node) {
        const value_id weight = edit.graph().input(node, 1);
        edit.name_like({});
        edit.set_input(node, 1, edit.apply(ops::max{}, weight, weight));
    }

private:
    // OpenVINO removes these before it matches the pattern.
    static bool is_transparent(const any_graph& g, node_id node) {
        if (!g.is<ops::quantize_linear>(node) && !g.is<ops::dequantize_linear>(node)) return is_fusion_barrier(g, node);
        const value_id codes = g.is<ops::quantize_linear>(node) ? g.result(node) : g.input(node);
        return g.element(codes) != element_type::uint8 && g.element(codes) != element_type::int8;
    }

    // Whether a node moves `result`, directly or after an Add that may be the bias.
    static bool is_moved(const any_graph& g, value_id result) {
        const node_id reader = g.sole_user(result);
        for (std::vector<value_id> pending{g.is<ops::add>(reader) ? g.result(reader) : result}; !pending.empty();) {
            const value_id value = pending.back();
            pending.pop_back();
            for (const use read : g.uses(value)) {
                if (moves_values(g, read.node)) return true;
                if (read.input == 0 && is_transparent(g, read.node)) pending.push_back(g.result(read.node));
            }
        }
        return false;
    }
};

}  // namespace xq::detail
